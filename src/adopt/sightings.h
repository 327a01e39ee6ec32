/* Reads the leaks of one kind out of a report. */
#pragma once

#include "src/adopt/history.h"
#include "src/kinds/debt.h"
#include "src/leaks/ceilings.h"

/* Leaks of one run that have one name, or one pattern, and one origin. A history can hold millions,
 * so this has only what a review needs of a Leak. */
typedef struct {
    const char *name;    /* of one of them; for a process, its arguments joined by spaces */
    const char *pattern; /* that the report gives them, or else the name's own; "" if none */
    uint64_t count;
    OriginKey origin;
    const char *place; /* PATH:LINE of the innermost frame. This and the next three may be NULL */
    const char *area, *type;
    const char *process_name; /* the kernel's */
    int64_t bytes;            /* negative if unknown */
    KindId kind;
    uint32_t run;       /* an index into the suite's PastRuns */
    bool has_unlisted;  /* they have other names too, of which only the pattern is known */
    bool lacks_origins; /* the report counted them, but kept no origin for them */
    bool is_unblamed;   /* the run had no --blame, so debt takes no account of the origin */
    bool was_known;     /* the run took them for known debt */
    bool is_allowed;    /* once judged: a pattern of today's allows them */
    bool is_current;    /* once judged: no later runs show that they have gone */
    uint64_t over;      /* once judged: for how many of them today's debt has no room */
    const char *debt;   /* the pattern of today's debt that covers them, or NULL */
} Sighting;

/* The sighting lasts only for the call. */
typedef void SightingCallback(void *context, const Sighting *sighting);

/* SEARCH_PARTIAL also stands for a report that does not show every pattern. */
SearchExtent sightings_read(const json_t *report, KindId kind, SightingCallback *take,
                            void *context);

/* Whether the run looked for that kind. */
bool report_has_kind(const json_t *report, KindId kind);

/* Whether a pattern of `allow`, `allow-process` or debt covers all the leaks of a sighting. */
bool sighting_is_covered_by(const char *pattern, const void *sighting);

/* Whether it covers the one whose name is known. */
bool sighting_is_touched_by(const char *pattern, const Sighting *sighting);

/* The sighting, to be held to the ceilings. It borrows from it. */
Charge sighting_charge(const Sighting *sighting);

/* The kind whose gate must be on for such a pattern to match. */
KindId kind_of_pattern(const char *pattern, bool is_for_process);
