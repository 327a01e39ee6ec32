/* The interpreter's threads. Each is given by the address of its PyThreadState. */
#pragma once

#include "src/runtimes/python/object.h"

/* A place in the lists of all threads. All zeroes is before the first. */
typedef struct {
    uint64_t interpreter, thread;
    size_t steps;
} ThreadCursor;

/* Moves to the next thread that is running Python code, from the newest to the oldest. */
bool threads_next(const Heap *heap, ThreadCursor *cursor);

/* The number by which the process itself knows that thread, or 0. */
pid_t threads_own_id(const Heap *heap, uint64_t thread);

/* The thread with that number, or 0. `last` is what this returned before, or 0. */
uint64_t threads_find(const Heap *heap, pid_t own_id, uint64_t last);
