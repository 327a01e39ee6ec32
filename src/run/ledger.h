/* What must survive the death of any one of a run's processes, in memory that they share.
 *
 *     caller -- supervisor -- authority -- launcher --exec--> payload
 *
 * It has one writer at a time. That is the authority, but for two turns of the supervisor's in the
 * handshake; before the authority starts and after it has ended, it is the supervisor. The launcher
 * is given only `launch`. */
#pragma once

#include "src/run/course.h"
#include "src/run/launch_result.h"
#include "src/run/resources.h"

/* The steps of a run's end that a successor must not repeat. */
typedef struct {
    bool leftovers_noted, drained, inspected, torn_down;
    bool concluded;     /* the Outcome is complete */
    unsigned published; /* a bit for each format */
    bool printed;
} StepsDone;

typedef struct {
    OwnProcesses own;
    pid_t launcher; /* the authority's child until it is reaped: the payload, or its init */
    pid_t payload, display;
    StepsDone done;
    Course course;
    LaunchResult launch;
    ResourceRecord resources;
} Ledger;

Ledger *ledger_new(void);

/* Refuses the run. If the launcher has given up, its own error is given in place of `cause`, since
 * whatever went wrong after that only follows from it. */
void ledger_refuse(Ledger *ledger, const Error *cause);

/* For the subreaper of a run: reaps the children that have exited, and enters the payload's end in
 * the course. Returns whether any child is left. */
bool ledger_reap(Ledger *ledger);

/* Enters the payload's end if an init has reported it. */
void ledger_ask_init(Ledger *ledger);
