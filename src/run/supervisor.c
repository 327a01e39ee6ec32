#include "src/run/supervisor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/escape.h"
#include "base/random.h"
#include "src/report/verdict.h"
#include "src/run/authority.h"
#include "src/run/containment.h"
#include "src/run/front.h"
#include "src/run/handshake.h"
#include "src/run/publish.h"
#include "src/run/teardown.h"

/* The authority keeps the arm timeout itself, and says why. This is for one that is stuck. */
#define ARM_BACKSTOP SECOND

/* What a plain run holds, and what the removal of a deep tree takes on top of that. */
#define DESCRIPTORS_NEEDED 24

typedef struct {
    Run *run;
    Text description;
    int ending_signal; /* the first that came here */
    bool interrupt_key;
    bool authority_ended;
} Supervisor;

static int choose_names(Run *run, Error *error) {
    Outcome *outcome = run->outcome;
    AUTO_FREE char *base = NULL;

    run->root.base = root_open_base(run->options->base, &base, error);
    if (run->root.base < 0)
        return run->root.base;
    run->root.path = string_format("%s%s" ROOT_PREFIX "%s", base, base[1] ? "/" : "", outcome->id);
    return plan_make(&run->plan, run->options, run->root.path, error);
}

static int start_authority(Run *run, Error *error) {
    int ends[2];

    run->ledger->supervisor = getpid();
    if (prctl(PR_SET_CHILD_SUBREAPER, 1L) < 0)
        return FAIL(error, errno, "cannot become a subreaper: %m; let prctl through seccomp");
    if (channel_open(ends) < 0)
        return FAIL(error, errno, "cannot make a socket pair: %m; raise `ulimit -n`");
    pid_t pid = fork();
    if (pid < 0)
        return error_from_fork(error);
    run->is_reaper = true;
    run->peer = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid == 0)
        authority_run(run);
    run->ledger->authority = pid;
    return 0;
}

static void pass_signal(Supervisor *supervisor, int signal, SignalKind kind) {
    Run *run = supervisor->run;

    if (kind == SIGNAL_ENDING) {
        if (!supervisor->ending_signal)
            supervisor->ending_signal = signal;
        if (supervisor->authority_ended)
            return;
        /* A storm of other signals can fill the channel. */
        if (channel_send(run->peer, MESSAGE_ENDING_SIGNAL, signal) < 0)
            kill(run->ledger->authority, signal);
        kill(run->ledger->authority, SIGCONT);
    } else if (kind == SIGNAL_KEY) {
        supervisor->interrupt_key |= signal == SIGINT;
        channel_send(run->peer, MESSAGE_KEY, signal);
    } else if (kind == SIGNAL_PASSED_ON) {
        channel_send(run->peer, MESSAGE_PASSED_SIGNAL, signal);
    }
}

static void take_signals(Supervisor *supervisor) {
    Run *run = supervisor->run;
    SignalKind kind;

    for (int signal; (signal = signal_take(run->signals, &kind));)
        if (kind != SIGNAL_CHILD)
            pass_signal(supervisor, signal, kind);
        else if (!supervisor->authority_ended)
            supervisor->authority_ended = waitpid(run->ledger->authority, NULL, WNOHANG) != 0;
}

static void answer(Run *run, int result, const Error *error, const char *event, MessageKind kind) {
    if (result < 0)
        outcome_refuse(run->outcome, error);
    else
        run_trace(run, "%s", event);
    channel_send(run->peer, (int)kind, 0);
}

static void take_message(Supervisor *supervisor) {
    Run *run = supervisor->run;
    Message message;
    Error error;

    int r = channel_receive(run->peer, &message);
    if (r == 0) {
        release_fd(&run->peer);
    } else if (r == -EMFILE) {
        r = FAIL(&error, r, "cannot receive the run's descriptors: %m; raise `ulimit -n`");
        answer(run, r, &error, NULL, MESSAGE_ARMED);
    } else if (r > 0 && message.kind == MESSAGE_PREPARED) {
        for (Area area = 0; area < AREA_ROOT; area++)
            run->areas[area] = message.fds[area];
        run->root.dir = message.fds[AREA_ROOT];
        run->root.tmp = message.fds[AREA_BENEATH_MOUNT];
        r = handshake_arm(run, &supervisor->description, &error);
        answer(run, r, &error, "arm-written", MESSAGE_ARMED);
    } else if (r > 0 && message.kind == MESSAGE_TMP_DONE) {
        release_fd(&run->root.tmp);
    } else if (r > 0 && message.kind == MESSAGE_ROOT_DONE) {
        release_fd(&run->root.dir);
        run_close_areas(run);
    } else if (r > 0 && message.kind == MESSAGE_ACKNOWLEDGED) {
        r = handshake_check_acknowledgement(run, &supervisor->description, &error);
        answer(run, r, &error, "arm-acked", MESSAGE_OPEN);
        fd_drop_inherited(&run->inherited);
    }
}

/* The signal is left pending and only unblocked, so a CONT in between cancels it as it should. */
static void suspend(Run *run) {
    channel_send(run->peer, MESSAGE_SUSPENDED, 0);
    sigprocmask(SIG_UNBLOCK, &run->caller.suspending, NULL);
    sigprocmask(SIG_BLOCK, &run->caller.suspending, NULL);
    channel_send(run->peer, MESSAGE_RESUMED, 0);
}

static void give_up_on_authority(Run *run) {
    Error cause;
    error_set(&cause, "the authority did not acknowledge the run in time; raise --arm-timeout-ms");
    outcome_refuse(run->outcome, &cause);
    kill(run->ledger->authority, SIGKILL);
}

static void follow_authority(Supervisor *supervisor) {
    Run *run = supervisor->run;
    AUTO_CLOSE int suspensions =
        run->caller.has_terminal ? signalfd(-1, &run->caller.suspending, SFD_CLOEXEC) : -1;
    Usec deadline = run->ledger->began + run->options->arm_timeout + ARM_BACKSTOP;

    while (!supervisor->authority_ended) {
        struct pollfd fds[] = {{run->signals, POLLIN}, {run->peer, POLLIN}, {suspensions, POLLIN}};
        if (run->outcome->acknowledged)
            deadline = NEVER;
        if (poll_until(fds, COUNT_OF(fds), deadline) == 0) {
            if (!run->outcome->acknowledged && !run->ledger->torn_down)
                give_up_on_authority(run);
            deadline = NEVER;
        }
        if (fds[0].revents)
            take_signals(supervisor);
        if (fds[1].revents && !supervisor->authority_ended)
            take_message(supervisor);
        if (fds[2].revents)
            suspend(run);
    }
    release_fd(&run->peer);
}

/* These may have come too late for the authority. */
static void adopt_signals(Supervisor *supervisor) {
    Outcome *outcome = supervisor->run->outcome;

    take_signals(supervisor);
    outcome->interrupt_key |= supervisor->interrupt_key;
    if (supervisor->ending_signal && !outcome->interrupted_by) {
        supervisor->run->ledger->interrupted_at = clock_now();
        outcome->interrupted_by = supervisor->ending_signal;
    }
}

static void take_over(Run *run) {
    Error cause;

    if (!run->ledger->concluded && run->outcome->gate_opened) {
        run->outcome->authority_died = true;
    } else if (!run->ledger->concluded && !run->outcome->interrupted_by) {
        error_set(&cause, "the authority died while the run was being armed; try again");
        outcome_refuse(run->outcome, &cause);
        run_trace(run, "arm-refused");
    }
    teardown(run);
    publish(run);
}

static void supervise(Run *run) {
    Supervisor supervisor = {.run = run};
    Error error;

    follow_authority(&supervisor);
    adopt_signals(&supervisor);
    if (!run->ledger->printed)
        take_over(run);
    /* Survivors keep their cgroup, and so the scope. */
    if (!run->ledger->cgroup[0] && containment_await_scope(run, &error) < 0) {
        outcome_add_problem(run->outcome, &error);
        say("%s", error.text);
    }
    adopt_signals(&supervisor);
    text_free(&supervisor.description);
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

static int prepare(Run *run, Error *error) {
    Outcome *outcome = run->outcome;

    run->signals = signalfd(-1, &run->caller.watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (run->signals < 0)
        return FAIL(error, errno, "cannot watch signals: %m; raise `ulimit -n`");
    if (random_string(outcome->id, sizeof outcome->id, ALPHANUMERIC) < 0 ||
        random_string(outcome->token, sizeof outcome->token, HEX_DIGITS) < 0)
        return FAIL(error, errno, "cannot get random bytes: %m; let getrandom through seccomp");
    int r = front_split_if_needed(run, error);
    if (r == 0)
        r = publish_open(run, error);
    if (r == 0)
        r = check_spare_descriptors(run->signals, error);
    /* From here on every mode is given in full. */
    umask(0);
    run_trace(run, "arm-begin suite=%s", run->options->suite);

    if (run->options->nested && !run->options->allow_nested) {
        outcome->refusal = REFUSAL_NESTING;
        return -EEXIST;
    }
    return r < 0 ? r : choose_names(run, error);
}

static void describe_settings(Run *run) {
    AUTO_TEXT Text text = {0};
    options_describe(run->options, &text);
    publish_text(run, &text);
}

int supervisor_run(const Options *options) {
    Run run;
    Error error = {""};

    run_init(&run, options, "supervisor");
    caller_capture(&run.caller);
    run.inherited = fd_list_open();
    int r = prepare(&run, &error);
    if (options->verbose)
        describe_settings(&run);
    if (r == 0)
        r = start_authority(&run, &error);
    if (r == 0) {
        supervise(&run);
    } else {
        outcome_refuse(run.outcome, &error);
        run.outcome->cleanup_proven = true;
        run_trace(&run, "arm-refused");
        publish(&run);
    }

    Verdict verdict = verdict_reach(options, run.outcome);
    if (verdict.die_by)
        signal_die_by(verdict.die_by);
#ifndef __SANITIZE_ADDRESS__
    /* Tidying up takes 2% of a short run, and only the leak checker would notice it. */
    _exit(verdict.exit_code);
#endif
    run_free(&run);
    return verdict.exit_code;
}
