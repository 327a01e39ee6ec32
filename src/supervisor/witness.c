#include "src/supervisor/witness.h"

#include <unistd.h>

#include "base/descendants.h"

static int stay_idle(void *unused) {
    sigset_t suspending;

    (void)unused;
    fd_close_all_but(NULL, 0);
    /* It is part of the caller's job, so Ctrl-Z stops it with the rest. */
    sigemptyset(&suspending);
    sigaddset(&suspending, SIGTSTP);
    sigaddset(&suspending, SIGTTIN);
    sigaddset(&suspending, SIGTTOU);
    sigprocmask(SIG_UNBLOCK, &suspending, NULL);
    /* No signal has a handler, so only KILL ends this. */
    pause();
    return 0;
}

void witness_start(Witness *witness, bool payload_has_own_pids) {
    witness->payload_has_own_pids = payload_has_own_pids;
    /* If no witness can be started, every signal counts as a cancel. */
    (void)errand_start(&witness->process, stay_idle, NULL, -1);
}

void witness_stop(Witness *witness) {
    errand_give_up(&witness->process);
}

/* Returns whether the witness has that signal pending. It never takes a signal, so this one
 * would stay pending for ever. The witness is therefore replaced by a new one, which has none. */
static bool take_pending(Witness *witness, int signal) {
    Process process;

    if (!witness->process.pid || process_read_local(witness->process.pid, &process) < 0 ||
        !(process.pending & signal_bit(signal)))
        return false;
    Errand old = witness->process;
    witness_start(witness, witness->payload_has_own_pids);
    errand_give_up(&old);
    return true;
}

static bool is_descendant(pid_t inner_pid) {
    ProcessList descendants = {0};
    bool found = false;

    (void)descendants_list(&descendants);
    for (size_t i = 0; i < descendants.count; i++)
        found |= descendants.items[i].inner_pid == inner_pid;
    process_list_free(&descendants);
    return found;
}

static bool is_from_suite(const Witness *witness, const Signal *signal) {
    if (signal->sender == 0)
        return false;
    if (is_descendant(signal->sender))
        return true;
    /* A sender that no longer exists was probably the suite, as when a script has `trap 'kill 0'
     * EXIT`. But HUP is also what the caller's shell sends to its jobs just before it exits. */
    bool lives = !witness->payload_has_own_pids && (kill(signal->sender, 0) == 0 || errno == EPERM);
    return !lives && signal->number != SIGHUP;
}

bool witness_saw_suite_send(Witness *witness, const Signal *signal) {
    const Signal *last = &witness->last_from_suite;
    bool to_group = take_pending(witness, signal->number);

    /* It came again from the front, or was sent again while the witness was being replaced. */
    if (signal->number == last->number && signal->sender == last->sender)
        return true;
    if (!to_group || !is_from_suite(witness, signal))
        return false;
    witness->last_from_suite = *signal;
    return true;
}
