#include "src/run/watch.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/process.h"
#include "src/run/sentinel.h"

/* A signal to a process group or a unit reaches several of nsrun's processes. */
#define SAME_SIGNAL_WINDOW (50 * MSEC)
#define ABANDONED_PATIENCE SECOND

bool watch_has_heard(const Run *run, MessageKind kind) {
    return run->heard & 1U << kind;
}

bool watch_reap(Run *run) {
    for (Death death; run->is_reaper;) {
        pid_t pid = reap_child(WNOHANG, &death);
        if (pid <= 0)
            return pid == 0;
        if (pid == run->ledger->launcher) {
            outcome_end_payload(run->outcome, death);
            run->ledger->launcher = 0;
        }
    }
    return false;
}

static bool is_echo(Run *run, int signal) {
    Usec now = clock_now();
    if (signal == run->last_signal && now - run->last_signal_at < SAME_SIGNAL_WINDOW)
        return true;
    run->last_signal = signal;
    run->last_signal_at = now;
    return false;
}

static void relay(Run *run, int signal, bool to_group) {
    if (!run->outcome->gate_opened || run->outcome->payload_ended)
        return;

    /* The group's number is certain to be ours only while the payload is in it. */
    if (to_group && run->payload_group && getpgid(run->ledger->payload) == run->payload_group)
        kill(-run->payload_group, signal);
    else
        (void)process_signal_pidfd(run->payload_pidfd, signal);
}

static void interrupt(Run *run, int signal) {
    if (!run->outcome->interrupted_by) {
        run->ledger->interrupted_at = clock_now();
        run->outcome->interrupted_by = signal;
    }
    if (!is_echo(run, signal))
        relay(run, signal, true);
}

/* Before the gate opens there is no payload that could take the key. */
static void take_key(Run *run, int signal) {
    if (!run->outcome->gate_opened)
        interrupt(run, signal);
    else if (signal == SIGINT)
        run->outcome->interrupt_key = true;
}

/* USR1, USR2 and WINCH are passed on only from the supervisor. One that comes here was meant for
 * the payload's parent, or for a whole unit with the payload in it. */
static void take_signals(Run *run) {
    SignalKind kind;
    for (int signal; (signal = signal_take(run->signals, &kind));)
        if (kind == SIGNAL_CHILD)
            watch_reap(run);
        else if (kind == SIGNAL_ENDING)
            interrupt(run, signal);
        else if (kind == SIGNAL_KEY)
            take_key(run, signal);
}

static void take_message(Run *run, const Message *message) {
    run->heard |= 1U << message->kind;
    switch (message->kind) {
    case MESSAGE_DISPLAY:
        run->ledger->display = message->sender;
        run->display_pidfd = message->fds[0];
        break;
    case MESSAGE_READY:
        run->ledger->payload = message->sender;
        for (Area area = 0; area < AREA_COUNT; area++)
            run->areas[area] = message->fds[area];
        run->payload_pidfd = message->fds[AREA_COUNT];
        break;
    case MESSAGE_ENDING_SIGNAL:
        interrupt(run, message->value);
        break;
    case MESSAGE_PASSED_SIGNAL:
        relay(run, message->value, false);
        break;
    case MESSAGE_KEY:
        take_key(run, message->value);
        break;
    case MESSAGE_SUSPENDED:
        run->suspended_at = clock_now();
        break;
    case MESSAGE_RESUMED:
        run->time_suspended += clock_now() - run->suspended_at;
        run->suspended_at = 0;
        break;
    default:
        break;
    }
}

/* Closes the channel, and returns false, once its other end is gone. */
static bool take_messages(Run *run, int *channel) {
    Message message;
    int r;
    while ((r = channel_receive(*channel, &message)) > 0)
        take_message(run, &message);
    if (r != -EAGAIN)
        release_fd(channel);
    return r == -EAGAIN;
}

static void take_display_death(Run *run) {
    release_fd(&run->display_pidfd);
    run->ledger->display = 0;
    if (run->outcome->gate_opened && !run->outcome->payload_ended && !run->draining)
        run->outcome->display_died = true;
}

bool watch_once(Run *run, Usec deadline, struct pollfd *extra) {
    enum {
        SIGNALS,
        PEER,
        LAUNCHER,
        DISPLAY,
        SENTINEL,
        EXTRA
    };
    struct pollfd fds[] = {
        [SIGNALS] = {run->signals, POLLIN},
        [PEER] = {run->peer, POLLIN},
        [LAUNCHER] = {run->launcher, POLLIN},
        [DISPLAY] = {run->display_pidfd, POLLIN},
        [SENTINEL] = {run->sentinel ? sentinel_event(run->sentinel) : -1, POLLIN},
        [EXTRA] = extra ? *extra : (struct pollfd){-1},
    };

    int ready = poll_until(fds, COUNT_OF(fds), deadline);
    if (fds[LAUNCHER].revents)
        take_messages(run, &run->launcher);
    if (fds[PEER].revents && !take_messages(run, &run->peer))
        run->outcome->supervisor_died = true;
    if (fds[SIGNALS].revents)
        take_signals(run);
    if (fds[DISPLAY].revents)
        take_display_death(run);
    if (fds[SENTINEL].revents && sentinel_take_event(run->sentinel))
        run->outcome->sentinel_seen = true;
    if (extra)
        extra->revents = fds[EXTRA].revents;
    /* A stream of events must not put the deadline off. */
    return ready > 0 && (deadline == NEVER || clock_now() < deadline);
}

bool watch_until_ready(Run *run, int fd, short events) {
    struct pollfd wanted = {fd, events};
    Usec deadline = NEVER;

    do {
        if (deadline == NEVER && (run->outcome->interrupted_by || run->outcome->supervisor_died))
            deadline = deadline_in(ABANDONED_PATIENCE);
    } while (watch_once(run, deadline, &wanted) && !wanted.revents);
    return wanted.revents;
}
