/* The authority arms the run, follows the payload, and concludes. Arming makes the root, finds a
 * containment and a scratch that work, and goes through the handshake with the supervisor. A
 * failure there is a refusal, and the payload never runs. Either way the run ends in the same
 * teardown and the same reports.
 *
 * Callbacks of the loop only enter what has happened in the course. The functions that wait look
 * at the course to decide what comes next. */
#include "src/authority/authority.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/retry.h"
#include "ns/landlock.h"
#include "src/authority/display.h"
#include "src/authority/fallback.h"
#include "src/authority/group.h"
#include "src/authority/on_timeout.h"
#include "src/authority/relay.h"
#include "src/authority/sentinel.h"
#include "src/output/publish.h"
#include "src/report/render.h"
#include "src/run/handshake.h"
#include "src/run/messages.h"
#include "src/teardown/notes.h"
#include "src/teardown/teardown.h"

typedef struct {
    LiveRun run;
    Course *course;
    Outcome *outcome;
    Resources resources;
    Loop loop;
    Patience patience;
    Tracer tracer;
    Streams streams;

    Source supervisor;
    unsigned answers; /* a bit for each MessageKind that the supervisor has sent */
    Relay relay;
    Attempt attempt;
    Sentinel *sentinel; /* NULL without --until */
    Source sentinel_event;
    bool text_came_late; /* that of --until was found when the payload had ended */
    int landlock_abi;
} Authority;

static void take_message(Authority *authority, const Message *message) {
    authority->answers |= 1U << message->kind;
    switch (message->kind) {
    case MESSAGE_ENDING_SIGNAL:
        relay_ending_signal(&authority->relay, message->value);
        break;
    case MESSAGE_PASSED_SIGNAL:
        relay_passed_signal(&authority->relay, message->value);
        break;
    case MESSAGE_KEY:
        relay_key(&authority->relay, message->value);
        break;
    case MESSAGE_SUSPENDED:
        authority->course->suspended_at = clock_now();
        break;
    case MESSAGE_RESUMED:
        course_resume_timeout(authority->course);
        break;
    default:
        break;
    }
}

static void on_supervisor(void *context) {
    Authority *authority = context;
    Message message;

    for (int r, failures = 0; (r = channel_receive(authority->supervisor.fd, &message)) != 0;) {
        errno_select(r);
        if (r == -EAGAIN)
            return;
        if (r < 0)
            retry_or_exit(&failures, "hear the supervisor");
        else
            take_message(authority, &message);
    }
    release_fd(&authority->supervisor.fd);
    authority->course->supervisor_died = true;
}

static bool payload_is_over(const Authority *authority, Process *payload) {
    int r = authority->course->payload_ended
                ? -ESRCH
                : process_read_local(authority->run.ledger->payload, payload);

    /* With hidepid, /proc may hide a payload that is alive. */
    if (r < 0)
        return wait_readable(authority->attempt.payload, 0) != 0;
    return payload->exited || payload->dying;
}

static void on_sentinel(void *context) {
    Authority *authority = context;
    Process payload = {0};

    if (!sentinel_take_event(authority->sentinel) || authority->course->sentinel_seen)
        return;
    if (payload_is_over(authority, &payload)) {
        authority->text_came_late = true;
    } else {
        authority->course->group_at_text = payload.group;
        authority->course->sentinel_seen = true;
    }
}

/* The text may have lain in the pipe since before the payload's end. After a failure that counts
 * only if no other process was there to print it later. */
static void judge_late_text(Authority *authority) {
    const Death *death = &authority->course->payload;
    bool passed = death->code == 0 && death->signal == 0;

    if (authority->text_came_late && authority->course->payload_ended &&
        (passed || death->was_alone))
        authority->course->sentinel_seen = true;
}

static int open_sentinel(Authority *authority, const char *text, Error *error) {
    int r = sentinel_open(text, &authority->sentinel, error);
    if (r < 0)
        return r;
    sentinel_lend_pipes(authority->sentinel, authority->attempt.spec.output);
    authority->sentinel_event =
        source_on_input(sentinel_event(authority->sentinel), on_sentinel, authority);
    loop_add(&authority->loop, &authority->sentinel_event);
    return 0;
}

static int start_blame(Authority *authority, Error *error) {
    const Plan *plan = authority->run.plan;
    Ledger *ledger = authority->run.ledger;
    BlameStatus *status = &authority->outcome->blame;
    const BlameSetup setup = {
        .listener = authority->attempt.listener,
        .port_query = authority->attempt.port_query,
        .shared = authority->attempt.spec.blame,
        .root = plan->root,
        .account = plan->account,
        .allowed_processes = &plan->process_patterns,
        .own_addresses =
            plan->options->private_areas & PRIVATE_NET ? &plan->network.addresses : NULL,
        .confined = plan->options->confine,
        .payload = ledger->payload,
        .init = plan_has_init(plan) ? ledger->launcher : 0,
        .status = status,
    };

    int r = blame_start(&setup, &authority->run.blame, error);
    if (r == 0 && plan->options->outside_gate == GATE_ENFORCE && !status->complete)
        return FAIL(error, ENOTSUP, "--outside-gate enforce needs the hook of --blame: %s",
                    status->why.text);
    status->looked = r == 0;
    return r;
}

static int start_launcher(Authority *authority, Error *error) {
    const Destination *trace = &authority->run.outputs->trace;
    AUTO_CLOSE int trace_fd = trace->kind == DESTINATION_NONE ? -1 : destination_open(trace);

    authority->attempt.spec.trace = trace_fd;
    return fall_back_until_ready(&authority->attempt, authority->outcome, error);
}

static int prepare(Authority *authority, Error *error) {
    const Plan *plan = authority->run.plan;

    if (prctl(PR_SET_CHILD_SUBREAPER, 1L) < 0)
        return FAIL(error, errno, "cannot become a subreaper: %m; let prctl through seccomp");
    int r = group_leave_caller(&plan->caller, error);

    if (r == 0 && plan->options->confine) {
        r = landlock_abi(error);
        authority->outcome->landlock_abi = authority->landlock_abi = r > 0 ? r : 0;
        authority->outcome->confined_at_top = plan_is_confined_at_top(plan);
    }
    if (r >= 0 && plan->display)
        r = authority->attempt.spec.display_number = display_reserve(error);
    if (r >= 0 && plan->options->until)
        r = open_sentinel(authority, plan->options->until, error);
    if (r >= 0)
        r = root_create(&authority->resources.root, error);
    if (r >= 0)
        r = start_launcher(authority, error);
    if (r >= 0)
        r = group_part_from_payload(error);
    if (r >= 0 && plan->options->blame)
        r = start_blame(authority, error);
    if (r >= 0 && authority->sentinel)
        r = sentinel_start(authority->sentinel, error);
    return r;
}

/* If the supervisor is dead, the wait for its answer notices. */
static int tell_supervisor(const Authority *authority, MessageKind kind, const int *fds,
                           size_t count, Error *error) {
    int channel = authority->supervisor.fd;
    int r = channel_send_fds(channel, (int)kind, 0, fds, count);
    if (r < 0 && r != -EPIPE && channel >= 0)
        return FAIL(error, r, "cannot reach the supervisor: %m; raise `ulimit -n`");
    return 0;
}

/* The supervisor gets every descriptor that it would need to tear down in the authority's place. */
static int report_prepared(const Authority *authority, Error *error) {
    const Resources *resources = &authority->resources;
    int fds[CHANNEL_FDS_MAX] = {
        [PREPARED_ROOT] = resources->root.dir,
        [PREPARED_TMP] = resources->root.tmp,
        [PREPARED_LISTENER] = authority->attempt.listener,
    };

    places_lend_fds(&resources->places, fds + PREPARED_PLACES);
    return tell_supervisor(authority, MESSAGE_PREPARED, fds,
                           PREPARED_PLACES + resources->places.count, error);
}

static int await_supervisor(Authority *authority, MessageKind answer, Error *error) {
    while (!(authority->answers & 1U << answer) && !authority->course->supervisor_died)
        if (!loop_wait(&authority->loop, plan_arm_deadline(authority->run.plan)))
            return FAIL(error, ETIMEDOUT, "the run was not armed in time; raise --arm-timeout-ms");
    return course_is_cut_short(authority->course) ? -ECANCELED : 0;
}

static int acknowledge(Authority *authority, Error *error) {
    Handshake handshake = {authority->run.plan, authority->run.ledger, &authority->resources};

    int r = report_prepared(authority, error);
    if (r < 0)
        return r;
    int examined = handshake_examine(&handshake, error);
    /* It waits even if that failed, because the supervisor may still be writing in the root. */
    r = await_supervisor(authority, MESSAGE_ARMED, error);
    if (r == 0)
        r = examined < 0 ? examined : handshake_acknowledge(&handshake, error);
    text_free(&handshake.expected);
    return r;
}

static void announce(Authority *authority) {
    const char *shortfall = landlock_shortfall(authority->landlock_abi);
    AUTO_TEXT Text text = {0};

    if (authority->run.plan->options->verbose) {
        outcome_update(authority->outcome, authority->run.ledger);
        render_choices(authority->outcome, &text);
    }
    if (shortfall) {
        outcome_add_fallback(authority->outcome, "landlock-abi-3", shortfall);
        message_add(&text, "%s", shortfall);
    }
    publish_text(&text, &authority->patience);
}

static int release_payload(Authority *authority, Error *error) {
    announce(authority);
    int r = trace_step(&authority->tracer, "gate-open", error);
    if (r < 0)
        return r;
    loop_catch_up(&authority->loop);
    if (course_is_cut_short(authority->course))
        return -ECANCELED;
    if (authority->course->payload_ended)
        return FAIL(error, ECHILD, "the launcher died at the gate; try again");
    course_start_timeout(authority->course, authority->run.plan->options->timeout);
    r = attempt_release(&authority->attempt, error);
    authority->streams = streams_watch();
    fd_drop_inherited(&authority->run.plan->caller.descriptors);
    return r;
}

static int arm(Authority *authority, Error *error) {
    int r = prepare(authority, error);
    if (r >= 0)
        r = acknowledge(authority, error);
    if (r >= 0)
        r = trace_step(&authority->tracer, "ack", error);
    if (r >= 0)
        r = tell_supervisor(authority, MESSAGE_ACKNOWLEDGED, NULL, 0, error);
    if (r >= 0)
        r = await_supervisor(authority, MESSAGE_ACK_CHECKED, error);
    return r < 0 ? r : release_payload(authority, error);
}

static void give_up_arming(Authority *authority, const Error *error) {
    /* A signal that has come meanwhile is the better explanation. */
    loop_catch_up(&authority->loop);
    if (!course_is_cut_short(authority->course))
        ledger_refuse(authority->run.ledger, error);
    attempt_cancel(&authority->attempt);
}

static void time_out(Authority *authority) {
    const LiveRun *run = &authority->run;
    Error problem;

    authority->course->timed_out = true;
    note_hang(&authority->run, authority->outcome);
    if (run->plan->options->on_timeout &&
        on_timeout_run(run->plan, run->ledger, &authority->loop, &problem) < 0)
        outcome_add_problem(authority->outcome, &problem);
}

/* Most jobs that hang meet their CI's time limit, not --timeout. */
static void before_cancel(void *context) {
    Authority *authority = context;
    note_hang(&authority->run, authority->outcome);
}

static void follow_payload(Authority *authority) {
    const Plan *plan = authority->run.plan;
    Course *course = authority->course;
    Loop *loop = &authority->loop;

    while (!course->payload_ended && !course_is_cut_short(course)) {
        loop_wait(loop, course_timeout(course));
        if (!course->payload_ended && !course_is_cut_short(course) &&
            clock_now() >= course_timeout(course))
            time_out(authority);
    }
    /* A relayed signal gets half the budget to itself. */
    while (!course->payload_ended && course->interrupted_by &&
           loop_wait(loop, course->interrupted_at + plan->options->drain / 2))
        continue;
    if (plan->caller.has_terminal && course->payload_ended)
        relay_judge_key(&authority->relay, loop);
}

static void trace_ending(Authority *authority) {
    const Course *course = authority->course;

    if (course->refusal != REFUSAL_NONE)
        trace_event(&authority->tracer, "arm-refused");
    else if (course->released && !course->payload_ended)
        trace_event(&authority->tracer, "payload-exit pending=yes");
    else if (course->released && course->payload.signal)
        trace_event(&authority->tracer, "payload-exit signal=%d", course->payload.signal);
    else if (course->released)
        trace_event(&authority->tracer, "payload-exit code=%d", course->payload.code);
}

/* The verdict needs to know whether the text of --until came in the last bytes. */
static void finish_output(Authority *authority) {
    int ended = authority->sentinel ? sentinel_finish(authority->sentinel) : -1;
    Error problem;

    if (ended < 0)
        return;
    if (!patience_await_fd(&authority->patience, ended)) {
        error_set(&problem, "output of the payload was lost: its reader stalled, and the run had "
                            "to end; have it read");
        outcome_add_problem(authority->outcome, &problem);
    }
    if (sentinel_check_output(authority->sentinel, &problem) < 0)
        outcome_add_problem(authority->outcome, &problem);
    on_sentinel(authority);
    judge_late_text(authority);
}

/* A slow reader must not hold up the removal, unless --keep needs the verdict before it. */
static void after_drain(void *context) {
    Authority *authority = context;
    if (authority->run.plan->options->keep)
        finish_output(authority);
}

static void after_removal(void *context) {
    const Authority *authority = context;
    channel_send(authority->supervisor.fd, MESSAGE_REMOVED, 0);
}

static void conclude(Authority *authority) {
    const LiveRun *run = &authority->run;

    teardown(&authority->resources, run, &authority->loop, authority->outcome);
    finish_output(authority);
    trace_flush(&authority->tracer);
    /* A teardown with nothing to wait for has not looked at what came meanwhile. */
    loop_catch_up(&authority->loop);
    publish(run->outputs, run->plan, run->ledger, &authority->patience, authority->outcome);
}

void authority_run(const Plan *plan, const Outputs *outputs, int supervisor, int signals,
                   Ledger *ledger, Outcome *outcome, BlameShared *blame) {
    Authority authority = {
        .run = {plan, outputs, ledger, &authority.tracer, &authority.patience, &authority.streams,
                .after_drain = after_drain, .after_removal = after_removal, .context = &authority},
        .course = &ledger->course,
        .outcome = outcome,
        .resources = resources_new(&ledger->resources, plan->base, plan->root),
        .patience = {&authority.loop, &ledger->course},
        .tracer = {&outputs->trace, "authority", &authority.patience},
        .streams = {.outputs = -1},
        .supervisor = source_on_input(supervisor, on_supervisor, &authority),
    };
    Error error;

    ledger->own.authority = getpid();
    /* Should someone have stopped this process, the supervisor's death must still wake it. */
    prctl(PR_SET_PDEATHSIG, (long)SIGCONT);
    authority.resources.places = plan->places;
    loop_add(&authority.loop, &authority.supervisor);
    /* Before the attempt, so that the payload's end is known when its display's death is judged. */
    relay_start(&authority.relay, &authority.attempt, signals, &authority.loop);
    authority.relay.before_cancel = before_cancel;
    authority.relay.context = &authority;
    attempt_init(&authority.attempt, plan, ledger, &authority.resources, &authority.loop);
    authority.attempt.spec.blame = blame;

    if (arm(&authority, &error) < 0)
        give_up_arming(&authority, &error);
    else
        follow_payload(&authority);
    trace_ending(&authority);
    conclude(&authority);
    /* A thread that got stuck while it read the payload would keep the caller's pipes open. */
    fd_close_all_but(NULL, 0);
    _exit(0);
}
