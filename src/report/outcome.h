/* All that happened in a run. It has a fixed size and owns no memory, so that it can lie in a
 * mapping that nsrun's processes share, and any of them can finish what another began. */
#pragma once

#include "base/reap.h"
#include "cgroup/resources.h"
#include "src/options/options.h"
#include "src/scratch/leaks.h"
#include "src/scratch/root.h"

#define TOKEN_LENGTH 64
#define PROCESSES_LISTED_MAX 100
#define PROBLEMS_MAX 8

typedef struct {
    pid_t pid;
    uint64_t birth;
    unsigned depth;
    char state;
    int ended_by; /* a signal; 0 if it outlived KILL */
    char waits_in[48];
    size_t command_length;
    char command[512]; /* each argument followed by NUL */
} ProcessNote;

typedef struct {
    bool taken;
    uint64_t count;
    size_t listed;
    ProcessNote items[PROCESSES_LISTED_MAX];
} ProcessNotes;

typedef struct {
    const char *wanted; /* static */
    Error why;
} Fallback;

typedef enum {
    REFUSAL_NONE,
    REFUSAL_NESTING,
    REFUSAL_ARMING
} Refusal;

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
    char unit[96];
    bool armed, acknowledged;
    bool confined_at_top; /* the working directory is /, and so was not granted */
    int landlock_abi;     /* 0 unless confined */

    Refusal refusal;
    bool gate_opened;
    int exec_failure; /* an errno */
    bool command_exists;
    bool payload_ended;
    Death payload;

    int interrupted_by;
    bool interrupt_key; /* Ctrl-C was typed */
    bool timed_out, sentinel_seen, supervisor_died, authority_died, display_died;

    bool cleanup_proven;
    bool sent_kill;
    CgroupUsage usage;
    Space space;
    Area full_area;
    const Strings *patterns;
    uint64_t *matches; /* for each pattern */
    size_t fallback_count, problem_count;

    /* The large parts come last, where a clean run touches few of their pages. */
    ProcessNotes leftovers;
    Error keep_failure;
    char display_log[1024];
    char kept[PATH_MAX];
    Fallback fallbacks[6];
    Error refusal_cause;
    Error problems[PROBLEMS_MAX]; /* each makes a passing run exit 78 */
    FileLeaks files;
    ProcessNotes tree; /* at the timeout */
} Outcome;

/* The first refusal stands. */
void outcome_refuse(Outcome *outcome, const Error *cause);

void outcome_add_fallback(Outcome *outcome, const char *wanted, const char *why);
void outcome_add_problem(Outcome *outcome, const Error *problem);

/* The first ending stands. */
void outcome_end_payload(Outcome *outcome, Death death);

/* Whether the command itself got to run. */
bool outcome_payload_ran(const Outcome *outcome);

/* Lists the arguments of a noted command line. */
void process_note_arguments(const ProcessNote *note, Strings *arguments);
