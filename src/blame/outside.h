/* The paths that a run created outside its own places, and that still exist. They are only ever
 * looked at, in nsrun's own view of the file system. */
#pragma once

#include "ns/account.h"
#include "src/leaks/collector.h"
#include "src/leaks/landmarks.h"
#include "src/options/options.h"

struct Records;

typedef struct {
    const Options *options;
    const Account *account; /* of --user, or NULL */
    const Landmarks *landmarks;
    PatternIndex *patterns;
    const char *root, *cgroup; /* the run's own, which are about to be removed; or "" */
} OutsideRules;

/* Adds them in the order of their paths. After a failure, it has still added all that it could
 * tell. */
int outside_find(const struct Records *records, const OutsideRules *rules, Collector *collector,
                 Error *error);
