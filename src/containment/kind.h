/* The operations of one kind of containment, and what the kinds share. For this folder alone. */
#pragma once

#include "cgroup/resources.h"
#include "src/containment/containment.h"

/* All but `create` may be NULL. The last two go by the record alone, and do nothing if it names
 * nothing of their kind: a run that fell back may have something of each. */
typedef struct {
    int (*create)(ContainmentSearch *search, Error *error);
    int (*confirm)(ContainmentSearch *search, Error *error);
    int (*remove)(ResourceRecord *record, Error *error);
    int (*await_end)(const ResourceRecord *record, Usec patience, Error *error);
} ContainmentKind;

extern const ContainmentKind scope_kind, cgroup_kind, subreaper_kind;

#define ALWAYS_DELEGATED (CONTROLLER_MEMORY | CONTROLLER_PIDS)

CgroupLimits containment_limits(const Plan *plan);

/* Makes the payload's cgroup, with the run's limits. */
int containment_create_cgroup(ContainmentSearch *search, const char *parent, const char *name,
                              Error *error);

/* Whether nsrun may manage the controllers of `own`, the cgroup that it was started in: 1, 0 or
 * -errno. */
int containment_is_delegated(ContainmentSearch *search, const char *own, Error *error);

/* The unit of --slice, allocated; NULL without that option. */
char *containment_slice(const Options *options);

/* Fills in `caller_limits`, unless that was done before. */
int containment_read_caller_limits(ContainmentSearch *search, const char *own, Error *error);

/* Fails if an option was given that only a scope can honour. */
int containment_refuse_scope_settings(const Options *options, Error *error);
