#include "base/reap.h"

#include <stdbool.h>
#include <sys/wait.h>
#include <time.h>

#include "base/error.h"

/* RLIMIT_CPU goes by sampled ticks. Under load they are far from the exact time that cgroups and
 * rusage give, and libc has no name for their clock: CPUCLOCK_PROF in the kernel. */
static Usec sampled_cpu(pid_t pid) {
    struct timespec time;
    if (clock_gettime((clockid_t)(~(unsigned)pid << 3), &time) < 0)
        return 0;
    return time.tv_sec * SECOND + time.tv_nsec / 1000;
}

pid_t reap_child(int flags, Death *death) {
    for (;;) {
        siginfo_t child = {0};
        int status;

        /* The clock goes with the zombie, so it is only looked at first. */
        if (waitid(P_ALL, 0, &child, flags | WEXITED | WNOWAIT | __WALL) < 0)
            return negative_errno();
        if (child.si_pid == 0)
            return 0;
        bool killed = child.si_code == CLD_KILLED && child.si_status == SIGKILL;
        death->cpu = killed ? sampled_cpu(child.si_pid) : 0;
        /* A child that asked to be traced has its stops reported too. */
        if (waitpid(child.si_pid, &status, WNOHANG | __WALL) <= 0 || WIFSTOPPED(status))
            continue;
        death->code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
        death->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
        return child.si_pid;
    }
}
