/* How the file system differs from what it was before the run, through the run's own doing. It is
 * only ever looked at, in nsrun's own view. */
#pragma once

#include "base/fd.h"
#include "src/blame/call_origin.h"

struct Records;

typedef enum {
    PATH_NEW,
    PATH_MODIFIED,  /* its type, size or time of modification differs */
    PATH_REWRITTEN, /* none of those does, but the run wrote it, so its content may */
    PATH_DELETED,
    PATH_IN_DOUBT, /* a directory in which it cannot be told */
} PathChange;

typedef struct {
    char *path;
    const CallOrigin *origin; /* NULL only for a doubt */
    uint64_t size;
    FileId id;    /* of what is there now */
    mode_t type;  /* of what is there now, or of what was deleted */
    int failure;  /* the reason for a doubt */
    uint32_t end; /* the index past the last difference beneath this one */
    PathChange change : 8;
    bool is_queue : 1;
    bool is_excused : 1; /* for the user of the list */
} Difference;

/* Sorted so that each directory comes directly before all that is in it. What is in a new or a
 * deleted directory is listed too. */
typedef struct {
    Difference *items;
    size_t count;
} Differences;

/* Nothing at or beneath one of the paths in `skipped` is compared. */
Differences differences_find(const struct Records *records, const Strings *skipped);
