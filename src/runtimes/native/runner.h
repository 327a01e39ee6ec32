/* A Runner finds the running test in the data of one test library. That is surer than the names of
 * the functions on the stack, which the compiler may have inlined, merged or left by a tail call.
 */
#pragma once

#include "src/runtimes/native/unwind.h"
#include "src/runtimes/reading.h"

typedef struct {
    /* Is given a thread whose walk ended at this runner's frame. It sets the test's handle to
     * what `is_running` needs, which must be a multiple of 8. */
    void (*read_test)(const Program *program, const Thread *thread, const Walk *walk, Test *test);
    bool (*is_running)(Peek *memory, const Test *test);

    /* Adds what only symbols and lines can tell, in the errand. */
    void (*resolve)(const CodePlace *places, size_t count, Reading *reading);
} Runner;

extern const Runner libtest_runner, gtest_runner, check_runner;

/* Offers each word near the top of the runner's frame to `accept`, until that returns true. The
 * runner's main object is among them, in a variable or a saved register of its own or its caller.
 */
bool runner_search_frames(Peek *memory, const Walk *walk,
                          bool (*accept)(Peek *memory, uint64_t word, Test *test), Test *test);

/* Whether the heap could have an object there. This saves trying most of those words. */
bool runner_may_be_pointer(uint64_t word);
