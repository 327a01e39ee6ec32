#include "src/authority/relay.h"

#include <unistd.h>

#include "base/process.h"
#include "cgroup/cgroup.h"

/* A signal to a process group or a unit reaches several of nsrun's processes. */
#define SAME_SIGNAL_WINDOW (50 * MSEC)

#define KEY_PATIENCE (100 * MSEC)

/* How long the supervisor may take to get a CPU and pass a key on. */
#define SUPERVISOR_PATIENCE SECOND
#define SUPERVISOR_LOOK_INTERVAL (MSEC / 4)

static bool is_repeat(Relay *relay, int signal) {
    Usec now = clock_now();
    if (signal == relay->last_signal && now - relay->last_signal_at < SAME_SIGNAL_WINDOW)
        return true;
    relay->last_signal = signal;
    relay->last_signal_at = now;
    return false;
}

/* Returns whether the payload's whole group got it. */
static bool send_to_payload(const Attempt *attempt, int signal, bool with_its_group) {
    Ledger *ledger = attempt->ledger;

    if (!ledger->course.released || ledger->course.payload_ended)
        return false;
    ledger->course.signals_sent |= signal_bit(signal);
    /* The group's number is certain to be ours only while the payload is in it. */
    if (with_its_group && attempt->group && getpgid(ledger->payload) == attempt->group)
        return kill(-attempt->group, signal) == 0;
    (void)process_signal_pidfd(attempt->payload, signal);
    return false;
}

/* Whether the suite is read before it gets that signal. After a Ctrl-C, an INT comes from a wrapper
 * such as npm that passes the key on, and the person who typed it wants no report. */
static bool is_cancel(const Course *course, int signal) {
    bool asks_to_end = signal == SIGTERM || (signal == SIGINT && !course->interrupt_key);
    return asks_to_end && course->released && !course->payload_ended &&
           !course_is_cut_short(course);
}

void relay_ending_signal(Relay *relay, int signal) {
    const Attempt *attempt = relay->attempt;
    Ledger *ledger = attempt->ledger;
    Process payload;

    /* The interruption is entered before the reading: a supervisor that looked meanwhile and found
     * none would stop watching for a stall. The drain's budget starts only after the reading. */
    bool reads_first = is_cancel(&ledger->course, signal);
    course_interrupt(&ledger->course, signal);
    if (reads_first) {
        relay->before_cancel(relay->context);
        ledger->course.interrupted_at = clock_now();
    }
    if (is_repeat(relay, signal))
        return;
    if (send_to_payload(attempt, signal, true) &&
        process_read_local(ledger->payload, &payload) == 0)
        ledger->course.cancelled_group = payload.group;
    if (attempt->resources->cgroup >= 0)
        (void)cgroup_thaw(attempt->resources->cgroup);
}

void relay_key(Relay *relay, int signal) {
    Course *course = &relay->attempt->ledger->course;

    /* Before the release there is no payload that could take the key. */
    if (!course->released)
        relay_ending_signal(relay, signal);
    else if (signal == SIGINT)
        course->interrupt_key = true;
}

/* The supervisor gets Ctrl-C when the payload does, but may not have passed it on yet. Once it
 * sleeps with no such signal pending, it has sent all that it had to. */
static bool supervisor_may_have_key(const Ledger *ledger) {
    Process supervisor;

    return process_read_local(ledger->own.supervisor, &supervisor) == 0 &&
           (supervisor.state == 'R' ||
            (supervisor.state == 'S' && supervisor.pending & signal_bit(SIGINT)));
}

static bool awaits_key(const Course *course) {
    return !course->interrupt_key && !course_is_cut_short(course);
}

/* Even after a pass the key must be waited for. Coming later, it would pass for one that was typed
 * to hurry the drain, and cost the suite its output. */
void relay_judge_key(const Relay *relay, Loop *loop) {
    Ledger *ledger = relay->attempt->ledger;
    Course *course = &ledger->course;
    Usec deadline = deadline_in(SUPERVISOR_PATIENCE);

    while (awaits_key(course) && clock_now() < deadline && supervisor_may_have_key(ledger))
        loop_wait(loop, deadline_in(SUPERVISOR_LOOK_INTERVAL));
    loop_catch_up(loop);
    deadline = deadline_in(course->payload.signal == SIGINT ? KEY_PATIENCE : 0);
    while (awaits_key(course) && loop_wait(loop, deadline))
        continue;

    if (course->payload.code == 0 && course->payload.signal == 0)
        course->interrupt_key = false;
    course->cancelled_by_key = course->interrupt_key;
}

void relay_passed_signal(const Relay *relay, int signal) {
    send_to_payload(relay->attempt, signal, false);
}

/* USR1, USR2 and WINCH are passed on only from the supervisor. One that comes here was meant for
 * the payload's parent, or for a whole unit with the payload in it. */
static void on_signals(void *context) {
    Relay *relay = context;

    for (Signal signal; signal_take(relay->signals.fd, &signal);)
        if (signal.kind == SIGNAL_CHILD)
            ledger_reap(relay->attempt->ledger);
        else if (signal.kind == SIGNAL_ENDING)
            relay_ending_signal(relay, signal.number);
        else if (signal.kind == SIGNAL_KEY)
            relay_key(relay, signal.number);
}

void relay_start(Relay *relay, const Attempt *attempt, int signals, Loop *loop) {
    *relay = (Relay){attempt, source_on_input(signals, on_signals, relay)};
    loop_add(loop, &relay->signals);
}
