#include "src/teardown/members.h"

#include "base/descendants.h"
#include "cgroup/cgroup.h"
#include "src/teardown/census.h"
#include "src/teardown/notes.h"

#define CENSUS_ATTEMPTS 50
#define KILL_PATIENCE (5 * SECOND)
/* A child that escapes cgroup.kill causes no event for gc, which is not its reaper. */
#define KILL_REPEAT (100 * MSEC)

void members_open(Members *members) {
    members->events = cgroup_open_events(members->cgroup);
}

void members_close(Members *members) {
    release_fd(&members->events);
    process_list_free(&members->living);
    process_list_free(&members->signalled);
}

static bool is_populated(const Members *members) {
    return members->events >= 0 && cgroup_is_populated(members->events);
}

bool members_are_gone(const Members *members) {
    /* Reading the cgroup's state rearms its event, so it must not be skipped. */
    bool populated = is_populated(members);
    return !(members->reaper && ledger_reap(members->reaper)) && !populated;
}

bool members_await(const Members *members, Usec deadline) {
    return loop_wait_also(members->loop, deadline, &(struct pollfd){members->events, POLLPRI});
}

void members_take_census(Members *members) {
    ProcessList *living = &members->living;
    pid_t init = members->has_init ? census_number_of(members->reaper->launcher) : -1;

    living->count = 0;
    if (members->reaper)
        (void)descendants_list(living);
    if (members->cgroup >= 0)
        (void)cgroup_list_processes(members->cgroup, living);
    census_tidy(living, init);
}

void members_take_first_census(Members *members) {
    members->living.count = 0;
    for (int i = 0; i < CENSUS_ATTEMPTS && members->living.count == 0 && !members_are_gone(members);
         i++)
        members_take_census(members);
}

void members_ask_to_end(Members *members, const Process *process, int signal) {
    AUTO_CLOSE int handle = process_open(process);

    (void)process_signal_pidfd(handle, signal);
    (void)process_signal_pidfd(handle, SIGCONT);
    census_insert(&members->signalled, process);
}

void members_thaw(const Members *members) {
    if (members->cgroup >= 0)
        (void)cgroup_thaw(members->cgroup);
}

void members_find_new_orphans(Members *members, ProcessList *orphans) {
    members_take_census(members);
    for (size_t i = 0; i < members->living.count; i++) {
        const Process *process = &members->living.items[i];
        if (!census_contains(&members->signalled, process->pid) &&
            !census_parent(&members->living, process))
            process_list_add(orphans, process);
    }
}

static void send_kill(Members *members, bool first) {
    bool populated = is_populated(members);

    if (populated)
        cgroup_kill(members->cgroup);
    if (populated && !first)
        return;
    if (members->reaper)
        descendants_kill_children();
    if (!first)
        members_take_census(members);
    for (size_t i = 0; i < members->living.count; i++)
        (void)process_signal(&members->living.items[i], SIGKILL);
}

static void name_survivors(Members *members, Error *problem) {
    AUTO_TEXT Text names = {0};

    members_take_census(members);
    note_names(&members->living, &names);
    error_set(problem,
              "cleanup is unproven: processes outlived KILL by 5 s%s; they are blocked in the "
              "kernel or another user's, so end them and run `nsrun gc`",
              text_string(&names));
}

bool members_kill(Members *members, Error *problem) {
    Usec deadline = deadline_in(KILL_PATIENCE);

    for (bool first = true; !members_are_gone(members); first = false) {
        if (clock_now() >= deadline) {
            name_survivors(members, problem);
            return false;
        }
        send_kill(members, first);
        members_await(members, deadline_in(KILL_REPEAT));
    }
    return true;
}
