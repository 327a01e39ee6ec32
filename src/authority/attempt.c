#include "src/authority/attempt.h"

#include <sched.h>
#include <unistd.h>

#include "base/process.h"
#include "src/authority/group.h"
#include "src/run/messages.h"

static void take_message(Attempt *attempt, const Message *message) {
    Ledger *ledger = attempt->ledger;

    if (message->kind == MESSAGE_DISPLAY) {
        ledger->display = message->sender;
        attempt->display.fd = message->fds[0];
    } else if (message->kind == MESSAGE_READY) {
        ledger->payload = message->sender;
        attempt->payload = message->fds[READY_PIDFD];
        release_fd(&attempt->listener);
        attempt->listener = message->fds[READY_LISTENER];
        release_fd(&attempt->port_query);
        attempt->port_query = message->fds[READY_PORT_QUERY];
        places_take_fds(&attempt->resources->places, message->fds + READY_PLACES);
        attempt->ready = true;
    } else if (message->kind == MESSAGE_REAPED) {
        ledger_ask_init(ledger);
    }
}

static void on_channel(void *context) {
    Attempt *attempt = context;
    Message message;
    Error error;
    int r;

    while ((r = channel_receive(attempt->channel.fd, &message)) > 0)
        take_message(attempt, &message);
    if (r == -EAGAIN)
        return;
    release_fd(&attempt->channel.fd);
    errno_select(r);
    if (r < 0 && !attempt->ledger->course.released) {
        error_set(&error, "cannot hear the launcher: %m; raise `ulimit -n`, or try again");
        course_refuse(&attempt->ledger->course, &error);
    }
}

static void on_display_death(void *context) {
    Attempt *attempt = context;
    Course *course = &attempt->ledger->course;

    release_fd(&attempt->display.fd);
    attempt->ledger->display = 0;
    /* If the run is ending anyway, the teardown has ended it. */
    if (course->released && !course->payload_ended && !course_is_cut_short(course))
        course->display_died = true;
}

void attempt_init(Attempt *attempt, const Plan *plan, Ledger *ledger, Resources *resources,
                  Loop *loop) {
    *attempt = (Attempt){
        .ledger = ledger,
        .resources = resources,
        .loop = loop,
        .spec = {.plan = plan, .trace = -1, .output = {-1, -1}, .spawn.ids = IDMAP_NONE},
        .channel = source_on_input(-1, on_channel, attempt),
        .display = source_on_input(-1, on_display_death, attempt),
        .payload = -1,
        .listener = -1,
        .port_query = -1,
    };
    loop_add(loop, &attempt->channel);
    loop_add(loop, &attempt->display);
}

static void complete_spec(Attempt *attempt, Scratch scratch, bool born_in_cgroup) {
    const Resources *resources = attempt->resources;
    LaunchSpec *spec = &attempt->spec;

    spec->containment = resources->record->containment;
    spec->scratch = scratch;
    spec->cgroup = resources->cgroup;
    spec->cgroup_path = resources->record->cgroup;
    spec->root = resources->root.dir;
    spec->spawn = (Spawn){
        .namespaces = spec->plan->namespaces | (scratch == SCRATCH_TMPFS ? CLONE_NEWNS : 0UL),
        .cgroup = born_in_cgroup ? resources->cgroup : -1,
        .no_user_namespace = spec->plan->account != NULL,
        .ids = IDMAP_NONE,
    };
}

static pid_t fork_launcher(Attempt *attempt, Error *error) {
    LaunchSpec *spec = &attempt->spec;
    int ends[2];

    release_fd(&attempt->channel.fd);
    if (channel_open(ends) < 0)
        return FAIL(error, errno, "cannot make a socket pair: %m; raise `ulimit -n`");
    spec->channel = ends[1];
    pid_t pid = spawn_process(&spec->spawn, error);
    if (pid == 0) {
        close(ends[0]);
        launcher_run(spec, &attempt->ledger->launch);
    }
    release_fd(&spec->channel);
    attempt->channel.fd = ends[0];
    return pid;
}

/* If the launcher is dead, its result says why. */
static int tell_launcher(const Attempt *attempt, MessageKind kind, Error *error) {
    int r = attempt->channel.fd < 0 ? 0 : channel_send(attempt->channel.fd, (int)kind, 0);
    if (r < 0 && r != -EPIPE && r != -ECONNRESET)
        return FAIL(error, r, "cannot reach the launcher: %m; try again");
    return 0;
}

LaunchFailure attempt_start(Attempt *attempt, Scratch scratch, bool born_in_cgroup, Error *error) {
    const Plan *plan = attempt->spec.plan;
    Ledger *ledger = attempt->ledger;

    ledger->launch = (LaunchResult){.failure = LAUNCH_OK};
    ledger->course.payload_ended = attempt->ready = false;
    if (root_set_scratch_mode(&attempt->resources->root, plan_scratch_mode(plan, scratch),
                              scratch == SCRATCH_TMPFS, error) < 0)
        return LAUNCH_IMPOSSIBLE;
    complete_spec(attempt, scratch, born_in_cgroup);
    pid_t pid = fork_launcher(attempt, error);
    if (pid < 0)
        return attempt->spec.spawn.namespaces && pid != -EAGAIN ? LAUNCH_NO_NAMESPACE
                                                                : LAUNCH_IMPOSSIBLE;
    ledger->launcher = pid;
    attempt->group = group_place_launcher(&plan->caller, pid, error);
    if (attempt->group < 0)
        return LAUNCH_IMPOSSIBLE;
    return plan_has_init(plan) && tell_launcher(attempt, MESSAGE_IN_GROUP, error) < 0
               ? LAUNCH_IMPOSSIBLE
               : LAUNCH_OK;
}

static LaunchFailure explain_failure(const Attempt *attempt, Error *error) {
    const LaunchResult *result = &attempt->ledger->launch;
    const Course *course = &attempt->ledger->course;

    if (result->failure != LAUNCH_OK) {
        *error = result->error;
        return result->failure;
    }
    if (!course->payload_ended)
        error_set(error, "the launcher was not ready in time; raise --arm-timeout-ms");
    else if (course->payload.signal == SIGKILL && attempt->spec.plan->options->memory)
        error_set(error, "the launcher was killed, most likely for want of memory; raise --memory");
    else
        error_set(error, "the launcher died (status %d, signal %d); try again",
                  course->payload.code, course->payload.signal);
    /* A seccomp filter may answer a mount by killing. */
    return course->payload.signal == SIGSYS ? LAUNCH_NO_NAMESPACE : LAUNCH_IMPOSSIBLE;
}

LaunchFailure attempt_await_ready(Attempt *attempt, Error *error) {
    const Ledger *ledger = attempt->ledger;
    const Course *course = &ledger->course;

    while (!attempt->ready && !course->payload_ended && !course_is_cut_short(course) &&
           loop_wait(attempt->loop, plan_arm_deadline(attempt->spec.plan)))
        continue;
    if (attempt->ready && !course->payload_ended)
        return LAUNCH_OK;
    if (!course->payload_ended && ledger->launcher)
        kill(ledger->launcher, SIGKILL);
    return explain_failure(attempt, error);
}

LaunchFailure attempt_discard(Attempt *attempt, Error *error) {
    const Course *course = &attempt->ledger->course;

    kill(attempt->ledger->launcher, SIGKILL);
    release_fd(&attempt->channel.fd);
    while (!course->payload_ended &&
           loop_wait(attempt->loop, plan_arm_deadline(attempt->spec.plan)))
        continue;
    return course->payload_ended ? LAUNCH_NO_NAMESPACE : explain_failure(attempt, error);
}

int attempt_release(Attempt *attempt, Error *error) {
    Course *course = &attempt->ledger->course;

    /* Entered first, so that a successor knows that the payload may be running. */
    course->released = true;
    int r = tell_launcher(attempt, MESSAGE_RELEASE, error);
    course->released = r == 0;
    return r;
}

void attempt_cancel(Attempt *attempt) {
    /* It waits with TERM blocked, and has nothing to clean up. */
    (void)process_signal_pidfd(attempt->payload, SIGKILL);
    release_fd(&attempt->channel.fd);
}
