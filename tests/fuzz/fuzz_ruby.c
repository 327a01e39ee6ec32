/* The reader of Ruby's stacks survives any damage to an interpreter that is running minitest. Set
 * RUBY to try another version. */
#include "src/runtimes/ruby/ruby.h"
#include "tests/fuzz/subject.h"

static const char script[] = "cat >it_test.rb <<'END'\n"
                             "require 'minitest/autorun'\n"
                             "class It < Minitest::Test\n"
                             "  def test_it\n"
                             "    IO.new(3).syswrite(\"\\n\")\n"
                             "    $stdin.read\n"
                             "  end\n"
                             "end\n"
                             "END\n"
                             "exec ${RUBY:-ruby} it_test.rb >/dev/null\n";

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    static Runtime without_agent;

    (void)argc;
    (void)argv;
    without_agent = ruby_runtime;
    without_agent.read_call = ruby_read_from_outside;
    subject_start(&without_agent, script, "it_test.rb");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    subject_read(data, size);
    return 0;
}
