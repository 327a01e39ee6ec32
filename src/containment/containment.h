/* The three ways to hold a run's processes. Each leaves the payload's cgroup, if there is one, open
 * and recorded in the Resources; from there on they are treated alike. The authority creates a
 * containment, and whoever tears the run down removes it. */
#pragma once

#include "base/loop.h"
#include "cgroup/caller_limits.h"
#include "cgroup/manager.h"
#include "src/run/ledger.h"
#include "src/run/plan.h"

/* With the run's id, the name of its cgroup when that is not in a scope. */
#define CGROUP_PREFIX "nsrun-"

/* The authority's search for a containment that works. */
typedef struct {
    const Plan *plan;
    Resources *resources;
    const Ledger *ledger;
    Manager manager;
    bool needs_manager;        /* so it is waited for until the arm timeout */
    Containment candidates[3]; /* in the order in which to try them */
    size_t candidate_count;
    bool knows_caller_limits;
    CallerLimits caller_limits;
} ContainmentSearch;

/* `loop` is served during each wait for a manager, which ends once the run is cut short. */
ContainmentSearch containment_search_begin(const Plan *plan, Resources *resources,
                                           const Ledger *ledger, Loop *loop);
void containment_search_end(ContainmentSearch *search);

/* After a failure, containment_remove clears away what was made. */
int containment_create(ContainmentSearch *search, Containment kind, Error *error);

/* A launcher may start before this, but the run must not be armed. */
int containment_confirm(ContainmentSearch *search, Error *error);

/* Once it is empty. It can be repeated. A scope outlasts this, because the authority is in it. */
int containment_remove(Resources *resources, Error *error);

/* For whoever outlives the authority: returns once the scope, if there was one, is gone. */
int containment_await_end(const ResourceRecord *record, Error *error);

/* The same for a run that was cut short: it gives up after 2 s, not 5.5. */
int containment_await_end_briefly(const ResourceRecord *record, Error *error);

/* Allocated. */
char *containment_unit_name(const char *suite, const char *id);

/* What the payload's cgroup carries to tie it to the root with that identity. Allocated. */
char *containment_owner_mark(FileId root, const char *token);
