#include "src/containment/containment.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "cgroup/cgroup.h"
#include "cgroup/hierarchy.h"
#include "cgroup/scope.h"
#include "src/containment/kind.h"

/* A silent bus may cost a run that can do without it 2 s in all. */
#define OPTIONAL_MANAGER_PATIENCE (1800 * MSEC)
#define BRIEF_END_PATIENCE (2 * SECOND)

static const ContainmentKind *const kinds[] = {
    [CONTAINMENT_SCOPE] = &scope_kind,
    [CONTAINMENT_CGROUP] = &cgroup_kind,
    [CONTAINMENT_SUBREAPER] = &subreaper_kind,
};

CgroupLimits containment_limits(const Plan *plan) {
    const Options *options = plan->options;
    uint64_t init = options->pids && plan_has_init(plan) ? 1 : 0;
    return (CgroupLimits){options->memory, options->pids + init, options->millicpus};
}

char *containment_owner_mark(FileId root, const char *token) {
    return string_format("%" PRIu64 ":%" PRIu64 " %s", root.device, root.inode, token);
}

int containment_create_cgroup(ContainmentSearch *search, const char *parent, const char *name,
                              Error *error) {
    Resources *resources = search->resources;
    ResourceRecord *record = resources->record;
    CgroupLimits limits = containment_limits(search->plan);

    format_into(record->cgroup, sizeof record->cgroup, "%s/%s", parent, name);
    resources->cgroup = cgroup_create(record->cgroup, error);
    if (resources->cgroup < 0) {
        record->cgroup[0] = '\0';
        return resources->cgroup;
    }
    AUTO_FREE char *mark = containment_owner_mark(record->root.id, search->plan->token);
    cgroup_set_owner(resources->cgroup, mark);

    int r = cgroup_set_limits(resources->cgroup, &limits, error);
    if (r < 0)
        error_prefix(error, "cannot enforce the limits");
    if (r == -ENOENT && search->plan->options->nested &&
        cgroup_controllers_offered(resources->cgroup) == ALWAYS_DELEGATED)
        error_advise(error, "in a scope, the outer run needs --cpus too");
    return r;
}

int containment_is_delegated(ContainmentSearch *search, const char *own, Error *error) {
    if (search->plan->options->nested)
        return 1;
    AUTO_FREE char *unit = cgroup_enclosing_unit(own);
    int r = unit ? cgroup_delegation(unit) : DELEGATION_NO;
    if (r < 0)
        return FAIL(error, r, "cannot tell whether %s is delegated: %m; try again", unit);
    if (r == DELEGATION_UNKNOWN)
        return manager_unit_is_delegated(&search->manager, path_name(unit), error);
    return r == DELEGATION_YES;
}

char *containment_slice(const Options *options) {
    const char *slice = options->slice;
    if (!slice)
        return NULL;
    return string_format("%s%s", slice, string_ends_with(slice, ".slice") ? "" : ".slice");
}

int containment_read_caller_limits(ContainmentSearch *search, const char *own, Error *error) {
    AUTO_FREE char *slice = containment_slice(search->plan->options);

    if (search->knows_caller_limits)
        return 0;
    int r = caller_limits_read(own, geteuid(), slice, &search->caller_limits, error);
    search->knows_caller_limits = r == 0;
    return r;
}

int containment_refuse_scope_settings(const Options *options, Error *error) {
    if (!options->slice && options->properties.count == 0)
        return 0;
    return FAIL(error, ENOTSUP, "%s needs a systemd scope; drop it, or use --containment scope",
                options->slice ? "--slice" : "--property");
}

static bool outer_run_has_no_cgroup(void) {
    const char *used = getenv("NSRUN_CONTAINMENT_USED");
    return used && string_equal(used, containment_names[CONTAINMENT_SUBREAPER]);
}

/* A scope is a sibling of the caller's unit, so some runs are better off without one. */
typedef enum {
    SCOPE_FIRST,
    SCOPE_AFTER_CGROUP, /* the caller's unit has handed its cgroup over, or that is in doubt */
    /* The caller is under a limit. A scope would get a copy of it, but each run a whole one, while
     * those that stay share the caller's. */
    SCOPE_LAST,
} ScopeRank;

static ScopeRank rank_scope(ContainmentSearch *search) {
    AUTO_FREE char *own = NULL;
    Error unused;

    if (search->plan->options->nested)
        return SCOPE_AFTER_CGROUP;
    if (search->manager.addresses.count == 0)
        return SCOPE_FIRST;
    if (cgroup_find_own(&own, &unused) < 0)
        return SCOPE_AFTER_CGROUP;
    if (containment_read_caller_limits(search, own, &unused) < 0 ||
        caller_limits_are_deliberate(&search->caller_limits))
        return SCOPE_LAST;
    return containment_is_delegated(search, own, &unused) == 0 ? SCOPE_FIRST : SCOPE_AFTER_CGROUP;
}

static void order_candidates(ContainmentSearch *search) {
    static const Containment orders[][COUNT_OF(search->candidates)] = {
        [SCOPE_FIRST] = {CONTAINMENT_SCOPE, CONTAINMENT_CGROUP, CONTAINMENT_SUBREAPER},
        [SCOPE_AFTER_CGROUP] = {CONTAINMENT_CGROUP, CONTAINMENT_SCOPE, CONTAINMENT_SUBREAPER},
        [SCOPE_LAST] = {CONTAINMENT_CGROUP, CONTAINMENT_SUBREAPER, CONTAINMENT_SCOPE},
    };
    /* If the outer run killed this one, nobody would remove a cgroup. */
    static const Containment without_cgroup[] = {CONTAINMENT_SUBREAPER, CONTAINMENT_CGROUP,
                                                 CONTAINMENT_SCOPE};
    const Options *options = search->plan->options;

    if (options->containment != CONTAINMENT_AUTO) {
        search->candidates[0] = options->containment;
        search->candidate_count = 1;
        return;
    }
    const Containment *order =
        options->nested && outer_run_has_no_cgroup() ? without_cgroup : orders[rank_scope(search)];
    memcpy(search->candidates, order, sizeof search->candidates);
    search->candidate_count = COUNT_OF(search->candidates);
}

static bool own_cgroup_enables(unsigned controllers) {
    AUTO_FREE char *own = NULL;
    Error unused;

    if (cgroup_find_own(&own, &unused) < 0)
        return false;
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, own);
    int enabled = cgroup_controllers_enabled(dir);
    return enabled >= 0 && (controllers & ~(unsigned)enabled) == 0;
}

static bool needs_manager(const Plan *plan) {
    const Options *options = plan->options;
    CgroupLimits limits = containment_limits(plan);
    unsigned controllers = cgroup_controllers_for(&limits);

    return options->containment == CONTAINMENT_SCOPE || options->slice ||
           options->properties.count > 0 || (controllers && !own_cgroup_enables(controllers));
}

static bool is_cut_short(const void *course) {
    return course_is_cut_short(course);
}

ContainmentSearch containment_search_begin(const Plan *plan, Resources *resources,
                                           const Ledger *ledger, Loop *loop) {
    ContainmentSearch search = {
        .plan = plan,
        .resources = resources,
        .ledger = ledger,
        .manager = manager_new(plan_arm_deadline(plan)),
        .needs_manager = needs_manager(plan),
    };
    Manager *manager = &search.manager;

    if (!search.needs_manager)
        manager->deadline =
            deadline_first(manager->deadline, deadline_in(OPTIONAL_MANAGER_PATIENCE));
    manager->loop = loop;
    manager->is_cancelled = is_cut_short;
    manager->cancel_context = &ledger->course;
    order_candidates(&search);
    return search;
}

void containment_search_end(ContainmentSearch *search) {
    manager_close(&search->manager);
}

int containment_create(ContainmentSearch *search, Containment kind, Error *error) {
    if (course_is_cut_short(&search->ledger->course))
        return FAIL(error, ECANCELED, "the run was interrupted");
    int r = kinds[kind]->create(search, error);
    if (r == -ETIMEDOUT && search->needs_manager)
        error_advise(error, "if it is only busy, raise --arm-timeout-ms");
    if (r >= 0)
        search->resources->record->containment = kind;
    return r;
}

int containment_confirm(ContainmentSearch *search, Error *error) {
    const ContainmentKind *kind = kinds[search->resources->record->containment];
    return kind->confirm ? kind->confirm(search, error) : 0;
}

int containment_remove(Resources *resources, Error *error) {
    ResourceRecord *record = resources->record;

    release_fd(&resources->cgroup);
    int r = record->cgroup[0] ? cgroup_remove(record->cgroup, error) : 0;
    if (r == 0)
        record->cgroup[0] = '\0';
    for (Containment kind = CONTAINMENT_SCOPE; r == 0 && kind < COUNT_OF(kinds); kind++)
        if (kinds[kind]->remove)
            r = kinds[kind]->remove(record, error);
    return r;
}

static int await_end(const ResourceRecord *record, Usec patience, Error *error) {
    int r = 0;
    for (Containment kind = CONTAINMENT_SCOPE; r == 0 && kind < COUNT_OF(kinds); kind++)
        if (kinds[kind]->await_end)
            r = kinds[kind]->await_end(record, patience, error);
    return r;
}

int containment_await_end(const ResourceRecord *record, Error *error) {
    return await_end(record, SCOPE_END_PATIENCE, error);
}

int containment_await_end_briefly(const ResourceRecord *record, Error *error) {
    return await_end(record, BRIEF_END_PATIENCE, error);
}
