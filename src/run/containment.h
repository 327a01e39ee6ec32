/* The three ways to hold a run's processes. Each leaves the payload's cgroup, if any, open in the
 * Run and named in the Ledger; from there on they are treated alike. */
#pragma once

#include "src/run/run.h"

/* With the run's id, the name of its cgroup when that is not in a scope. */
#define CGROUP_PREFIX "nsrun-"

typedef struct {
    Containment kinds[3]; /* in the order in which to try them */
    size_t count;
} Candidates;

/* Also sets up the Run's manager, for the caller to close. */
Candidates containment_candidates(Run *run);

int containment_create(Run *run, Containment kind, Error *error);

/* A launcher may start before this, but the run must not be armed. */
int containment_confirm(Run *run, Error *error);

/* Once it is empty. Idempotent. A scope outlasts this: the authority is in it. */
int containment_remove(Run *run, Error *error);

/* For whoever outlives the authority: returns once the scope, if there was one, is gone. */
int containment_await_scope(Run *run, Error *error);

/* Allocated. */
char *containment_unit_name(const Run *run);

/* What the payload's cgroup carries to tie it to this root. Allocated. */
char *containment_owner_mark(const RootRecord *root, const char *token);
