#include "src/run/init.h"

#include <sys/prctl.h>
#include <unistd.h>

#include "base/channel.h"

static _Noreturn void reap_until_alone(Run *run, pid_t payload) {
    Death death;

    /* The root carries the run's lock. Held here, the pipes of --until would never close, nor would
     * the connection to systemd. */
    fd_close_all_but((int[]){run->launcher, run->root.dir}, 2);
    for (pid_t pid; (pid = reap_child(0, &death)) > 0;) {
        if (pid == payload)
            outcome_end_payload(run->outcome, death);
        if (run->outcome->payload_ended)
            channel_send(run->launcher, MESSAGE_NEWS, 0);
    }
    _exit(0);
}

int init_fork_payload(Run *run, Error *error) {
    /* Set this late, because a change of credentials clears it. If the authority is dead already,
     * the gate never opens. */
    if (prctl(PR_SET_PDEATHSIG, (long)SIGKILL) < 0)
        return FAIL(error, errno, "cannot tie pid 1 to the authority: %m; drop --private pid");
    pid_t payload = fork();
    if (payload < 0)
        return error_from_fork(error);
    if (payload > 0)
        reap_until_alone(run, payload);
    return 0;
}
