#include "src/run/ledger.h"

#include <sys/mman.h>
#include <sys/wait.h>

Ledger *ledger_new(void) {
    Ledger *ledger = shared_memory(sizeof *ledger);
    ledger->course.timeout_at = NEVER;
    return ledger;
}

void ledger_refuse(Ledger *ledger, const Error *cause) {
    const LaunchResult *launch = &ledger->launch;
    course_refuse(&ledger->course, launch->failure == LAUNCH_REFUSED ? &launch->error : cause);
}

static void end_payload(Course *course, const LaunchResult *launch, Death death) {
    if (course->payload_ended)
        return;
    if (launch->failure == LAUNCH_REFUSED)
        course_refuse(course, &launch->error);
    course->exec_failure = launch->exec_failure;
    course->command_exists = launch->command_exists;
    course->payload = death;
    course->payload_ended = true;
}

void ledger_ask_init(Ledger *ledger) {
    if (__atomic_load_n(&ledger->launch.payload_ended, __ATOMIC_ACQUIRE))
        end_payload(&ledger->course, &ledger->launch, ledger->launch.payload);
}

bool ledger_reap(Ledger *ledger) {
    Death death;
    pid_t pid;

    while ((pid = reap_child(WNOHANG, &death)) > 0) {
        if (pid != ledger->launcher)
            continue;
        ledger_ask_init(ledger);
        end_payload(&ledger->course, &ledger->launch, death);
        ledger->launcher = 0;
    }
    return pid == 0;
}
