#include "src/run/group.h"

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"

/* A group outside this PID namespace cannot be named, so there would be no way back to it. */
static bool must_stay(const Run *run) {
    return run->caller.has_terminal && run->caller.group <= 0;
}

static int explain_refusal(Error *error) {
    return FAIL(error, errno, "cannot start a process group: %m; let setpgid through seccomp");
}

int group_leave_caller(const Run *run, Error *error) {
    return !must_stay(run) && setpgid(0, 0) < 0 ? explain_refusal(error) : 0;
}

static int exit_at_once(void *unused) {
    (void)unused;
    return 0;
}

/* A group's leader cannot call setsid. The authority must, and in a payload `setsid CMD` would
 * fork, and turn a failure into a pass. So a child lends its pid to a group that neither leads. */
static pid_t join_new_group(Error *error) {
    static _Alignas(16) char stack[32768];
    pid_t founder =
        clone(exit_at_once, stack + sizeof stack, CLONE_VM | CLONE_FILES | SIGCHLD, NULL);
    if (founder < 0)
        return error_from_fork(error);
    if (setpgid(founder, founder) < 0 || setpgid(0, founder) < 0)
        return explain_refusal(error);
    return founder;
}

int group_place_launcher(Run *run, Error *error) {
    pid_t founder = getpgrp() == getpid() ? join_new_group(error) : 0;
    if (founder < 0)
        return founder;

    /* At a terminal the payload belongs in the caller's group, for keys, job control and pipelines.
     * From a PID namespace the launcher could not name either group. */
    if (!run->caller.has_terminal)
        run->payload_group = getpgrp();
    if (!must_stay(run))
        setpgid(run->ledger->launcher,
                run->caller.has_terminal ? run->caller.group : run->payload_group);
    /* Or it would count against a limit on tasks, and as a stranger in a delegated cgroup. */
    if (founder > 0)
        waitpid(founder, NULL, 0);
    if (plan_has_init(&run->plan))
        channel_send(run->launcher, MESSAGE_PLACED, 0);
    return 0;
}

int group_part_from_payload(Error *error) {
    if (setsid() < 0)
        return FAIL(error, errno, "cannot start a session: %m; let setsid through seccomp");
    return 0;
}
