/* How far a run has come, and what has cut it short. Every decision about waiting and killing is
 * made from this. It lies in the Ledger, and only ever moves forward once the payload is released.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/reap.h"

typedef enum {
    REFUSAL_NONE,
    REFUSAL_NESTING,
    REFUSAL_ARMING
} Refusal;

typedef struct {
    bool armed, acknowledged; /* the two markers are written */
    bool released;            /* the launcher was told to execute the command */
    bool payload_ended;
    Death payload;
    int exec_failure;      /* an errno */
    bool command_exists;   /* after such a failure */
    bool interrupt_key;    /* Ctrl-C was typed, which the payload may well survive */
    bool cancelled_by_key; /* the payload then failed, whether it caught the signal or died of it */
    uint64_t signals_sent; /* to the payload by nsrun; see signal_bit */
    pid_t cancelled_group; /* the process group that a cancel was relayed to, as /proc counts */
    pid_t group_at_text;   /* the payload's process group when the text of --until came, likewise */
    Usec timeout_at;       /* NEVER without --timeout; counts anew from the release */
    Usec suspended_at;     /* 0 unless nsrun is suspended, which stops the timeout's clock */

    /* Each of these cuts the run short. */
    Refusal refusal;
    int interrupted_by; /* a signal */
    Usec interrupted_at;
    bool timed_out, sentinel_seen, supervisor_died, authority_died, display_died;

    Error refusal_cause;
} Course;

/* For each of these, the first call stands. */
void course_refuse(Course *course, const Error *cause);
void course_interrupt(Course *course, int signal);

/* Whether something other than the payload has decided that the run ends. */
bool course_is_cut_short(const Course *course);

/* Counts from now. A `timeout` of 0 never fires. */
void course_start_timeout(Course *course, Usec timeout);

/* Ends a suspension, and puts the timeout off by its length. */
void course_resume_timeout(Course *course);

/* When --timeout fires. */
Usec course_timeout(const Course *course);

/* From when the run is in a hurry, and waits only briefly for anything outside it: at once if it
 * was asked to end, and else at the timeout, even if the payload has ended before that. */
Usec course_hurry_time(const Course *course);

/* Whether the command itself got to run. */
bool course_payload_ran(const Course *course);
