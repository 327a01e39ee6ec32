/* The supervisor's life has three parts. It prepares the plan and the outputs, and starts the
 * authority. It then follows the authority: it takes its two turns in the handshake, and passes
 * on the caller's signals. When the authority has ended, the ledger shows whether it finished
 * its work. If it did not, the supervisor tears down and reports in its place, and skips the
 * steps that the ledger marks as done. */
#include "src/supervisor/supervisor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/retry.h"
#include "ns/apparmor.h"
#include "src/authority/authority.h"
#include "src/containment/containment.h"
#include "src/output/publish.h"
#include "src/report/verdict.h"
#include "src/run/handshake.h"
#include "src/run/messages.h"
#include "src/supervisor/backstop.h"
#include "src/supervisor/front.h"
#include "src/supervisor/witness.h"
#include "src/teardown/teardown.h"

/* What a plain run holds, and what the removal of a deep tree takes on top of that. */
#define DESCRIPTORS_NEEDED 24
#define ERRAND_PATIENCE SECOND

typedef struct {
    Plan plan;
    Outputs outputs;
    Ledger *ledger;
    Outcome *outcome;
    BlameShared *blame;  /* NULL without --blame */
    Resources resources; /* for the handshake, and in case the authority dies */
    Handshake handshake;

    Loop loop;
    Patience patience;
    Tracer tracer;
    Source signals, channel, suspensions;
    Source hook;     /* the listener of --blame, served only after the authority's death */
    pid_t authority; /* 0 before its start and after its end */
    bool authority_was_killed;
    Backstop backstop;
    Witness witness;

    /* The authority's last request, until it is served. Serving it may wait, as no callback may. */
    int received; /* as channel_receive returned it, or 0 */
    Message request;

    /* What was passed to the authority, in case that came too late for it. */
    int ending_signal;
    bool interrupt_key;
} Supervisor;

static void pass_signal(Supervisor *supervisor, const Signal *signal) {
    int channel = supervisor->channel.fd;

    if (signal->kind == SIGNAL_ENDING) {
        /* A storm of other signals can fill the channel. */
        if (channel_send(channel, MESSAGE_ENDING_SIGNAL, signal->number) < 0)
            kill(supervisor->authority, signal->number);
        kill(supervisor->authority, SIGCONT);
        backstop_look_soon(&supervisor->backstop);
    } else if (signal->kind == SIGNAL_KEY) {
        channel_send(channel, MESSAGE_KEY, signal->number);
        backstop_look_soon(&supervisor->backstop);
    } else if (signal->kind == SIGNAL_PASSED_ON) {
        channel_send(channel, MESSAGE_PASSED_SIGNAL, signal->number);
    }
}

static void remember_signal(Supervisor *supervisor, const Signal *signal) {
    bool is_key = signal->kind == SIGNAL_KEY;
    /* Before the release there is no payload that could take a key. */
    bool ends_run = signal->kind == SIGNAL_ENDING ||
                    (is_key && !supervisor->authority && !supervisor->ledger->course.released);

    if (ends_run && !supervisor->ending_signal)
        supervisor->ending_signal = signal->number;
    supervisor->interrupt_key |= is_key && signal->number == SIGINT;
}

static void lose_authority(Supervisor *supervisor) {
    supervisor->authority = 0;
    backstop_stop(&supervisor->backstop, &supervisor->loop);
}

/* Without an authority, the course is the supervisor's to write. */
static void enter_signals(const Supervisor *supervisor) {
    Course *course = &supervisor->ledger->course;

    course->interrupt_key |= supervisor->interrupt_key;
    if (supervisor->ending_signal)
        course_interrupt(course, supervisor->ending_signal);
}

static void on_signals(void *context) {
    Supervisor *supervisor = context;
    int status;

    for (Signal signal; signal_take(supervisor->signals.fd, &signal);) {
        if ((signal.kind == SIGNAL_ENDING || signal.kind == SIGNAL_PASSED_ON) &&
            witness_saw_suite_send(&supervisor->witness, &signal))
            continue;
        remember_signal(supervisor, &signal);
        if (!supervisor->authority)
            continue;
        if (signal.kind != SIGNAL_CHILD) {
            pass_signal(supervisor, &signal);
        } else if (reap_if_ended(supervisor->authority, &status)) {
            supervisor->authority_was_killed = WIFSIGNALED(status);
            lose_authority(supervisor);
        }
    }
    if (!supervisor->authority)
        enter_signals(supervisor);
}

static void on_channel(void *context) {
    Supervisor *supervisor = context;

    int r = channel_receive(supervisor->channel.fd, &supervisor->request);
    if (r == 0) {
        release_fd(&supervisor->channel.fd);
        backstop_look_soon(&supervisor->backstop);
    } else if (r != -EAGAIN) {
        supervisor->received = r;
    }
}

static void answer(Supervisor *supervisor, int result, Error *error, const char *event,
                   MessageKind kind) {
    if (result < 0 || trace_step(&supervisor->tracer, event, error) < 0)
        ledger_refuse(supervisor->ledger, error);

    /* An authority that is dead has closed the channel. */
    int r = supervisor->channel.fd < 0 ? 0 : channel_send(supervisor->channel.fd, (int)kind, 0);
    if (r == 0 || r == -EPIPE || r == -ECONNRESET)
        return;
    errno_select(r);
    error_set(error, "cannot reach the authority: %m; try again");
    course_refuse(&supervisor->ledger->course, error);
    release_fd(&supervisor->channel.fd);
}

/* Freeing a removed directory can wait for the disk, and falls to whoever closes it last. Doing
 * that here while the authority goes on makes a short run up to a tenth faster. */
static void close_what_was_removed(Supervisor *supervisor) {
    const Ledger *ledger = supervisor->ledger;

    if (ledger->resources.root.tmp_removed)
        release_fd(&supervisor->resources.root.tmp);
    if (ledger->done.torn_down)
        resources_close(&supervisor->resources);
}

static void serve_request(Supervisor *supervisor) {
    const Plan *plan = &supervisor->plan;
    const Message *request = &supervisor->request;
    const Ledger *ledger = supervisor->ledger;
    Resources *resources = &supervisor->resources;
    int r = supervisor->received;
    Error error;

    supervisor->received = 0;
    if (r < 0 && (ledger->course.released || ledger->done.drained)) {
        /* Arming is over, and what the authority says after that only saves time. */
        loop_remove(&supervisor->loop, &supervisor->channel);
    } else if (r < 0) {
        r = FAIL(&error, r, "cannot receive the run's descriptors: %m; raise `ulimit -n`");
        answer(supervisor, r, &error, NULL, MESSAGE_ARMED);
    } else if (request->kind == MESSAGE_PREPARED) {
        supervisor->hook.fd = request->fds[PREPARED_LISTENER];
        resources->root.dir = request->fds[PREPARED_ROOT];
        resources->root.tmp = request->fds[PREPARED_TMP];
        places_take_fds(&resources->places, request->fds + PREPARED_PLACES);
        r = handshake_arm(&supervisor->handshake, &error);
        answer(supervisor, r, &error, "arm-written", MESSAGE_ARMED);
    } else if (request->kind == MESSAGE_ACKNOWLEDGED) {
        backstop_on_acknowledgement(&supervisor->backstop);
        if (plan->caller.has_terminal)
            witness_start(&supervisor->witness, plan_has_init(plan));
        r = handshake_check_acknowledgement(&supervisor->handshake, &error);
        answer(supervisor, r, &error, "arm-acked", MESSAGE_ACK_CHECKED);
        fd_drop_inherited(&plan->caller.descriptors);
    } else if (request->kind == MESSAGE_REMOVED) {
        close_what_was_removed(supervisor);
    }
}

/* The signal is left pending and only unblocked, so a CONT in between cancels it as it should. */
static void on_suspension(void *context) {
    Supervisor *supervisor = context;
    const sigset_t *suspending = &supervisor->plan.caller.suspending;

    channel_send(supervisor->channel.fd, MESSAGE_SUSPENDED, 0);
    sigprocmask(SIG_UNBLOCK, suspending, NULL);
    sigprocmask(SIG_BLOCK, suspending, NULL);
    channel_send(supervisor->channel.fd, MESSAGE_RESUMED, 0);
    backstop_look_soon(&supervisor->backstop);
}

static void follow_authority(Supervisor *supervisor) {
    const Plan *plan = &supervisor->plan;
    Loop *loop = &supervisor->loop;
    AUTO_CLOSE int suspensions =
        plan->caller.has_terminal ? signalfd(-1, &plan->caller.suspending, SFD_CLOEXEC) : -1;

    supervisor->suspensions = source_on_input(suspensions, on_suspension, supervisor);
    loop_add(loop, &supervisor->channel);
    loop_add(loop, &supervisor->suspensions);
    backstop_start(&supervisor->backstop, plan, supervisor->ledger, loop);
    while (supervisor->authority && !supervisor->backstop.gave_up) {
        if (supervisor->received)
            serve_request(supervisor);
        else
            loop_wait(loop, NEVER);
    }
    lose_authority(supervisor);
    loop_remove(loop, &supervisor->suspensions);
    release_fd(&supervisor->channel.fd);
}

static void on_hooked_call(void *context) {
    Supervisor *supervisor = context;
    if (!hook_pass_call(supervisor->hook.fd))
        release_fd(&supervisor->hook.fd);
}

/* A payload that is cleaning up after TERM must not hang in a call that nobody answers. */
static void take_over_hook(Supervisor *supervisor) {
    Error why;

    hook_take_over(supervisor->hook.fd, &supervisor->blame->calls);
    loop_add(&supervisor->loop, &supervisor->hook);
    error_set(&why, "the authority died, and its records with it; try again");
    if (!supervisor->ledger->done.inspected)
        blame_fall_short(&supervisor->outcome->blame, &why);
}

static void conclude(Supervisor *supervisor) {
    trace_flush(&supervisor->tracer);
    publish(&supervisor->outputs, &supervisor->plan, supervisor->ledger, &supervisor->patience,
            supervisor->outcome);
}

static void take_over(Supervisor *supervisor) {
    const Plan *plan = &supervisor->plan;
    Ledger *ledger = supervisor->ledger;
    const LiveRun run = {plan, &supervisor->outputs, ledger, &supervisor->tracer,
                         &supervisor->patience};
    Error cause;

    /* A leftover under an AppArmor profile of its own would refuse signals from nsrun's profile. */
    apparmor_leave_profile();
    if (!ledger->done.concluded && ledger->course.released) {
        ledger->course.authority_died = true;
    } else if (!ledger->done.concluded && !ledger->course.interrupted_by) {
        error_set(&cause, "the authority died while the run was being armed; try again");
        course_refuse(&ledger->course, &cause);
        trace_event(&supervisor->tracer, "arm-refused");
    }
    if (supervisor->hook.fd >= 0)
        take_over_hook(supervisor);
    teardown(&supervisor->resources, &run, &supervisor->loop, supervisor->outcome);
    conclude(supervisor);
}

/* A takeover would only get stuck in the same place. */
static void report_stuck_teardown(Supervisor *supervisor) {
    Outcome *outcome = supervisor->outcome;
    const LeakSources sources = {&supervisor->plan, .leftovers = &outcome->leftovers};
    Error problem;

    if (outcome->leftovers.taken)
        leaks_collect_without_blocking(&outcome->leaks, &sources, outcome->store);
    error_set(&problem,
              "cleanup is unproven: the file system of %s has stalled; run `nsrun gc` once it "
              "answers",
              supervisor->plan.root);
    outcome_add_problem(outcome, &problem);
    outcome->cleanup_proven = false;
    conclude(supervisor);
}

static void await_end_of_scope(Supervisor *supervisor) {
    const Ledger *ledger = supervisor->ledger;
    bool hurried = clock_now() >= course_hurry_time(&ledger->course);
    AUTO_TEXT Text text = {0};
    Error problem;

    if ((hurried ? containment_await_end_briefly(&ledger->resources, &problem)
                 : containment_await_end(&ledger->resources, &problem)) == 0)
        return;
    outcome_add_problem(supervisor->outcome, &problem);
    message_add(&text, "%s", problem.text);
    publish_text(&text, &supervisor->patience);
}

/* They die with the authority, but only a moment later, and no drain is left to wait for them. */
static void await_orphaned_errands(Supervisor *supervisor) {
    Usec deadline = deadline_in(ERRAND_PATIENCE);

    while (ledger_reap(supervisor->ledger) && loop_wait(&supervisor->loop, deadline))
        continue;
}

static _Noreturn void exit_with_verdict(Supervisor *supervisor) {
    outcome_update(supervisor->outcome, supervisor->ledger);
    Verdict verdict = verdict_reach(supervisor->plan.options, supervisor->outcome);
    /* LeakSanitizer does not look into shared memory, and would miss the pointers there. */
    outcome_free(supervisor->outcome);
    if (verdict.die_by)
        signal_die_by(verdict.die_by);
    exit(verdict.exit_code);
}

/* For a supervisor that cannot go on. The closed channel has the authority end the run, but it may
 * be too late to change the report, and the status must agree with that. */
static void leave_run_to_authority(void *context, int cause) {
    Supervisor *supervisor = context;

    (void)cause;
    release_fd(&supervisor->channel.fd);
    caller_allow_ending(&supervisor->plan.caller, true);
    if (supervisor->authority)
        waitpid(supervisor->authority, NULL, 0);
    if (supervisor->ledger->done.printed)
        exit_with_verdict(supervisor);
}

static void supervise(Supervisor *supervisor) {
    retry_set_last_act(leave_run_to_authority, supervisor);
    follow_authority(supervisor);
    if (supervisor->authority_was_killed && supervisor->ledger->done.torn_down)
        await_orphaned_errands(supervisor);
    bool finished = supervisor->ledger->done.printed;
    if (!finished && supervisor->backstop.gave_up)
        report_stuck_teardown(supervisor);
    else if (!finished)
        take_over(supervisor);
    on_signals(supervisor);
    witness_stop(&supervisor->witness);
    await_end_of_scope(supervisor);
    on_signals(supervisor);
}

static int start_authority(Supervisor *supervisor, Error *error) {
    const Plan *plan = &supervisor->plan;
    Ledger *ledger = supervisor->ledger;
    int ends[2];

    ledger->own.supervisor = getpid();
    if (prctl(PR_SET_CHILD_SUBREAPER, 1L) < 0)
        return FAIL(error, errno, "cannot become a subreaper: %m; let prctl through seccomp");
    if (channel_open(ends) < 0)
        return FAIL(error, errno, "cannot make a socket pair: %m; raise `ulimit -n`");
    pid_t pid = fork();
    if (pid < 0)
        return error_from_fork(error);
    close(ends[pid == 0 ? 0 : 1]);
    if (pid == 0)
        authority_run(plan, &supervisor->outputs, ends[1], supervisor->signals.fd, ledger,
                      supervisor->outcome, supervisor->blame);

    supervisor->authority = ledger->own.authority = pid;
    supervisor->channel.fd = ends[0];
    supervisor->resources = resources_new(&ledger->resources, plan->base, plan->root);
    supervisor->resources.places = plan->places;
    supervisor->handshake = (Handshake){plan, ledger, &supervisor->resources};
    return 0;
}

/* With too few, a run could start and then be unable to find its processes or its files. */
static int check_spare_descriptors(int any, Error *error) {
    int spare[DESCRIPTORS_NEEDED], r = 0;
    struct rlimit limit;

    /* Trying costs time, and only a low limit is worth it. */
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur > (rlim_t)any + 512)
        return 0;
    for (size_t i = 0; i < COUNT_OF(spare); i++)
        if ((spare[i] = fcntl(any, F_DUPFD_CLOEXEC, 0)) < 0)
            r = FAIL(error, errno, "a run needs %d free descriptors: %m; raise `ulimit -n`",
                     DESCRIPTORS_NEEDED);
    for (size_t i = 0; i < COUNT_OF(spare); i++)
        release_fd(&spare[i]);
    return r;
}

static int prepare(Supervisor *supervisor, Error *error) {
    Plan *plan = &supervisor->plan;
    const Options *options = plan->options;

    int signals = supervisor->signals.fd = caller_watch_signals(&plan->caller, error);
    if (signals < 0)
        return signals;
    int r = front_split_if_needed(&plan->caller, signals, error);
    if (r >= 0) {
        supervisor->ledger->own.front = r;
        /* Opening an output can block on its file system, so a signal may end nsrun meanwhile. */
        caller_allow_ending(&plan->caller, true);
        r = outputs_prepare(&supervisor->outputs, plan, error);
        caller_allow_ending(&plan->caller, false);
    }
    if (r == 0)
        r = check_spare_descriptors(signals, error);
    /* The caller's umask is in the plan, and is applied by hand wherever it should count. */
    umask(0);
    AUTO_FREE char *begin = string_format("arm-begin suite=%s", options->suite);
    if (trace_step(&supervisor->tracer, begin, error) < 0)
        r = -ETIMEDOUT;

    if (options->nested && !options->allow_nested) {
        supervisor->ledger->course.refusal = REFUSAL_NESTING;
        return -EEXIST;
    }
    return r < 0 ? r : plan_complete(plan, error);
}

static void describe_settings(Supervisor *supervisor) {
    const Strings *needs = &supervisor->plan.needs.explanations;
    AUTO_TEXT Text text = {0};

    options_describe(supervisor->plan.options, &text);
    for (size_t i = 0; i < needs->count; i++)
        message_add(&text, "%s", needs->items[i]);
    publish_text(&text, &supervisor->patience);
}

/* For a run of which nothing was made yet. */
static void refuse(Supervisor *supervisor, const Error *cause) {
    if (!supervisor->ledger->course.interrupted_by)
        course_refuse(&supervisor->ledger->course, cause);
    supervisor->outcome->cleanup_proven = true;
    trace_event(&supervisor->tracer, "arm-refused");
    conclude(supervisor);
}

void supervisor_run(const Options *options) {
    Ledger *ledger = ledger_new();
    Supervisor supervisor = {
        .ledger = ledger,
        .blame = options->blame ? shared_memory(sizeof(BlameShared)) : NULL,
        .patience = {&supervisor.loop, &ledger->course},
        .tracer = {&supervisor.outputs.trace, "supervisor", &supervisor.patience},
        .resources = resources_new(&ledger->resources, -1, NULL),
        .signals = source_on_input(-1, on_signals, &supervisor),
        .channel = source_on_input(-1, on_channel, &supervisor),
        .hook = source_on_input(-1, on_hooked_call, &supervisor),
    };
    Error error = {""};

    /* The timeout starts anew at the release. Until then it only bounds the wait for a stalled
     * output. */
    course_start_timeout(&ledger->course, options->timeout);
    int r = plan_begin(&supervisor.plan, options, &error);
    supervisor.outcome = outcome_new(&supervisor.plan.patterns);
    outcome_begin(supervisor.outcome, &supervisor.plan);
    loop_add(&supervisor.loop, &supervisor.signals);
    if (r == 0)
        r = prepare(&supervisor, &error);
    if (options->verbose)
        describe_settings(&supervisor);
    if (r == 0)
        r = start_authority(&supervisor, &error);
    if (r == 0)
        supervise(&supervisor);
    else
        refuse(&supervisor, &error);
    exit_with_verdict(&supervisor);
}
