/* The test that a process's environment names: by NSRUN_TEST, or by a variable of its runner.
 *
 * /proc/PID/environ is the environment as it was at exec, but a runner such as pytest changes it
 * for each test. The live one hangs on the C library's variable `environ`. */
#pragma once

#include "src/runtimes/image.h"
#include "src/runtimes/reading.h"

typedef enum {
    SET_BY_SUITE,       /* NSRUN_TEST and NSRUN_PARENT_TEST, whose word is taken as it is */
    SET_IN_THE_RUNNER,  /* the process that runs the test changes it, as pytest and bats do */
    SET_FOR_THE_PROCESS /* the runner starts a process for each test with it, as nextest does */
} Setter;

typedef struct {
    Test test;
    Setter setter; /* unless the state is UNSAID */
} Announcement;

/* Where a program keeps its environment. It holds for as long as its image. */
typedef struct {
    uint64_t environ_at; /* 0 if the live environment cannot be found */
    uint64_t stale_at;   /* in bash, a flag that says `environ` lags behind its variables; or 0 */
    /* Where the entries from the exec lie, if none is about a test. They then need no reading. */
    uint64_t plain_start, plain_end;
    Announcement at_exec;
} TestVariables;

void announcement_prepare(TestVariables *variables, const Image *image, const Program *program);

/* What the environment says now. Returns whether that differs from what it said at exec. */
bool announcement_read(const TestVariables *variables, const Program *program, Announcement *now);
