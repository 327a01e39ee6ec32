#include "src/run/authority.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/escape.h"
#include "ns/landlock.h"
#include "src/report/render.h"
#include "src/run/census.h"
#include "src/run/display.h"
#include "src/run/group.h"
#include "src/run/handshake.h"
#include "src/run/launch.h"
#include "src/run/publish.h"
#include "src/run/sentinel.h"
#include "src/run/teardown.h"
#include "src/run/watch.h"

/* The supervisor got Ctrl-C when the payload did, but its message may still be on the way. */
#define KEY_PATIENCE (100 * MSEC)

static int prepare(Run *run, Error *error) {
    int r = group_leave_caller(run, error);

    if (r == 0 && run->options->confine) {
        r = landlock_abi(error);
        run->outcome->landlock_abi = r > 0 ? r : 0;
    }
    if (r >= 0 && run->plan.display)
        r = display_reserve(run, error);
    if (r >= 0 && run->options->until)
        r = sentinel_open(run->options->until, &run->sentinel, error);
    if (r >= 0)
        r = root_create(&run->root, error);
    if (r >= 0)
        r = launch(run, error);
    if (r >= 0)
        r = group_part_from_payload(error);
    if (r >= 0 && run->sentinel)
        r = sentinel_start(run->sentinel, error);
    return r;
}

/* If the supervisor is dead, the wait for its answer notices. */
static int tell_supervisor(Run *run, MessageKind request, Error *error) {
    int fds[AREA_COUNT];
    for (Area area = 0; area < AREA_COUNT; area++)
        fds[area] = run->areas[area];
    fds[AREA_ROOT] = run->root.dir;
    fds[AREA_BENEATH_MOUNT] = run->root.tmp;
    int r = channel_send_fds(run->peer, (int)request, 0, fds,
                             request == MESSAGE_PREPARED ? AREA_COUNT : 0);
    if (r < 0 && r != -EPIPE && run->peer >= 0)
        return FAIL(error, r, "cannot reach the supervisor: %m; raise `ulimit -n`");
    return 0;
}

static int await_supervisor(Run *run, MessageKind answer, Error *error) {
    while (!watch_has_heard(run, answer) && !run->outcome->supervisor_died)
        if (!watch_once(run, run->ledger->began + run->options->arm_timeout, NULL))
            return FAIL(error, ETIMEDOUT, "the run was not armed in time; raise --arm-timeout-ms");
    return run_is_cut_short(run) ? -ECANCELED : 0;
}

static int acknowledge(Run *run, Error *error) {
    AUTO_TEXT Text expected = {0};

    int r = tell_supervisor(run, MESSAGE_PREPARED, error);
    if (r < 0)
        return r;
    int examined = handshake_examine(run, &expected, error);
    /* Whatever has gone wrong meanwhile: the supervisor may still be writing in the root. */
    r = await_supervisor(run, MESSAGE_ARMED, error);
    if (r < 0 || examined < 0)
        return r < 0 ? r : examined;
    return handshake_acknowledge(run, &expected, error);
}

static void announce(Run *run) {
    const char *shortfall = landlock_shortfall(run->outcome->landlock_abi);
    AUTO_TEXT Text text = {0};

    if (run->options->verbose)
        render_choices(run->outcome, &text);
    if (shortfall) {
        outcome_add_fallback(run->outcome, "landlock-abi-3", shortfall);
        message_add(&text, "%s", shortfall);
    }
    publish_text(run, &text);
}

static int open_gate(Run *run, Error *error) {
    announce(run);
    run_trace(run, "gate-open");
    watch_once(run, 0, NULL);
    if (run_is_cut_short(run))
        return -ECANCELED;
    if (run->outcome->payload_ended)
        return FAIL(error, ECHILD, "the launcher died at the gate; try again");
    run->outcome->gate_opened = true;
    channel_send(run->launcher, MESSAGE_GO, 0);
    /* Only an init has more to say, and the channel's end would be a wake-up. */
    if (!plan_has_init(&run->plan))
        release_fd(&run->launcher);
    fd_drop_inherited(&run->inherited);
    return 0;
}

static int arm(Run *run, Error *error) {
    int r = prepare(run, error);
    if (r >= 0)
        r = acknowledge(run, error);
    if (r < 0)
        return r;
    run_trace(run, "ack");
    r = tell_supervisor(run, MESSAGE_ACKNOWLEDGED, error);
    if (r == 0)
        r = await_supervisor(run, MESSAGE_OPEN, error);
    return r < 0 ? r : open_gate(run, error);
}

static Usec timeout_deadline(const Run *run, Usec started) {
    if (!run->options->timeout || run->suspended_at)
        return NEVER;
    return started + run->options->timeout + run->time_suspended;
}

static void follow_payload(Run *run) {
    Outcome *outcome = run->outcome;
    Usec started = clock_now();

    while (!outcome->payload_ended && !run_is_cut_short(run)) {
        watch_once(run, timeout_deadline(run, started), NULL);
        if (!outcome->payload_ended && !run_is_cut_short(run) &&
            clock_now() >= timeout_deadline(run, started)) {
            outcome->timed_out = true;
            census_note_tree(run);
        }
    }
    /* A relayed signal gets half the budget to itself. */
    while (!outcome->payload_ended && outcome->interrupted_by &&
           watch_once(run, run->ledger->interrupted_at + run->options->drain / 2, NULL))
        continue;

    Usec deadline = deadline_in(KEY_PATIENCE);
    while (run->caller.has_terminal && outcome->payload.signal == SIGINT &&
           !outcome->interrupt_key && !run_is_cut_short(run) && watch_once(run, deadline, NULL))
        continue;
}

static void trace_exit(const Run *run) {
    const Outcome *outcome = run->outcome;
    if (!outcome->payload_ended)
        run_trace(run, "payload-exit pending=yes");
    else if (outcome->payload.signal)
        run_trace(run, "payload-exit signal=%d", outcome->payload.signal);
    else
        run_trace(run, "payload-exit code=%d", outcome->payload.code);
}

void authority_run(Run *run) {
    Error error;

    run->role = "authority";
    run->ledger->authority = getpid();
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    /* Should someone have stopped this process, the supervisor's death must still wake it. */
    prctl(PR_SET_PDEATHSIG, (long)SIGCONT);

    int r = arm(run, &error);
    if (r < 0)
        watch_once(run, 0, NULL);
    if (r < 0 && !run_is_cut_short(run))
        outcome_refuse(run->outcome, &error);
    if (r == 0)
        follow_payload(run);
    if (run->outcome->refusal != REFUSAL_NONE)
        run_trace(run, "arm-refused");
    else if (r == 0)
        trace_exit(run);

    teardown(run);
    /* A teardown with nothing to wait for has not looked at what came meanwhile. */
    watch_once(run, 0, NULL);
    publish(run);
    _exit(0);
}
