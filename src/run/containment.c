#include "src/run/containment.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "base/path.h"
#include "cgroup/cgroup.h"
#include "cgroup/hierarchy.h"
#include "cgroup/scope.h"
#include "ns/user.h"
#include "src/run/keeper.h"

/* A silent bus may cost `auto` 2 s in all. A scope that was named is worth a longer wait. */
#define MANAGER_PATIENCE_AUTO (1800 * MSEC)
#define MANAGER_PATIENCE_NAMED (10 * SECOND)

/* systemd's own deadlines are a backstop, for when the authority can no longer keep its own. */
#define BACKSTOP_MARGIN (60 * SECOND)
#define SUSPENSION_ALLOWANCE (SECOND * 3600 * 24)

#define ALWAYS_DELEGATED (CONTROLLER_MEMORY | CONTROLLER_PIDS)

/* cpu is slow to turn on, and changes the whole slice. */
static unsigned controllers_to_delegate(const Options *options) {
    return ALWAYS_DELEGATED | (options->millicpus ? CONTROLLER_CPU : 0U);
}

static CgroupLimits limits_of(const Run *run) {
    const Options *options = run->options;
    uint64_t init = options->pids && plan_has_init(&run->plan) ? 1 : 0;
    return (CgroupLimits){options->memory, options->pids + init, options->millicpus};
}

static const char *first_limit(const Options *options) {
    if (options->memory)
        return "--memory";
    if (options->pids)
        return "--pids";
    return options->millicpus ? "--cpus" : NULL;
}

char *containment_owner_mark(const RootRecord *root, const char *token) {
    return string_format("%" PRIu64 ":%" PRIu64 " %s", root->id.device, root->id.inode, token);
}

static int create_payload_cgroup(Run *run, const char *parent, const char *name, Error *error) {
    CgroupLimits limits = limits_of(run);

    format_into(run->ledger->cgroup, sizeof run->ledger->cgroup, "%s/%s", parent, name);
    run->cgroup = cgroup_create(run->ledger->cgroup, error);
    if (run->cgroup < 0) {
        run->ledger->cgroup[0] = '\0';
        return run->cgroup;
    }
    AUTO_FREE char *mark = containment_owner_mark(&run->ledger->root, run->outcome->token);
    cgroup_set_owner(run->cgroup, mark);

    int r = cgroup_set_limits(run->cgroup, &limits, error);
    if (r < 0)
        error_prefix(error, "cannot enforce the limits");
    if (r == -ENOENT && run->options->nested &&
        cgroup_controllers_offered(run->cgroup) == ALWAYS_DELEGATED)
        error_advise(error, "in a scope, the outer run needs --cpus too");
    return r;
}

char *containment_unit_name(const Run *run) {
    return string_format("nsrun-%s-%s.scope", run->options->suite, run->outcome->id);
}

static int request_scope(Run *run, const char *unit, Error *error) {
    const Options *options = run->options;
    const char *slice = options->slice;
    AUTO_FREE char *slice_unit =
        slice ? string_format("%s%s", slice, string_ends_with(slice, ".slice") ? "" : ".slice")
              : NULL;
    AUTO_TEXT Text description = {0};
    Usec slack = options->arm_timeout + options->drain + BACKSTOP_MARGIN +
                 (run->caller.has_terminal ? SUSPENSION_ALLOWANCE : 0);

    /* Arguments may be secrets, and every user can read this. */
    AUTO_FREE char *program = must_have(strndup(path_name(options->payload[0]), 64));
    text_format(&description, "nsrun suite '%s': ", options->suite);
    escape_line(&description, program);

    ScopeRequest request = {
        .unit = unit,
        .description = description.data,
        .slice = slice_unit,
        .stop_timeout = options->drain + BACKSTOP_MARGIN,
        .runtime_max = options->timeout ? options->timeout + slack : NEVER,
        .lift_tasks_max = options->pids > 0,
        .controllers = controllers_to_delegate(options),
        .properties = &options->properties,
    };
    run->ledger->scope_exists = run->ledger->scope_requested = true;
    int r = scope_request(&run->manager, &request, error);
    if (r == 0 && options->scratch != SCRATCH_DIR)
        user_preload();
    if (r == 0)
        r = scope_await_entry(&run->manager, error);
    run->ledger->scope_exists = r == 0;
    return r;
}

static bool note_scope_cgroup(Run *run) {
    AUTO_FREE char *unit = containment_unit_name(run);
    AUTO_FREE char *path = scope_find_cgroup(unit);
    if (path)
        format_into(run->ledger->scope_cgroup, sizeof run->ledger->scope_cgroup, "%s", path);
    return path != NULL;
}

/* With the authority in a leaf of its own, the scope outlives cgroup.kill and an OOM kill. */
static int furnish_scope(Run *run, Error *error) {
    const char *path = run->ledger->scope_cgroup;
    AUTO_FREE char *keeper_path = path_join(path, "keeper");
    AUTO_CLOSE int scope = dir_open_at(AT_FDCWD, path);

    int r = scope_check_properties(scope, &run->options->properties, error);
    if (r < 0)
        return r;
    AUTO_CLOSE int keeper = cgroup_create(keeper_path, error);
    if (keeper < 0)
        return keeper;
    unsigned delegated = controllers_to_delegate(run->options);
    r = cgroup_attach(keeper, 0);
    if (r == 0)
        r = cgroup_switch_controllers(scope, cgroup_controllers_offered(scope) & delegated, true);
    if (r < 0)
        return FAIL(error, r, "cannot arrange the cgroups of %s: %m; use another --containment",
                    path);
    return create_payload_cgroup(run, path, "payload", error);
}

static int create_scope(Run *run, Error *error) {
    AUTO_FREE char *unit = containment_unit_name(run);
    AUTO_FREE char *own = NULL;

    if (run->options->nested)
        return FAIL(error, EINVAL,
                    "a nested run lives inside the outer one and takes no scope; use another "
                    "--containment");
    int r = manager_check_present(&run->manager, error);
    if (r == 0)
        r = cgroup_find_own(&own, error);
    if (r == 0)
        r = request_scope(run, unit, error);
    if (r < 0)
        return r;
    if (!note_scope_cgroup(run))
        return FAIL(error, ENOENT,
                    "the cgroup of %s cannot be seen from here; use another --containment", unit);
    r = furnish_scope(run, error);
    if (r == 0)
        format_into(run->outcome->unit, sizeof run->outcome->unit, "%s", unit);
    return r;
}

static bool is_delegated(Run *run, const char *own) {
    if (run->options->nested)
        return true;
    AUTO_FREE char *unit = cgroup_enclosing_unit(own);
    Delegation delegation = unit ? cgroup_delegation(unit) : DELEGATION_NO;
    if (delegation == DELEGATION_UNKNOWN)
        return manager_unit_is_delegated(&run->manager, path_name(unit));
    return delegation == DELEGATION_YES;
}

static int refuse_scope_settings(const Options *options, Error *error) {
    if (!options->slice && options->properties.count == 0)
        return 0;
    return FAIL(error, ENOTSUP, "%s needs a systemd scope; drop it, or use --containment scope",
                options->slice ? "--slice" : "--property");
}

static int create_cgroup(Run *run, Error *error) {
    const Options *options = run->options;
    AUTO_FREE char *name = string_format(CGROUP_PREFIX "%s", run->outcome->id);
    AUTO_FREE char *own = NULL;
    CgroupLimits limits = limits_of(run);
    unsigned needed = cgroup_controllers_for(&limits);

    int r = refuse_scope_settings(options, error);
    if (r == 0)
        r = cgroup_find_own(&own, error);
    if (r < 0)
        return r;
    if ((needed || options_show_usage(options)) && is_delegated(run, own)) {
        r = keeper_enter(run->ledger, own, name, error);
        if (r < 0 && needed)
            return r;
    }
    return create_payload_cgroup(run, own, name, error);
}

static int create_subreaper(Run *run, Error *error) {
    const char *limit = first_limit(run->options);

    if (limit)
        return FAIL(error, ENOTSUP, "%s needs a cgroup; drop it, or use another --containment",
                    limit);
    return refuse_scope_settings(run->options, error);
}

static bool outer_run_has_no_cgroup(void) {
    const char *used = getenv("NSRUN_CONTAINMENT_USED");
    return used && string_equal(used, containment_names[CONTAINMENT_SUBREAPER]);
}

Candidates containment_candidates(Run *run) {
    Containment named = run->options->containment;
    Usec patience = named == CONTAINMENT_AUTO ? MANAGER_PATIENCE_AUTO : MANAGER_PATIENCE_NAMED;
    Candidates candidates = {
        .kinds = {CONTAINMENT_SCOPE, CONTAINMENT_CGROUP, CONTAINMENT_SUBREAPER},
        .count = 3,
    };
    AUTO_FREE char *own = NULL;
    Error unused;

    run->manager = manager_new(deadline_in(deadline_first(patience, run->options->arm_timeout)));
    if (named != CONTAINMENT_AUTO) {
        candidates.kinds[0] = named;
        candidates.count = 1;
    } else if (run->options->nested && outer_run_has_no_cgroup()) {
        /* If the outer run killed this one, nobody would remove a cgroup. */
        candidates.kinds[0] = CONTAINMENT_SUBREAPER;
        candidates.kinds[2] = CONTAINMENT_SCOPE;
    } else if (run->options->nested ||
               (run->manager.addresses.count > 0 && cgroup_find_own(&own, &unused) == 0 &&
                is_delegated(run, own))) {
        /* A scope is a sibling of the caller's unit, and would leave its limits. */
        candidates.kinds[0] = CONTAINMENT_CGROUP;
        candidates.kinds[1] = CONTAINMENT_SCOPE;
    }
    return candidates;
}

int containment_create(Run *run, Containment kind, Error *error) {
    static int (*const create[])(Run *, Error *) = {
        [CONTAINMENT_SCOPE] = create_scope,
        [CONTAINMENT_CGROUP] = create_cgroup,
        [CONTAINMENT_SUBREAPER] = create_subreaper,
    };
    return create[kind](run, error);
}

int containment_confirm(Run *run, Error *error) {
    return run->outcome->containment == CONTAINMENT_SCOPE ? scope_confirm(&run->manager, error) : 0;
}

int containment_remove(Run *run, Error *error) {
    Ledger *ledger = run->ledger;

    release_fd(&run->cgroup);
    int r = ledger->cgroup[0] ? cgroup_remove(ledger->cgroup, error) : 0;
    if (r < 0)
        return r;
    ledger->cgroup[0] = '\0';

    /* A manager that was given up on may have made the scope since. */
    if (ledger->scope_requested && !ledger->scope_exists && note_scope_cgroup(run))
        ledger->scope_exists = true;
    return keeper_leave(ledger, error);
}

int containment_await_scope(Run *run, Error *error) {
    const Ledger *ledger = run->ledger;
    AUTO_FREE char *unit = containment_unit_name(run);

    if (!ledger->scope_exists)
        return 0;
    return scope_await_end(unit, ledger->scope_cgroup[0] ? ledger->scope_cgroup : NULL, error);
}
