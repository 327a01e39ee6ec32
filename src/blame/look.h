/* One look at a process: asking each source for its test and stack, and deciding between them.
 *
 * tracker.h has the order in which they count. One thread at a time. */
#pragma once

#include "src/blame/inheritance.h"

typedef struct {
    Family *family;
    const Task *task;
    Member *member;
    Program program;
    /* The caller may set these two before the reading. */
    const char *path; /* as in a Thread */
    bool is_exec;

    Reading reading;
    const Runtime *runtime; /* that gave the reading, or NULL */
    enum {
        NOT_ANNOUNCED,
        BY_THE_SUITE,
        BY_THE_RUNNER
    } announced;
    bool by_variable; /* the announcement is a variable that the process has changed */
} Look;

void look_begin(Look *look, Family *family, const Task *task);
void look_end(Look *look);

/* Reads all there is of a task that waits in a hooked call. Drop the result. */
CallOrigin *look_read_origin(Look *look, Purpose purpose);

/* For how long the test that was read would hold in a child. NULL if that is for good. */
Loan *look_lend(const Look *look, bool has_outlived_test);

/* The steps of look_read_origin, for a process that is in no hooked call. Announcements come
 * second, since they may overrule the runtime. `thread` is as for marks_read_test. */
void look_read_runtime(Look *look);
void look_read_announcements(Look *look, pid_t thread);
CallFacts look_facts(const Look *look);
