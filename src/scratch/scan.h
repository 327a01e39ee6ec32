/* The leak scan, once every process of the run is dead. Its memory does not grow with what it
 * finds. */
#pragma once

#include "base/error.h"
#include "src/scratch/leaks.h"

typedef struct {
    FileId *items;
    size_t count;
} FileIds;

typedef struct {
    int fds[AREA_COUNT];           /* a directory, a table of /proc/sysvipc, or -1 */
    const char *paths[AREA_COUNT]; /* where the payload saw it, if `own` may lie in it */
    const Strings *own;            /* paths that nsrun made; those above them are looked into */
    const Strings *patterns;
    uint64_t *matches; /* for each pattern */
    Usec started;      /* by the wall clock */
    FileIds *held;     /* open in processes when they were sent KILL; gets sorted */
} Scan;

int scan_for_leaks(const Scan *scan, FileLeaks *leaks, Error *error);
