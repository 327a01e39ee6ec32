/* What there is to tell of a run. The authority writes it, or the supervisor after the authority's
 * death, and only the verdict and the reports read it: no step of a run depends on it.
 *
 * It has a fixed size, so that it can lie in a mapping that those two share. Its pointers are set
 * before the authority starts, and so hold in both. */
#pragma once

#include "cgroup/resources.h"
#include "src/kinds/collect.h"
#include "src/leaks/clues.h"
#include "src/leaks/hang.h"
#include "src/options/options.h"
#include "src/run/ledger.h"
#include "src/run/plan.h"

#define PROBLEMS_MAX 8

typedef struct {
    const char *wanted; /* static */
    Error why;
} Fallback;

typedef enum {
    SPACE_LEFT,
    SPACE_NO_BYTES,
    SPACE_NO_INODES
} Space;

typedef struct {
    char id[RUN_ID_LENGTH + 1];
    char token[TOKEN_LENGTH + 1];
    Usec started; /* by the wall clock */
    Usec elapsed;
    Containment containment; /* AUTO until one is chosen */
    Scratch scratch;
    char unit[UNIT_NAME_SIZE];
    bool confined_at_top;         /* the working directory is /, and so was not granted */
    bool user_namespace_optional; /* the run had one, and --scratch dir would do without */
    int landlock_abi;             /* 0 unless confined */
    Course course;

    bool cleanup_proven;
    bool sent_kill;
    bool filter_was_ended; /* a leftover that read a pipe of the run's did not finish in time */
    CgroupUsage usage;
    Space space;
    Area full_area;
    const Fillers *fillers;     /* of that area; NULL if it could not be read */
    const PortClashes *clashes; /* NULL unless the payload failed under --blame */
    bool evidence_was_removed;  /* the payload failed, and had files that --keep would have saved */
    bool lacked_rights;         /* it failed as a setuid program, in an optional user namespace */
    Landmarks landmarks;        /* if a report will name them */
    const Strings *patterns, *process_patterns;
    uint64_t *matches, *process_matches; /* for each pattern */
    size_t fallback_count, problem_count;

    Store *store; /* holds the leaks, their origins and the notes of processes */
    LeakSets leaks;
    ProcessNotes leftovers; /* as the drain saw them; the reports go by `leaks` */
    ProcessNotes tree;      /* at the timeout or the cancel */
    const Hang *hang;       /* the same; NULL if there was none */

    /* The large parts come last, where a clean run touches few of their pages. */
    Error keep_failure;
    char display_log[1024];
    char kept[PATH_MAX], kept_private[PATH_MAX];
    Fallback fallbacks[6];
    Error problems[PROBLEMS_MAX]; /* each makes a passing run exit 78 */
    BlameStatus blame;
} Outcome;

/* In memory that is shared with children. `patterns` must outlive it. */
Outcome *outcome_new(const Strings *patterns);
void outcome_free(Outcome *outcome);

/* Enters what is known of a run from its start. */
void outcome_begin(Outcome *outcome, const Plan *plan);

/* Copies from the ledger what the run got, and the course that it has taken so far. */
void outcome_update(Outcome *outcome, const Ledger *ledger);

void outcome_add_fallback(Outcome *outcome, const char *wanted, const char *why);
void outcome_add_problem(Outcome *outcome, const Error *problem);

/* Whether --allow-process covers a leftover; each pattern that does is counted. `name` is the
 * kernel's for the process, or "". `command` has a NUL after each argument, and may be empty. */
bool outcome_allows_process(Outcome *outcome, const char *name, const char *command, size_t length);
