/* The symbolic links on the way to what the patterns allow. Leaks have their true paths, so without
 * these ~/.cache would not cover /mnt/big/cache, to which it leads. */
#pragma once

#include "base/clock.h"
#include "src/leaks/landmarks.h"

typedef struct {
    char *path;   /* as a pattern has it, but absolute */
    char *target; /* canonical */
} Link;

typedef struct {
    Link *items;
    size_t count;
} Links;

/* Only the part of a pattern before its first wildcard is followed. A link that was made after
 * `started`, by the wall clock, does not count: a suite could excuse any path with it. */
Links links_find(const Strings *patterns, const Landmarks *landmarks, Usec started);

/* The way to `path` through that link, allocated; NULL if it does not lead there. */
char *link_respell(const Link *link, const char *path);

void links_free(Links *links);
