/* One launcher, as the authority sees it. The attempt that succeeds lasts for the whole run, and is
 * the authority's link to the payload. */
#pragma once

#include "base/loop.h"
#include "src/launcher/launcher.h"
#include "src/run/ledger.h"

typedef struct {
    Ledger *ledger;
    Resources *resources;
    Loop *loop;
    LaunchSpec spec; /* the caller fills in what all attempts share */

    Source channel; /* to the launcher */
    Source display; /* Xvfb's pidfd */
    bool ready;
    int payload;    /* a pidfd, once it is ready */
    int listener;   /* of the payload's hook, with --blame; else negative */
    int port_query; /* for the hook, from inet_query_open; negative if there is none */
    pid_t group;    /* the payload's own process group; 0 if it stays in the caller's */
} Attempt;

/* `attempt` joins the loop, and so must stay where it is. */
void attempt_init(Attempt *attempt, const Plan *plan, Ledger *ledger, Resources *resources,
                  Loop *loop);

/* Starts a launcher in the containment that the resources have, in place of any earlier one. It is
 * born in the cgroup if `born_in_cgroup`, and else moves there. */
LaunchFailure attempt_start(Attempt *attempt, Scratch scratch, bool born_in_cgroup, Error *error);

/* Waits until the launcher is ready to be released. If not, it has ended or has been sent KILL. */
LaunchFailure attempt_await_ready(Attempt *attempt, Error *error);

/* Ends a launcher that has only just been started, and hears nothing that it has said. Returns
 * LAUNCH_NO_NAMESPACE, with `error` unchanged, once another can take its place. */
LaunchFailure attempt_discard(Attempt *attempt, Error *error);

/* Lets the launcher execute the command. */
int attempt_release(Attempt *attempt, Error *error);

/* Ends a launcher that was never released. */
void attempt_cancel(Attempt *attempt);
