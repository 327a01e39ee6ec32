/* The kinds of leak. Each has a file here that fills a LeakKind, and a row in kinds.c. The verdict,
 * --keep, the reports, `review` and `allow` loop over that table, and name no kind. */
#pragma once

#include "base/json.h"
#include "src/blame/blame.h"
#include "src/leaks/collector.h"
#include "src/leaks/describe.h"
#include "src/leaks/landmarks.h"
#include "src/leaks/process_note.h"
#include "src/run/plan.h"

/* In the order in which they are collected and reported. */
typedef enum {
    KIND_FILE,    /* left in the scratch or in a private area */
    KIND_PROCESS, /* left running */
    KIND_OUTSIDE, /* left anywhere else */
    KIND_CHANGED, /* there before the run, and modified or deleted */
    KIND_DENIED,  /* a write that --confine denied */
    KIND_BLOCKED, /* a connection that --private net blocked */
    KIND_COUNT
} KindId;

/* Several kinds may share a gate. */
typedef enum {
    LEAK_GATE,
    PROCESS_GATE,
    OUTSIDE_GATE,
    GATE_COUNT,
    NO_GATE = GATE_COUNT /* for a kind that only explains a failure, and never causes one */
} GateId;

/* "leak" for --leak-gate, and so on. */
extern const char *const gate_id_names[GATE_COUNT];

/* How the caller has set it. That is GATE_REPORT for NO_GATE. */
Gate gate_setting(const Options *options, GateId gate);

/* Some of the kinds, with a bit for each. */
typedef unsigned KindSet;

static inline KindSet kind_bit(KindId id) {
    return 1U << id;
}

KindSet kinds_of_gate(GateId gate);
KindSet kinds_with_a_gate(void);

/* What a kind may look at, once the payload has run and its processes are dead. */
typedef struct {
    const Plan *plan;
    const Landmarks *landmarks;
    const ProcessNotes *leftovers;
    PatternIndex *patterns; /* those that allow a path */
    const Places *places;
    const FileIds *held; /* files that were open in processes when they were sent KILL; sorted */
    bool sent_kill;
    const char *cgroup; /* the payload's, or "" */
    const Blame *blame; /* NULL without --blame, or if its records are lost */
    BlameStatus *blame_status;
} LeakSources;

/* Where a report has a kind. `review` reads histories by the same keys. */
typedef struct {
    const char *list, *count, *groups, *ungrouped, *tests;
    bool at_top;          /* they are keys of the report itself, and not of its `leaks` */
    bool list_never_null; /* the lists are empty, and not null, if there was no search */
    const char *name;     /* the key of a leak's name, if that is no path and no command */
} KindKeys;

typedef struct {
    KindKeys keys;
    const char *title;      /* "Leaked files" */
    const char *one, *many; /* "leaked file" and "leaked files" */
    const char *verb;       /* what its origin did: "made" */
    const char *fix;        /* what the suite should do with one: "remove"; NULL if nothing */
    const char *allow_key;  /* the setting that allows one: "allow"; NULL if none does */
    GateId gate;
    bool existed_before; /* its paths were there before the run, which did not create them */

    /* How it is found. A kind that needs --blame is collected in an errand, so it may block and may
     * run programs. Its set is partial whenever --blame is incomplete. */
    bool needs_blame;
    bool never_blocks; /* so it is collected even when a file system has stalled the teardown */
    bool sort_by_name; /* else they are listed in the order in which they were added */
    bool (*is_sought)(const Options *options); /* NULL: whenever its gate is not off */
    void (*collect)(const LeakSources *sources, Collector *collector);
    void (*examine)(Leak *leak, Effort *effort, const void *sources); /* or NULL; see collector.h */

    /* Whether a value of `allow_key` covers a leak that is being collected. May be NULL. */
    bool (*covers)(const LeakSources *sources, const char *pattern, const Leak *leak);

    /* How it is shown. Each adds plain text, with no prefix and no newline. */
    void (*headline)(const Options *options, const LeakSet *set, bool cut_short, Text *line);
    void (*describe)(const Leak *leak, Text *line); /* "upload-x: directory, 2 KiB" */

    /* For a kind whose leaks may be parts of others: adds the lines for a leak's parts, with no
     * more than `most` of them named. Else NULL. */
    void (*describe_parts)(const Leak *leak, size_t most, Strings *lines);

    /* Sets all its keys but `origin`. The example of a group is not wanted `in_full`. */
    void (*to_json)(const Leak *leak, bool in_full, json_t *object);
} LeakKind;

extern const LeakKind *const leak_kinds[KIND_COUNT];

/* Whether a run with these options looks for it. */
bool kind_is_sought(const LeakKind *kind, const Options *options);
