#include "src/run/teardown.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/statvfs.h>

#include "base/channel.h"
#include "base/path.h"
#include "base/walk.h"
#include "src/report/verdict.h"
#include "src/run/containment.h"
#include "src/run/display.h"
#include "src/run/drain.h"
#include "src/run/sentinel.h"
#include "src/run/watch.h"
#include "src/scratch/keep.h"

/* Returns whether the step succeeded. */
static bool note(Run *run, int result, const Error *problem) {
    if (result < 0)
        outcome_add_problem(run->outcome, problem);
    return result >= 0;
}

static Usec to_usec(struct timeval time) {
    return time.tv_sec * SECOND + time.tv_usec;
}

static void measure_usage(Run *run) {
    CgroupUsage *usage = &run->outcome->usage;
    struct rusage reaped;

    *usage = cgroup_read_usage(run->cgroup, options_show_usage(run->options));
    /* Every process of the run was reaped here or beneath. */
    if (usage->cpu_usec < 0 && run->is_reaper && getrusage(RUSAGE_CHILDREN, &reaped) == 0)
        usage->cpu_usec = to_usec(reaped.ru_utime) + to_usec(reaped.ru_stime);
}

static void measure_space(Run *run) {
    for (Area area = AREA_TMPDIR; area <= AREA_SHM; area++) {
        struct statvfs status;
        if (fstatvfs(area == AREA_TMPDIR ? run_scratch(run) : run->areas[area], &status) < 0)
            continue;
        bool no_bytes = status.f_blocks > 0 && status.f_bavail == 0;
        if (no_bytes || (status.f_files > 0 && status.f_favail == 0)) {
            run->outcome->space = no_bytes ? SPACE_NO_BYTES : SPACE_NO_INODES;
            run->outcome->full_area = area;
            return;
        }
    }
}

static void scan(Run *run, FileIds *held) {
    Scan scan = {.own = &run->plan.own,
                 .patterns = &run->patterns,
                 .matches = run->outcome->matches,
                 .started = run->outcome->started,
                 .held = held};
    Error error;

    for (Area area = 0; area < AREA_COUNT; area++) {
        scan.fds[area] = run->areas[area];
        scan.paths[area] = run->plan.area_paths[area];
    }
    scan.fds[AREA_TMPDIR] = run_scratch(run);
    scan.fds[AREA_BENEATH_MOUNT] = run->outcome->scratch == SCRATCH_TMPFS ? run->root.tmp : -1;
    scan.fds[AREA_ROOT] = run->root.dir;
    scan.paths[AREA_ROOT] = run->root.path;
    note(run, scan_for_leaks(&scan, &run->outcome->files, &error), &error);
}

static void keep_if_failed(Run *run) {
    Outcome *outcome = run->outcome;

    if (verdict_reach(run->options, outcome).exit_code == 0 && outcome->files.count == 0 &&
        outcome->leftovers.count == 0)
        return;
    AUTO_FREE char *name =
        keep_scratch(run_scratch(run), run->keep, outcome->id, &outcome->keep_failure);
    if (name) {
        AUTO_FREE char *path = path_join(run->options->keep, name);
        format_into(outcome->kept, sizeof outcome->kept, "%s", path);
    }
}

static void inspect(Run *run, FileIds *held) {
    if (run->plan.display)
        display_read_log(run);
    if (!run->outcome->gate_opened)
        return;
    measure_usage(run);
    if (!outcome_payload_ran(run->outcome))
        return;
    if (verdict_of_payload(run->options, run->outcome).exit_code != 0)
        measure_space(run);
    if (run->options->leak_gate != GATE_OFF)
        scan(run, held);
}

/* The verdict needs to know whether the text came in the last bytes. */
static void finish_output(Run *run) {
    int ended = run->sentinel ? sentinel_finish(run->sentinel) : -1;
    if (ended < 0)
        return;
    watch_until_ready(run, ended, POLLIN);
    run->outcome->sentinel_seen |= sentinel_take_event(run->sentinel);
}

/* Freeing a removed directory may wait for the disk, and falls to whoever closes it last. That is
 * then the supervisor, while the teardown goes on. */
static void let_go_of_tmp(Run *run) {
    if (run->root.tmp < 0)
        return;
    release_fd(&run->root.tmp);
    channel_send(run->peer, MESSAGE_TMP_DONE, 0);
}

static void remove_all(Run *run, bool root_is_ours) {
    Error error;

    if (root_is_ours)
        root_begin_removal(&run->root);
    let_go_of_tmp(run);
    /* The root goes last: its marker is all that gc has to go by. */
    bool removed = note(run, containment_remove(run, &error), &error) && root_is_ours &&
                   note(run, root_remove(&run->root, &error), &error);
    run->outcome->cleanup_proven &= removed;
}

void teardown(Run *run) {
    Ledger *ledger = run->ledger;
    Outcome *outcome = run->outcome;
    FileIds held = {0};
    Error error;

    if (ledger->torn_down)
        return;
    run_trace(run, "reap-begin");
    if (run->cgroup < 0 && ledger->cgroup[0])
        run->cgroup = dir_open_at(AT_FDCWD, ledger->cgroup);
    /* The payload owns its cgroup's directory, and may have closed it. */
    walk_open_up(run->cgroup);
    bool dead = outcome->cleanup_proven = drain(run, &held);

    root_reopen(&run->root);
    const char *token = outcome->armed ? outcome->token : NULL;
    /* An empty mount point has nothing to be inspected for, so it can go first. */
    if (dead && outcome->scratch == SCRATCH_TMPFS && root_remove_empty_tmp(&run->root, token))
        let_go_of_tmp(run);
    if (!ledger->inspected)
        inspect(run, &held);
    free(held.items);
    bool root_is_ours = note(run, root_check_identity(&run->root, token, &error), &error);
    if (root_is_ours)
        note(run, root_check_tmp(&run->root, &error), &error);
    if (run->keep >= 0 && !ledger->inspected && outcome_payload_ran(outcome)) {
        finish_output(run);
        keep_if_failed(run);
    }
    ledger->inspected = true;

    if (dead)
        remove_all(run, root_is_ours);
    ledger->torn_down = true;
    release_fd(&run->root.dir);
    channel_send(run->peer, MESSAGE_ROOT_DONE, 0);
    run_close_areas(run);
    run_trace(run, "reap-end root-absent=%s", root_is_absent(&run->root) ? "yes" : "no");
    finish_output(run);
}
