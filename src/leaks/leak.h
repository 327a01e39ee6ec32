/* One thing that a run left behind or was stopped from doing, and the set of all those of a kind.
 *
 * A kind (src/kinds/kind.h) finds its leaks and hands each to a Collector (collector.h), which
 * makes the LeakSet. The verdict, --keep and every report read only the sets. */
#pragma once

#include <limits.h>
#include <stdint.h>

#include "base/clock.h"
#include "src/leaks/ceilings.h"
#include "src/leaks/origin.h"
#include "src/leaks/places.h"

#define HOLDS_LISTED_MAX 5

/* The first names in a directory. */
typedef struct {
    bool known;
    bool more; /* than are listed */
    size_t listed;
    char names[HOLDS_LISTED_MAX][NAME_MAX + 1];
} Holds;

/* Of a directory, this is the sum of all that is in it. */
typedef struct {
    bool known;
    bool partial; /* the true size is at least `bytes` */
    int64_t bytes;
} Size;

/* What a leak is like, if it is a file or something similar. */
typedef struct {
    const char *type; /* static: "file", "directory" and so on; NULL if unknown */
    Size size;
    bool created_known;
    Usec created;       /* since the run's start */
    bool left_by_kill;  /* a process had it open when nsrun sent KILL */
    bool kill_in_doubt; /* nsrun sent KILL, and no process was seen to have it open */
    Holds holds;
} FileFacts;

/* Only `name` is required. */
typedef struct {
    const char *name; /* what patterns match, and people read */
    const char *path; /* absolute, if it lies outside the run's own places */

    /* What allows it and its like, such as a program's name. If this is NULL, the name is a path,
     * and is folded into a pattern. It is "" if nothing would allow it. */
    const char *pattern;

    Area area;            /* AREA_NONE unless it lies in a place of the run's */
    size_t own_length;    /* how much of `name` is directories that nsrun made */
    const Origin *origin; /* NULL if unknown. In a LeakSet, equal origins have equal addresses. */
    bool is_part; /* the entry of another leak shows it, as that of a server shows its workers */
    FileFacts file;
    const char
        *debt; /* the pattern of known debt that covers it, even if that is used up; or NULL */

    /* Whatever else its kind knows. It is copied byte by byte, so a pointer in it must lead to
     * something static or into the Store. */
    const void *facts;
    size_t facts_size;
} Leak;

/* How many leaks one test made in one phase. */
typedef struct {
    const char *test; /* "" for the leaks whose test is unknown */
    Phase phase;
    uint64_t count;
    const char *example; /* the name of the first of them */

    /* Two frames of that one's stack: the line that made it, and the line in the test itself, as
     * far as names tell which that is. Their `file` is NULL if it has no stack. */
    Frame innermost, in_test;
} TestCount;

/* The largest count comes first. The counts cover every leak, unless there are thousands of tests;
 * those with the fewest leaks are then left out. */
typedef struct {
    const TestCount *items;
    size_t count;
} TestCounts;

/* How many leaks have origins that known debt cannot tell apart. */
typedef struct {
    OriginKey origin;
    const char *file; /* of the innermost frame; NULL if there is no stack */
    unsigned line;
    uint64_t count;
} SourceCount;

/* As with TestCounts, the smallest are left out if there are thousands. */
typedef struct {
    const SourceCount *items;
    size_t count;
} SourceCounts;

/* Leaks that have a pattern, or a line of code, in common. */
typedef struct {
    const char *pattern; /* NULL if what they share is the innermost frame of their stacks */
    uint64_t count;
    Size size;           /* of them all */
    const Leak *example; /* the first by name */
    TestCounts tests;
    SourceCounts sources; /* only in a set's `by_pattern` */
} LeakGroup;

/* The largest come first. */
typedef struct {
    const LeakGroup *items;
    size_t count;
    uint64_t rest; /* how many leaks are in none of these */
} LeakGroups;

typedef enum {
    SEARCH_NOT_MADE, /* its gate is off, or the run did not get that far */
    SEARCH_FAILED,   /* it could not be made or broke off, so the count says nothing */
    SEARCH_PARTIAL,  /* it was made, but may have missed some */
    SEARCH_COMPLETE,
} SearchExtent;

#define LEAKS_LISTED_MAX 100
#define GROUPS_LISTED_MAX 100
#define KNOWN_GROUPS_LISTED_MAX 1000 /* debt cannot be pruned by a report that leaves some out */

/* All that a run found of one kind. It lies in the Store, and does not change. Only `listed` is a
 * sample: every count is over all the leaks. */
typedef struct LeakSet {
    SearchExtent extent;
    const char *why; /* if it failed or is partial: the cause, a semicolon, the remedy */
    unsigned areas;  /* bit N is set if Area N was looked in */

    uint64_t count;
    uint64_t wholes; /* those that are no part of another, which are all that `by_cause` has */
    const Leak *const *listed;
    size_t listed_count;
    LeakGroups by_pattern;
    LeakGroups by_cause; /* by the innermost frame, or by pattern for leaks that have no stack */
    TestCounts by_test;

    const struct LeakSet *known; /* those that are known debt, and not counted above; or NULL */
} LeakSet;

/* Whether it was sought, but not in full. */
bool leak_set_is_in_doubt(const LeakSet *set);

/* Adds `more` to `sum`, which becomes partial if `more` is unknown. */
void size_add(Size *sum, Size more);

/* "file", "directory" and so on, as reports have them. */
const char *file_type_name(mode_t mode);
