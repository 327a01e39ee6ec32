/* However native code has scribbled on a JVM, its runtime gives an answer or none. The subject has
 * both interpreted and compiled frames. The `java` in PATH is the one that is read. */
#include "src/runtimes/jvm/jvm.h"
#include "tests/fuzz/subject.h"

static const char script[] =
    "cat >Suite.java <<'END'\n"
    "public class Suite {\n"
    "    static void step(boolean waits) throws Exception {\n"
    "        if (waits) new java.io.FileOutputStream(\"/dev/fd/3\").write(10);\n"
    "        if (waits) System.in.read();\n"
    "    }\n"
    "    @org.junit.Test public void waits() throws Exception {\n"
    "        for (int i = 0; i <= 5000; i++) step(i == 5000);\n"
    "    }\n"
    "}\n"
    "END\n"
    "export CLASSPATH=.:/usr/share/java/junit4.jar; javac Suite.java\n"
    "exec java -Xbatch -XX:TieredStopAtLevel=1 -XX:+UseSerialGC org.junit.runner.JUnitCore Suite"
    " >log";

int LLVMFuzzerInitialize(int *argc, char ***argv) {
    (void)argc;
    (void)argv;
    subject_start(&jvm_runtime, script, "Suite#waits");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    subject_read(data, size);
    return 0;
}
