/* However a test has scribbled on its stack, its code or its runner, the native runtime gives an
 * answer or none. FUZZ_RUNNER chooses the subject: check, which is the default, gtest or rust. */
#include <stdlib.h>

#include "src/runtimes/native/native.h"
#include "tests/fuzz/subject.h"

/* Its frame has no fixed size, so that the search for its end is fuzzed too. */
#define WAIT_IN_C                                                                                  \
    "#include <alloca.h>\n"                                                                        \
    "#include <unistd.h>\n"                                                                        \
    "void await(int size) { char *room = (char *)alloca(size); write(3, \"\\n\", 1);"              \
    " read(0, room, 1); }\n"

static const char check[] =
    "cat >suite.c <<'END'\n" WAIT_IN_C "#include <check.h>\n"
    "START_TEST(waits) { await(64); } END_TEST\n"
    "int main(void) { Suite *s = suite_create(\"s\"); TCase *c = tcase_create(\"c\");"
    " tcase_add_test(c, waits); suite_add_tcase(s, c);"
    " srunner_run_all(srunner_create(s), CK_SILENT); }\n"
    "END\n"
    "cc -g suite.c $(pkg-config --libs check) -o suite; CK_FORK=no exec ./suite";

static const char gtest[] = "cat >suite.cc <<'END'\n" WAIT_IN_C "#include <gtest/gtest.h>\n"
                            "TEST(S, waits) { await(64); }\n"
                            "END\n"
                            "c++ -g suite.cc -lgtest_main -lgtest -o suite; exec ./suite >log";

static const char rust[] = "cat >suite.rs <<'END'\n"
                           "#[test] fn waits_with_a_long_name() {\n"
                           "    std::fs::write(\"/dev/fd/3\", \"\\n\").unwrap();\n"
                           "    std::io::stdin().read_line(&mut String::new()).unwrap();\n"
                           "}\n"
                           "END\n"
                           "rustc -g --test suite.rs; exec ./suite --test-threads=2 >log";

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    const char *runner = getenv("FUZZ_RUNNER");

    (void)argc;
    (void)argv;
    if (runner && string_equal(runner, "rust"))
        subject_start(&native_runtime, rust, "waits_with_a_long_name");
    else if (runner && string_equal(runner, "gtest"))
        subject_start(&native_runtime, gtest, "S.waits");
    else
        subject_start(&native_runtime, check, "s:c:waits");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    subject_read(data, size);
    return 0;
}
