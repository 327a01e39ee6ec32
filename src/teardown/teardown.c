#include "src/teardown/teardown.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/walk.h"
#include "src/containment/containment.h"
#include "src/teardown/abandoned.h"
#include "src/teardown/drain.h"
#include "src/teardown/inspect.h"

/* Returns whether the step succeeded. */
static bool note(Outcome *outcome, int result, const Error *problem) {
    if (result < 0)
        outcome_add_problem(outcome, problem);
    return result >= 0;
}

static void reopen_cgroup(Resources *resources) {
    if (resources->cgroup < 0 && resources->record->cgroup[0])
        resources->cgroup = dir_open_at(AT_FDCWD, resources->record->cgroup);
    /* The payload owns its cgroup's directory, and may have taken its permissions away. */
    walk_open_up(resources->cgroup);
}

/* Returns whether the root is still the run's, and so may be removed. */
static bool check_root(Root *root, Outcome *outcome) {
    Error error;

    root_reopen(root);
    if (!note(outcome, root_check_identity(root, &error), &error))
        return false;
    note(outcome, root_check_tmp(root, &error), &error);
    return true;
}

static void tell_of_removal(const LiveRun *run) {
    if (run->after_removal)
        run->after_removal(run->context);
}

/* Beneath a tmpfs, `tmp` is almost always empty, and then need not wait for the scan. */
static void remove_mount_point(Resources *resources, const LiveRun *run) {
    if (resources->record->scratch == SCRATCH_TMPFS && root_remove_empty_tmp(&resources->root))
        tell_of_removal(run);
}

/* The root goes last, because its marker is all that gc has to go by. */
static bool remove_all(Resources *resources, bool root_is_ours, Outcome *outcome) {
    Error error;

    if (root_is_ours)
        root_begin_removal(&resources->root);
    return note(outcome, containment_remove(resources, &error), &error) && root_is_ours &&
           note(outcome, root_remove(&resources->root, &error), &error);
}

/* The init has no stderr of its own, and leaves the cause in the ledger. */
static void check_init(const Ledger *ledger, Outcome *outcome) {
    Error problem;

    if (!ledger->launch.init_failure)
        return;
    errno_select(ledger->launch.init_failure);
    error_set(&problem, "the run's pid 1 cannot wait for its children: %m; try again");
    outcome_add_problem(outcome, &problem);
}

void teardown(Resources *resources, const LiveRun *run, Loop *loop, Outcome *outcome) {
    StepsDone *done = &run->ledger->done;
    FileIds held = {0};

    if (done->torn_down)
        return;
    trace_event(run->tracer, "reap-begin");
    reopen_cgroup(resources);
    bool all_dead = drain_processes(resources->cgroup, run, loop, outcome, &held);
    check_init(run->ledger, outcome);
    if (run->after_drain)
        run->after_drain(run->context);

    bool root_is_ours = check_root(&resources->root, outcome);
    if (all_dead && root_is_ours) {
        remove_mount_point(resources, run);
        resources_reclaim_files(resources);
    }
    if (root_is_ours)
        resources_follow_home(resources);
    /* --keep goes by the verdict, so that must not yet count the removal as having failed. */
    outcome->cleanup_proven = all_dead;
    if (!done->inspected)
        inspect(resources, run, &held, outcome);
    done->inspected = true;
    free(held.items);

    outcome->cleanup_proven = all_dead && remove_all(resources, root_is_ours, outcome);
    done->torn_down = true;
    resources_close(resources);
    tell_of_removal(run);
    trace_event(run->tracer, "reap-end root-absent=%s",
                root_is_absent(&resources->root) ? "yes" : "no");
}

uint64_t teardown_abandoned(Resources *resources, Usec drain, Outcome *outcome) {
    uint64_t ended;
    Error problem;

    reopen_cgroup(resources);
    bool all_dead = drain_abandoned(resources->cgroup, drain, &ended, &problem);
    if (!all_dead)
        outcome_add_problem(outcome, &problem);
    bool root_is_ours = check_root(&resources->root, outcome);
    if (all_dead && root_is_ours)
        resources_reclaim_files(resources);
    outcome->cleanup_proven = all_dead && remove_all(resources, root_is_ours, outcome);
    resources_close(resources);
    return ended;
}
