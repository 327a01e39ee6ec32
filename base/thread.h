/* Threads that nobody waits for, since what they do may block for ever.
 *
 * An errand (errand.h) is a copy of this process that has only the main thread. It gets every lock
 * as it happened to be, and one that another thread held is never released there. malloc has a lock
 * for each thread's memory. So these rules keep an errand from hanging:
 *
 * - Every thread is started here, which gives it memory of its own.
 * - No thread starts or ends while an errand begins, since the C library then holds locks of its
 * own.
 * - Memory is freed by the side that allocated it: the main thread, or the others. What both sides
 *   must be able to release comes from shared_memory.
 * - An errand only reads what the threads have allocated, and takes none of their locks.
 * - An errand never calls fork(3), which takes all of malloc's locks.
 *
 * tests/check-includes holds the source to the first, and an errand that breaks the last aborts. */
#pragma once

#include "base/error.h"

/* Starts one, with every signal blocked. Returns 0 or -errno. */
int thread_start(void *(*run)(void *argument), void *argument);

/* Between these two, no thread starts or ends. After a clone, both processes call the second. */
void threads_hold_still(void);
void threads_let_go(void);

/* Describes a failure of thread_start, and returns it as FAIL does. `option` needed the thread. */
int thread_describe_failure(Error *error, int failure, const char *option);
