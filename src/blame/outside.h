/* What a run has left or changed outside its own places, and nothing excuses. Those paths are only
 * ever looked at. */
#pragma once

#include "ns/account.h"
#include "src/blame/differences.h"
#include "src/leaks/landmarks.h"
#include "src/options/options.h"

typedef struct {
    const Options *options;
    const Account *account; /* of --user, or NULL */
    const Landmarks *landmarks;
    PatternIndex *patterns;
    const char *root, *cgroup; /* the run's own, which are about to be removed; or "" */
    const Strings
        *private_paths;     /* where the payload saw a private area, and nsrun sees the host's */
    const Strings *visible; /* beneath those, where the payload too saw the host's */
} OutsideRules;

/* The files that nsrun was given open, as by `nsrun COMMAND >log`. */
typedef struct {
    FileId *items;
    size_t count;
} InheritedFiles;

/* Gives only paths that are new, modified or deleted, in the order of their paths. A new or deleted
 * directory stands for all that is or was in it, but for a new one on the way to an allowed path.
 * After a failure, `leaks` still has all that could be told. This may block, and may run git. */
int outside_find(const struct Records *records, const InheritedFiles *inherited,
                 const OutsideRules *rules, Differences *leaks, Error *error);
