/* What the frames of one thread say by themselves. */
#pragma once

#include "src/runtimes/python/code.h"

/* All zeroes at first. */
typedef struct {
    /* The test is UNSAID, RUNNING, or NONE if its name cannot be read. Its handle is the thread's
     * state. The stack leaves out whatever called the runner. */
    Reading reading;
    bool is_in_runner;
    bool test_is_in_worker; /* a forked worker began the test, so it is not left from the parent */
    bool may_be_left_over;  /* the test is running a task or callback that another may have left */
    size_t frames_in_task;  /* how many frames of the stack belong to that task */
    bool is_exiting;
    uint64_t own_thread;     /* the threading.Thread that it is, or 0 */
    uint64_t started_thread; /* one that it is starting and that has not begun, or 0 */
} Activity;

/* `thread` is a PyThreadState. Returns 0 if it runs no Python code. */
uint64_t frames_innermost(const Heap *heap, uint64_t thread);

void frames_read(CodeCache *cache, const Heap *heap, const Program *program, uint64_t thread,
                 Activity *activity);
