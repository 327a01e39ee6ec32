/*
 * tally
 *
 * A payload that survives every signal that nsrun relays, and adds the number of each to the file
 * `signals`. It writes its pid to `ready`, and passes at a line on stdin or at its end.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "helper.h"

static int watch_signals(void) {
    static const int tallied[] = {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGWINCH};
    sigset_t set;

    sigemptyset(&set);
    for (size_t i = 0; i < COUNT(tallied); i++)
        sigaddset(&set, tallied[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_NONBLOCK);
}

int main(void) {
    struct pollfd fds[] = {{STDIN_FILENO, POLLIN}, {watch_signals(), POLLIN}};
    int log = open("signals", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    int ready = open("ready", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    char line[64];

    alarm(LIFETIME_SECONDS);
    require(fds[1].fd >= 0 && log >= 0 && dprintf(ready, "%d\n", getpid()) > 0, "setting up");
    while (!fds[0].revents) {
        poll(fds, COUNT(fds), -1);
        for (struct signalfd_siginfo info; read(fds[1].fd, &info, sizeof info) > 0;)
            dprintf(log, "%u\n", info.ssi_signo);
    }
    _exit(read(STDIN_FILENO, line, sizeof line) < 0);
}
