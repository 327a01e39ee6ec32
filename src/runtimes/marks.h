/* The tests that one process has announced by mkdir, for runners that cannot set a variable.
 *
 *     mkdir("/dev/null/nsrun-test/NAME")     the process is in that test
 *     mkdir("/dev/null/nsrun-thread/NAME")   the calling thread is, and no other
 *
 * An empty NAME ends the test. The call itself fails, with or without nsrun.
 *
 * A forked child belongs to the test that was open when it was born. nsrun may first hear of it
 * several tests later, so the marks that have ended are remembered for a while, with their times.
 */
#pragma once

#include "base/process.h"
#include "src/runtimes/reading.h"

typedef struct {
    pid_t thread; /* that made the call */
    bool for_thread_only;
    const char *name; /* "" ends a test */
} Mark;

/* A point in time that can be compared with a process's birth. The kernel gives that only in clock
 * ticks, so within one tick the order of the pids decides. */
typedef struct {
    uint64_t tick;
    pid_t last_pid;
} Instant;

/* All zeroes at first. */
typedef struct {
    struct Span *open, *ended; /* `ended` is a ring, in the order of ending */
    size_t open_count, ended_count;
    bool used;
} Marks;

/* Whether the path is a mark. If so, its name points into `path`. */
bool mark_parse(char *path, pid_t thread, Mark *mark);

Instant instant_now(void);

void marks_apply(Marks *marks, const Mark *mark, Instant now);

/* The tests that are open lose their names. Each stays open until its end is marked. */
void marks_doubt(Marks *marks);

/* The test that a thread is in. For 0, that of the process as a whole, if there is but one. */
void marks_read_test(const Marks *marks, pid_t thread, Test *test);

/* The test in which the process that has these marks forked that child. */
void marks_read_birth(const Marks *marks, const Process *child, Test *test);

void marks_free(Marks *marks);
