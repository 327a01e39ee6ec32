/* Leftovers that are only finishing the suite's output, as tee is after `exec > >(tee log)`. Ending
 * one would cut that output.
 *
 * A filter is a leftover that reads a pipe of the run's, together with its descendants. Nothing
 * tells a filter that is pausing, or working on another thread, from a daemon with a piped stdin.
 * So nsrun does not try: all of them get the whole budget to finish. That costs a run with such a
 * daemon a few seconds, which is a smaller loss than the end of a log. */
#pragma once

#include "base/clock.h"
#include "base/process.h"
#include "ns/account.h"
#include "src/run/streams.h"

/* Starts with all but the first four fields zero. */
typedef struct {
    const Streams *streams;
    const Account *account; /* the payload's user, or NULL */
    const Strings *daemons; /* patterns for processes that are known to be no filter, or NULL */
    Usec budget;

    Usec time_spent, looked_at;
    Usec time_starved; /* how long they have waited for a CPU in this round */
    Usec cpu_wait;     /* of all filters, at the last look */
    bool second_round;
    uint64_t written;    /* by all filters, at the last look */
    uint64_t bytes_left; /* that they may write before a slow reader stops excusing them */
    uint64_t least_unread;
    bool output_pending; /* at the last look, they had input left or waited for the reader */
} Filters;

/* The lists are ordered by pid. */

/* Adds the filters among the `leftovers` to `spared`, and starts their budget. Those that have
 * exited meanwhile are added too, since they may have been filters and are no leak. */
void filters_find(Filters *filters, const ProcessList *leftovers, ProcessList *spared);

/* Adds to `spared` those of the `living` filters that still have time. `others_are_ending` stops
 * the clock, since a leftover that has yet to die may be holding a filter's pipe open. */
void filters_review(Filters *filters, const ProcessList *living, bool others_are_ending,
                    ProcessList *spared);
