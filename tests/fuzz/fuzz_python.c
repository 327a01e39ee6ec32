/* CPython's reader survives any damage to an interpreter that is running pytest. Set PYTHON to try
 * another version. */
#include "src/runtimes/python/python.h"
#include "tests/fuzz/subject.h"

static const char script[] = "cat >test_it.py <<'END'\n"
                             "import os, threading, pytest\n"
                             "INPUT, READY = os.dup(0), os.dup(3)\n"
                             "@pytest.fixture(scope='module')\n"
                             "def größe():\n"
                             "    threading.Thread(target=os.read, args=[INPUT, 1]).start()\n"
                             "    os.write(READY, b'\\n')\n"
                             "    os.read(INPUT, 1)\n"
                             "def test_it(größe): pass\n"
                             "END\n"
                             "exec ${PYTHON:-/usr/bin/python3} -m pytest -s >/dev/null\n";

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    subject_start(&python_runtime, script, "test_it.py::test_it");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    subject_read(data, size);
    return 0;
}
