#include "src/teardown/abandoned.h"

#include <signal.h>

#include "cgroup/cgroup.h"
#include "src/teardown/members.h"

#define LOOK_INTERVAL (100 * MSEC)

/* Returns how many of them were not dying already. */
static uint64_t ask_all_to_end(Members *members, const ProcessList *processes) {
    uint64_t count = 0;

    for (size_t i = 0; i < processes->count; i++) {
        members_ask_to_end(members, &processes->items[i], SIGTERM);
        count += !processes->items[i].dying;
    }
    return count;
}

static void await_end(Members *members, Usec deadline) {
    while (!members_are_gone(members) && clock_now() < deadline) {
        ProcessList orphans = {0};
        if (!members_await(members, deadline_first(deadline_in(LOOK_INTERVAL), deadline)))
            members_find_new_orphans(members, &orphans);
        ask_all_to_end(members, &orphans);
        process_list_free(&orphans);
    }
}

static bool end_all(Members *members, Usec budget, uint64_t *ended, Error *problem) {
    members_take_first_census(members);
    *ended = ask_all_to_end(members, &members->living);
    members_thaw(members);
    await_end(members, deadline_in(budget));
    members_take_census(members);
    return members_kill(members, problem);
}

bool drain_abandoned(int cgroup, Usec budget, uint64_t *ended, Error *problem) {
    Members members = {cgroup, .loop = &(Loop){0}};
    bool proven = true;

    *ended = 0;
    members_open(&members);
    if (cgroup >= 0 && members.events < 0 && !cgroup_has_vanished(members.events)) {
        errno_select(members.events);
        error_set(problem, "cleanup is unproven: cannot watch the run's cgroup: %m; try again");
        proven = false;
    } else if (!members_are_gone(&members)) {
        proven = end_all(&members, budget, ended, problem);
    }
    members_close(&members);
    return proven;
}
