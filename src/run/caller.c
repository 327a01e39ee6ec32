#include "src/run/caller.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/process_detail.h"
#include "base/retry.h"

static bool is_ignored(int signal) {
    struct sigaction action;
    return sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN;
}

static void add_unless_ignored(sigset_t *set, const int *signals, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!is_ignored(signals[i]))
            sigaddset(set, signals[i]);
}

void caller_capture(Caller *caller) {
    static const int watched[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH};
    static const int suspending[] = {SIGTSTP, SIGTTIN, SIGTTOU};
    sigset_t blocked;
    Process self;

    sigemptyset(&caller->watched);
    sigaddset(&caller->watched, SIGCHLD);
    add_unless_ignored(&caller->watched, watched, COUNT_OF(watched));

    /* A chroot or a sandbox may withhold /dev/tty from a process that has a terminal. */
    caller->has_terminal =
        process_read_stat(process_number_in_proc(getpid()), &self) == 0 && self.has_terminal;
    sigemptyset(&caller->suspending);
    if (caller->has_terminal)
        add_unless_ignored(&caller->suspending, suspending, COUNT_OF(suspending));

    sigorset(&blocked, &caller->watched, &caller->suspending);
    sigaddset(&blocked, SIGPIPE);
    sigaddset(&blocked, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &blocked, &caller->mask);

    /* If SIGCHLD stayed ignored, the kernel would throw every child's exit status away. */
    caller->ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
    caller->umask = umask(0);
    umask(caller->umask);
    caller->group = getpgrp();
    caller->descriptors = fd_list_open();
}

void caller_free(Caller *caller) {
    release_memory(&caller->descriptors.items);
}

int caller_watch_signals(const Caller *caller, Error *error) {
    int signals = signalfd(-1, &caller->watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return signals < 0 ? FAIL(error, errno, "cannot watch signals: %m; raise `ulimit -n`")
                       : signals;
}

void caller_allow_ending(const Caller *caller, bool allowed) {
    static const int ending[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT_OF(ending); i++)
        if (sigismember(&caller->watched, ending[i]))
            sigaddset(&set, ending[i]);
    sigprocmask(allowed ? SIG_UNBLOCK : SIG_BLOCK, &set, NULL);
}

void caller_restore(const Caller *caller) {
    sigset_t own_making;

    /* A failed write to the trace may have left one pending. */
    sigemptyset(&own_making);
    sigaddset(&own_making, SIGPIPE);
    sigaddset(&own_making, SIGXFSZ);
    while (sigtimedwait(&own_making, NULL, &(struct timespec){0}) > 0)
        continue;

    umask(caller->umask);
    if (caller->ignores_children)
        signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &caller->mask, NULL);
}

static SignalKind kind_of(int signal, bool from_kernel) {
    switch (signal) {
    case SIGCHLD:
        return SIGNAL_CHILD;
    case SIGINT:
    case SIGQUIT:
        return from_kernel ? SIGNAL_KEY : SIGNAL_ENDING;
    case SIGTERM:
    case SIGHUP: /* from the kernel too, but to the session's leader alone */
        return SIGNAL_ENDING;
    default:
        return from_kernel ? SIGNAL_RESIZE : SIGNAL_PASSED_ON;
    }
}

bool signal_take(int signals, Signal *signal) {
    struct signalfd_siginfo info;

    for (int failures = 0; read(signals, &info, sizeof info) < 0;) {
        if (errno == EAGAIN)
            return false;
        retry_or_exit(&failures, "read a signal");
    }
    bool forwarded = info.ssi_code == SI_QUEUE && (pid_t)info.ssi_pid == getppid();
    *signal = (Signal){
        (int)info.ssi_signo,
        kind_of((int)info.ssi_signo, info.ssi_code == SI_KERNEL),
        forwarded ? info.ssi_int : (pid_t)info.ssi_pid,
    };
    return true;
}

void signal_forward(pid_t receiver, const Signal *signal) {
    if (sigqueue(receiver, signal->number, (union sigval){.sival_int = signal->sender}) < 0)
        kill(receiver, signal->number);
}

void signal_die_by(int number) {
    sigset_t only;

    /* This limit has no effect where core dumps go to a pipe, so the process is also made not
     * dumpable. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_DUMPABLE, 0L);
    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    kill(getpid(), number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    _exit(EXIT_SIGNAL_BASE + number);
}
