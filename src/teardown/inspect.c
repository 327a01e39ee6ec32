/* This runs when the processes are dead and before anything is removed, so what it sees no
 * longer changes. With --blame, the leaks are collected in an errand, because finding origins
 * and looking outside the run can block. If that errand is given up or dies, this process
 * collects the kinds that are still missing, without origins. */
#include "src/teardown/inspect.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/path.h"
#include "src/leaks/keep.h"
#include "src/report/verdict.h"
#include "src/teardown/clues.h"
#include "src/teardown/notes.h"

static void read_display_log(int root, Outcome *outcome) {
    char *tail = outcome->display_log;
    const off_t most = sizeof outcome->display_log - 1;
    AUTO_CLOSE int log = openat(root, ROOT_XLOG, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    off_t size = lseek(log, 0, SEEK_END);
    ssize_t got = pread(log, tail, (size_t)most, size > most ? size - most : 0);
    tail[got > 0 ? got : 0] = '\0';
}

static Usec to_usec(struct timeval time) {
    return time.tv_sec * SECOND + time.tv_usec;
}

static CgroupUsage measure_usage(int cgroup, const Options *options) {
    CgroupUsage usage = cgroup_read_usage(cgroup, options_show_usage(options));
    struct rusage reaped;

    /* Every process of the run was reaped here or beneath. */
    if (usage.cpu_usec < 0 && getrusage(RUSAGE_CHILDREN, &reaped) == 0)
        usage.cpu_usec = to_usec(reaped.ru_utime) + to_usec(reaped.ru_stime);
    return usage;
}

static void note_kept(const char *directory, const char *name, char path[PATH_MAX]) {
    AUTO_FREE char *joined = path_join(directory, name);
    format_into(path, PATH_MAX, "%s", *name ? joined : "");
}

/* What the steps that may block for ever are given. Each runs in an errand. */
typedef struct {
    const Resources *resources;
    const LiveRun *run;
    Outcome *outcome;
} Inspection;

static int keep(void *context) {
    const Inspection *inspection = context;
    const Plan *plan = inspection->run->plan;
    const Places places = resources_places(inspection->resources);
    Outcome *outcome = inspection->outcome;
    PatternIndex patterns = {&plan->patterns};
    AUTO_FREE char *scratch = path_join(plan->root, ROOT_TMP);
    const KeepSource source = {&places, &plan->own, &patterns, plan->id, scratch, plan->home};
    AUTO_GIVE_BACK OwnRights rights = {0};

    AUTO_CLOSE int directory = destination_open(&inspection->run->outputs->keep);
    int r =
        directory < 0 ? directory : account_borrow(plan->account, &rights, &outcome->keep_failure);
    if (r < 0)
        return r;
    Kept kept = keep_places(&source, directory, &outcome->keep_failure);
    note_kept(plan->options->keep, kept.scratch, outcome->kept);
    note_kept(plan->options->keep, kept.private_areas, outcome->kept_private);
    pattern_index_free(&patterns);
    return 0;
}

/* What only --blame can find lies outside the run's places, so a copy of them would not show it. */
static bool has_leaks_to_keep(const Outcome *outcome) {
    for (KindId id = 0; id < KIND_COUNT; id++)
        if (!leak_kinds[id]->needs_blame && leaks_of(&outcome->leaks, id)->count > 0)
            return true;
    return false;
}

/* The copy is one of the run's reports, and like the others it goes by the outcome. */
static void keep_if_failed(Inspection *inspection) {
    const Options *options = inspection->run->plan->options;
    Outcome *outcome = inspection->outcome;

    if (verdict_reach(options, outcome).exit_code == 0 && !has_leaks_to_keep(outcome))
        return;
    outcome->keep_failure.text[0] = '\0';
    int r = patience_run(inspection->run->patience, WAIT_FOR_DISK, keep, inspection, -1);
    errno_select(r);
    if (r == -ETIMEDOUT)
        error_set(&outcome->keep_failure,
                  "the copy to %s stalled, and the run had to end; check that file system",
                  options->keep);
    else if (r < 0 && !outcome->keep_failure.text[0])
        error_set(&outcome->keep_failure,
                  "cannot use %s: %m; check the space and the permissions there", options->keep);
}

typedef struct {
    LeakSources sources;
    Outcome *outcome;
} Collection;

static int collect(void *context) {
    Collection *collection = context;
    Outcome *outcome = collection->outcome;
    PatternIndex patterns = {&collection->sources.plan->patterns, outcome->matches};
    LeakSources sources = collection->sources;

    sources.patterns = &patterns;
    leaks_collect(&outcome->leaks, &sources, outcome->store);
    pattern_index_free(&patterns);
    return 0;
}

static int collect_with_origins(void *context) {
    Collection *collection = context;
    Outcome *outcome = collection->outcome;

    note_whole_origins(collection->sources.blame, &outcome->tree, outcome->store);
    note_whole_origins(collection->sources.blame, &outcome->leftovers, outcome->store);
    return collect(collection);
}

/* Finding origins, and looking outside the run's places, may block for ever. */
static void collect_in_errand(Collection collection, const LiveRun *run) {
    Error why;

    blame_stop(run->blame);
    collection.sources.blame = run->blame;
    int r = patience_run(run->patience, WAIT_FOR_DISK, collect_with_origins, &collection, -1);
    if (r == 0)
        return;
    error_set(&why, r == -ETIMEDOUT ? "a file system that the suite wrote to has stalled; check it"
                                    : "the process that looked for leaks outside died; try again");
    blame_fall_short(&collection.outcome->blame, &why);
}

/* A scan that fails is a fault of the run's, even if its gate only reports. */
static void add_failed_scans(Outcome *outcome) {
    Error problem;

    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakSet *set = leaks_of(&outcome->leaks, id);
        if (set->extent != SEARCH_FAILED || leak_kinds[id]->needs_blame)
            continue;
        error_set(&problem, "%s", set->why);
        outcome_add_problem(outcome, &problem);
    }
}

static void find_leaks(const Inspection *inspection, const Places *places, const FileIds *held) {
    Outcome *outcome = inspection->outcome;
    Collection collection = {
        .sources =
            {
                .plan = inspection->run->plan,
                .landmarks = &outcome->landmarks,
                .leftovers = &outcome->leftovers,
                .places = places,
                .held = held,
                .sent_kill = outcome->sent_kill,
                .cgroup = inspection->resources->record->cgroup,
                .blame_status = &outcome->blame,
            },
        .outcome = outcome,
    };

    if (inspection->run->blame)
        collect_in_errand(collection, inspection->run);
    /* This gets all without --blame, and else whatever that errand did not finish. */
    collect(&collection);
    add_failed_scans(outcome);
}

void inspect(const Resources *resources, const LiveRun *run, const FileIds *held,
             Outcome *outcome) {
    const Options *options = run->plan->options;
    const Course *course = &run->ledger->course;
    const Places places = resources_places(resources);
    Inspection inspection = {resources, run, outcome};

    if (run->plan->display)
        read_display_log(resources->root.dir, outcome);
    if (course->released)
        outcome->usage = measure_usage(resources->cgroup, options);
    if (!course_payload_ran(course))
        return;
    outcome_update(outcome, run->ledger);
    const Verdict verdict = verdict_of_payload(options, outcome);
    if (verdict.exit_code != 0)
        find_clues(run, &places, outcome);
    note_whole_hang(run, outcome);
    find_leaks(&inspection, &places, held);
    /* Somebody who has interrupted the run is waiting for it to end, and needs no explanation. */
    if (verdict.exit_code != 0 && verdict.reason != REASON_INTERRUPTED)
        trace_clues(run, &places, outcome);
    if (options->keep)
        keep_if_failed(&inspection);
}
