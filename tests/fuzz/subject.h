/* How a Runtime is fuzzed. Random bytes would never pass for an interpreter, so the runtime reads
 * a real process, the subject, and the fuzzer's input says how a broken test has scribbled on it.
 * The process itself is not changed: the linker diverts peek_bytes and peek_string to subject.c. */
#pragma once

#include "src/runtimes/runtime.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Starts the subject, by running `script` with sh in a new directory, which is the project. The
 * script must end by executing a program in which a test writes a line to descriptor 3 and then
 * reads its standard input, and which exits when that ends. Aborts unless `runtime` finds `test`
 * there, since the fuzzer would otherwise test nothing. */
void subject_start(const Runtime *runtime, const char *script, const char *test);

/* Calls each of the runtime's functions on the subject, as scribbled on by the input. */
void subject_read(const uint8_t *data, size_t size);
