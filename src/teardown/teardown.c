#include "src/teardown/teardown.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/walk.h"
#include "src/containment/containment.h"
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
    if (run && run->after_removal)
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

void teardown(Resources *resources, Usec drain, const LiveRun *run, Loop *loop, Outcome *outcome) {
    FileIds held = {0};

    if (run && run->ledger->done.torn_down)
        return;
    if (run)
        trace_event(run->tracer, "reap-begin");
    reopen_cgroup(resources);
    bool all_dead = drain_processes(resources->cgroup, drain, run, loop, outcome, &held);
    if (run && run->after_drain)
        run->after_drain(run->context);

    bool root_is_ours = check_root(&resources->root, outcome);
    if (all_dead && root_is_ours) {
        remove_mount_point(resources, run);
        resources_reclaim_files(resources);
    }
    if (root_is_ours)
        resources_follow_home(resources);
    /* For now, so that --keep knows whether the run has failed. */
    outcome->cleanup_proven = all_dead;
    if (run && !run->ledger->done.inspected) {
        inspect(resources, run, &held, outcome);
        run->ledger->done.inspected = true;
    }
    free(held.items);

    outcome->cleanup_proven = all_dead && remove_all(resources, root_is_ours, outcome);
    if (run)
        run->ledger->done.torn_down = true;
    resources_close(resources);
    tell_of_removal(run);
    if (run)
        trace_event(run->tracer, "reap-end root-absent=%s",
                    root_is_absent(&resources->root) ? "yes" : "no");
}
