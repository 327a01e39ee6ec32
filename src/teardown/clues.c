#include "src/teardown/clues.h"

#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/path.h"
#include "base/walk.h"
#include "ns/user.h"
#include "src/leaks/fillers.h"
#include "src/leaks/patterns.h"
#include "src/run/environment.h"
#include "src/toolchains/presets.h"

/* A program that is refused space often frees a little on its way out, such as a lock file. */
#define FEW_BLOCKS 16

/* A tiny tmpfs has only a few blocks even when it is empty, so most of them must be in use too. */
static bool lacks_space(const struct statvfs *status) {
    return status->f_blocks > 0 && status->f_bavail <= FEW_BLOCKS &&
           status->f_bavail <= status->f_blocks / 4;
}

static void measure_space(const Places *places, Outcome *outcome) {
    for (Area area = AREA_TMPDIR; area <= AREA_SHM; area++) {
        struct statvfs status;
        if (fstatvfs(places_fd(places, area), &status) < 0)
            continue;
        if (lacks_space(&status) || (status.f_files > 0 && status.f_favail == 0)) {
            outcome->space = lacks_space(&status) ? SPACE_NO_BYTES : SPACE_NO_INODES;
            outcome->full_area = area;
            return;
        }
    }
}

typedef struct {
    PatternIndex caches;
    Text path; /* of the entry at hand, beneath the scratch */
    bool found;
} EvidenceSearch;

static int look_for_evidence(const WalkEntry *entry, void *context) {
    EvidenceSearch *search = context;

    if (entry->step == WALK_LEAVE) {
        path_drop_last_name(&search->path);
        return 0;
    }
    text_format(&search->path, "%s%s", entry->depth > 0 ? "/" : "", entry->name);
    bool is_cache =
        search->path.length < PATH_MAX && patterns_would_cover(&search->caches, search->path.data);
    if (entry->step == WALK_ENTER && !is_cache)
        return 0;
    path_drop_last_name(&search->path);
    search->found = !is_cache && entry->step == WALK_FILE && S_ISREG(entry->status->stx_mode);
    return search->found ? -ECANCELED : WALK_SKIP;
}

/* Whether the scratch has a file that is no tool's cache. */
static bool holds_evidence(const Plan *plan, int scratch) {
    Strings caches = {0};
    EvidenceSearch search = {.caches = {&caches}};

    presets_list_caches(&plan->toolchains, plan->account ? plan->account->uid : getuid(), &caches);
    (void)walk_tree_unchanged(scratch, look_for_evidence, &search);
    pattern_index_free(&search.caches);
    text_free(&search.path);
    strings_free(&caches);
    return search.found;
}

/* A shell, env and their like execute their last command in their own place. So the name with which
 * the payload exited may be that of sudo, though the suite's command was another. */
static int check_last_program(void *context) {
    const LiveRun *run = context;
    const char *search = environment_get(run->plan->options, "PATH");
    return user_namespace_disarms(run->ledger->course.payload.name, search) ? -EPERM : 0;
}

void find_clues(const LiveRun *run, const Places *places, Outcome *outcome) {
    int scratch = places_fd(places, AREA_TMPDIR);

    measure_space(places, outcome);
    if (!run->plan->options->keep && scratch >= 0)
        outcome->evidence_was_removed = holds_evidence(run->plan, scratch);
    /* A directory of PATH may lie on a file system that has stalled. */
    if (outcome->user_namespace_optional && run->ledger->course.payload.name[0])
        outcome->lacked_rights = patience_run(run->patience, WAIT_FOR_DISK, check_last_program,
                                              (void *)run, -1) == -EPERM;
}

typedef struct {
    const LiveRun *run;
    const Places *places;
    Outcome *outcome;
} Tracing;

static bool find_origin(const void *blame, int directory, const char *name, Origin *origin) {
    return blame_find_origin(blame, directory, name, origin);
}

static int trace(void *context) {
    const Tracing *tracing = context;
    const Blame *blame = tracing->run->blame;
    Outcome *outcome = tracing->outcome;
    AUTO_GIVE_BACK OwnRights rights = {0};
    Error unused;

    if (blame)
        outcome->clashes = blame_find_clashes(blame, outcome->store);
    if (outcome->space == SPACE_LEFT ||
        account_borrow(tracing->run->plan->account, &rights, &unused) < 0)
        return 0;
    const FillerSearch search = {places_fd(tracing->places, outcome->full_area),
                                 outcome->space == SPACE_NO_INODES, blame ? find_origin : NULL,
                                 blame};
    outcome->fillers = fillers_find(&search, outcome->store);
    return 0;
}

void trace_clues(const LiveRun *run, const Places *places, Outcome *outcome) {
    if (run->blame || outcome->space != SPACE_LEFT)
        (void)patience_run(run->patience, WAIT_FOR_DISK, trace, &(Tracing){run, places, outcome},
                           -1);
}
