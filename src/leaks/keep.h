/* --keep: a copy of the scratch, and one of the private areas. */
#pragma once

#include <limits.h>

#include "base/error.h"
#include "src/leaks/patterns.h"
#include "src/leaks/places.h"

typedef struct {
    const Places *places;
    const Strings *own;     /* paths that nsrun made, which are left out */
    PatternIndex *patterns; /* what they allow in a private HOME, such as caches, is left out too */
    const char *run_id;
    const char *scratch, *home; /* their paths, which their places do not have */
} KeepSource;

/* The names of the new directories. One that was not made has an empty name. */
typedef struct {
    char scratch[NAME_MAX + 1], private_areas[NAME_MAX + 1];
} Kept;

/* Copies to new directories in `parent`, which appear when they are complete: nsrun-ID and, if the
 * private areas hold anything, nsrun-ID.private with a folder for each. What could be copied is
 * kept even if `error`, which must start empty, says that something could not. */
Kept keep_places(const KeepSource *source, int parent, Error *error);
