/* Go's reader survives any damage to a running test. Set GO to try another version. */
#include "src/runtimes/go/go.h"
#include "tests/fuzz/subject.h"

static const char script[] = "echo 'module it' >go.mod\n"
                             "cat >it_test.go <<'END'\n"
                             "package it\n"
                             "import (\"syscall\"; \"testing\")\n"
                             "func TestMain(m *testing.M) { m.Run() }\n"
                             "func TestIt(t *testing.T) {\n"
                             "    done := make(chan bool)\n"
                             "    go func() {\n"
                             "        syscall.Write(3, []byte{10})\n"
                             "        syscall.Read(0, make([]byte, 1))\n"
                             "        close(done)\n"
                             "    }()\n"
                             "    t.Run(\"sub\", func(t *testing.T) { t.Parallel() })\n"
                             "    <-done\n"
                             "}\n"
                             "END\n"
                             "CGO_ENABLED=0 ${GO:-go} test -c -trimpath 3>&-\n"
                             "exec ./it.test -test.timeout=0 >/dev/null\n";

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    subject_start(&go_runtime, script, "TestIt");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    subject_read(data, size);
    return 0;
}
