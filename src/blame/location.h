/* Where a path leads for a thread of the payload, which has its own mounts, root, working directory
 * and descriptors. Finding out can block. */
#pragma once

#include <limits.h>
#include <sys/stat.h>

#include "src/blame/task.h"

/* A name in a directory, which may or may not have such an entry. */
typedef struct {
    int dir; /* opened with O_PATH; negative if there is no location */
    struct statx dir_status;
    char name[NAME_MAX + 1];
    bool exists;
    struct statx status; /* if it exists */
} Location;

#define AUTO_LOCATION __attribute__((cleanup(location_close)))

typedef enum {
    LOOKUP_FOLLOW = 1 << 0,  /* a link in the last component */
    LOOKUP_IN_ROOT = 1 << 1, /* `at` stands for the root, as with RESOLVE_IN_ROOT */
} Lookup;

/* `at` is the caller's descriptor or AT_FDCWD. Returns 1; or 0 if the path leads nowhere for the
 * caller either, or to one of its open files; or -errno if that cannot be told. In each case the
 * location is ready to be closed. */
int location_find(const Task *caller, int at, const char *path, Lookup lookup, Location *location);

/* These two never block. Each result is allocated, or NULL if it is too long to be known. */
char *directory_path(int dir);
char *location_path(const Location *location);

/* The path of `dir`, or if that is too long, of the nearest directory above it that has one.
 * Returns NULL and sets errno on failure. */
char *directory_nearest_path(int dir, bool *is_above);

void location_close(Location *location);
