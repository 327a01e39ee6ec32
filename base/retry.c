#include "base/retry.h"

#include <errno.h>
#include <sysexits.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"

#define RETRIES 5
#define PAUSE (2 * MSEC)

static struct {
    LastAct *call;
    void *context;
    pid_t owner;
} last;

void retry_set_last_act(LastAct *last_act, void *context) {
    last.call = last_act;
    last.context = context;
    last.owner = getpid();
}

void exit_for_failed_call(const char *what) {
    int cause = errno;

    say("cannot %s: %m; let the call through seccomp, or free some memory", what);
    if (last.call && last.owner == getpid())
        last.call(last.context, cause);
    _exit(EX_CONFIG);
}

void retry_or_exit(int *failures, const char *what) {
    if (++*failures > RETRIES)
        exit_for_failed_call(what);
    nanosleep(&(struct timespec){.tv_nsec = PAUSE * 1000}, NULL);
}
