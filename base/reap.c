#include "base/reap.h"

#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>

#include "base/error.h"
#include "base/process.h"
#include "base/retry.h"

/* RLIMIT_CPU goes by sampled ticks. Under load they are far from the exact time that cgroups and
 * rusage give, and libc has no name for their clock: CPUCLOCK_PROF in the kernel. */
static Usec sampled_cpu(pid_t pid) {
    struct timespec time;
    if (clock_gettime((clockid_t)(~(unsigned)pid << 3), &time) < 0)
        return 0;
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

/* False if there is no child. A failure must never pass for that, which is the proof that a run's
 * processes are dead. */
static bool look_at_children(int flags, siginfo_t *child) {
    *child = (siginfo_t){0};
    for (int failures = 0; waitid(P_ALL, 0, child, flags | WEXITED | WNOWAIT) < 0;) {
        if (errno == ECHILD)
            return false;
        retry_or_exit(&failures, "wait for children");
    }
    return true;
}

bool reap_if_ended(pid_t pid, int *status) {
    pid_t reaped;

    for (int failures = 0; (reaped = waitpid(pid, status, WNOHANG | __WALL)) < 0;)
        retry_or_exit(&failures, "wait for a child");
    /* A child that asked to be traced has its stops reported too. */
    return reaped > 0 && !WIFSTOPPED(*status);
}

static void read_zombie(const siginfo_t *child, Death *death) {
    bool killed = child->si_code == CLD_KILLED && child->si_status == SIGKILL;
    Process zombie = {0};

    death->cpu = killed ? sampled_cpu(child->si_pid) : 0;
    if (child->si_code == CLD_EXITED && child->si_status != 0)
        (void)process_read_local(child->si_pid, &zombie);
    memcpy(death->name, zombie.name, sizeof death->name);
}

pid_t reap_child(int flags, Death *death) {
    siginfo_t child, other;
    int status;

    /* Reaping a child takes away its CPU clock and its name. So the child is first only looked at,
     * which leaves it a zombie, and is reaped once those are read. */
    while (look_at_children(flags, &child)) {
        if (child.si_pid == 0)
            return 0;
        read_zombie(&child, death);
        if (!reap_if_ended(child.si_pid, &status))
            continue;
        death->code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        death->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        death->was_alone = !look_at_children(WNOHANG, &other);
        return child.si_pid;
    }
    return -ECHILD;
}
