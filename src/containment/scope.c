/* A transient systemd scope, with the authority in one child cgroup and the payload in another. */
#include "cgroup/scope.h"

#include <fcntl.h>
#include <string.h>

#include "base/escape.h"
#include "base/path.h"
#include "cgroup/cgroup.h"
#include "cgroup/hierarchy.h"
#include "cgroup/login.h"
#include "cgroup/readback.h"
#include "ns/user.h"
#include "src/containment/kind.h"

/* systemd's own deadlines are a backstop, for when the authority can no longer keep its own. */
#define BACKSTOP_MARGIN (60 * SECOND)
#define COPY_ALLOWANCE (SECOND * 3600)
#define SUSPENSION_ALLOWANCE (SECOND * 3600 * 24)

/* The cpu controller is slow to turn on, and doing so changes how the whole slice is scheduled. */
static unsigned controllers_to_delegate(const Options *options) {
    return ALWAYS_DELEGATED | (options->millicpus ? CONTROLLER_CPU : 0U);
}

static Usec longest_run(const Plan *plan) {
    const Options *options = plan->options;

    if (!options->timeout)
        return NEVER;
    return options->arm_timeout + options->timeout + options->settle + options->drain +
           BACKSTOP_MARGIN + (options->on_timeout ? options->on_timeout_limit : 0) +
           (options->keep ? COPY_ALLOWANCE : 0) +
           (plan->caller.has_terminal ? SUSPENSION_ALLOWANCE : 0);
}

char *containment_unit_name(const char *suite, const char *id) {
    return scope_name(suite, id);
}

/* The caller's limits come first, so that a --property of the same name replaces one. */
static Strings list_properties(const ContainmentSearch *search) {
    const Strings *named = &search->plan->options->properties;
    Strings properties = {0};

    caller_limits_list_properties(&search->caller_limits, &properties);
    for (size_t i = 0; i < named->count; i++)
        strings_add(&properties, named->items[i]);
    return properties;
}

static int check_properties(const ContainmentSearch *search, int scope, const Strings *properties,
                            Error *error) {
    const Strings *named = &search->plan->options->properties;

    int r = cgroup_check_properties(scope, named, error);
    if (r < 0 || properties->count == named->count || search->caller_limits.is_hybrid)
        return r;
    r = cgroup_check_properties(scope, properties, error);
    if (r < 0)
        error_prefix(error, "a scope would escape the caller's limits");
    return r;
}

static int request_scope(ContainmentSearch *search, ScopeRecord *scope, const Strings *properties,
                         Error *error) {
    const Options *options = search->plan->options;
    AUTO_FREE char *slice = containment_slice(options);
    AUTO_TEXT Text description = {0};

    /* Arguments may be secrets, and every user can read this. */
    AUTO_FREE char *program = must_have(strndup(path_name(options->payload[0]), 64));
    text_format(&description, "nsrun suite '%s': ", options->suite);
    escape_line(&description, program);

    ScopeRequest request = {
        .unit = scope->unit,
        .description = description.data,
        .slice = slice,
        .stop_timeout = options->drain + BACKSTOP_MARGIN,
        .runtime_max = longest_run(search->plan),
        .controllers = controllers_to_delegate(options),
        .properties = properties,
    };
    scope->exists = scope->requested = true;
    int r = scope_request(&search->manager, &request, error);
    /* The launcher's library can be loaded while the manager works. */
    if (r == 0 && options->scratch != SCRATCH_DIR)
        user_preload();
    if (r == 0)
        r = scope_await_entry(&search->manager, error);
    scope->exists = r == 0;
    return r;
}

/* Fails unless this process is in the scope. */
static int note_scope_cgroup(ScopeRecord *scope, Error *error) {
    AUTO_FREE char *path = NULL;
    int r = scope_find_cgroup(scope->unit, &path, error);
    if (r == 0)
        format_into(scope->cgroup, sizeof scope->cgroup, "%s", path);
    return r;
}

/* The kernel enables controllers for a cgroup's children only once it has no process itself. */
static int move_aside(int scope, int leaf, unsigned controllers) {
    int r = cgroup_attach(leaf, 0);
    int offered = r < 0 ? r : cgroup_controllers_offered(scope);
    if (offered < 0)
        return offered;
    return cgroup_switch_controllers(scope, (unsigned)offered & controllers, true);
}

/* With the authority in a leaf of its own, the scope outlives cgroup.kill and an OOM kill. */
static int divide_scope(ContainmentSearch *search, const Strings *properties, Error *error) {
    const Options *options = search->plan->options;
    const char *path = search->resources->record->scope.cgroup;
    AUTO_FREE char *leaf_path = path_join(path, "keeper");
    AUTO_CLOSE int scope = dir_open_at(AT_FDCWD, path);

    if (scope < 0)
        return FAIL(error, scope, "cannot open %s: %m; use another --containment", path);
    int r = check_properties(search, scope, properties, error);
    if (r < 0)
        return r;
    AUTO_CLOSE int leaf = cgroup_create(leaf_path, error);
    if (leaf < 0)
        return leaf;
    r = move_aside(scope, leaf, controllers_to_delegate(options));
    if (r < 0)
        return FAIL(error, r, "cannot arrange the cgroups of %s: %m; use another --containment",
                    path);
    return containment_create_cgroup(search, path, "payload", error);
}

static int create(ContainmentSearch *search, Error *error) {
    const Plan *plan = search->plan;
    ScopeRecord *scope = &search->resources->record->scope;
    AUTO_FREE char *unit = containment_unit_name(plan->options->suite, plan->id);
    AUTO_FREE char *own = NULL;

    if (plan->options->nested)
        return FAIL(error, EINVAL,
                    "a nested run lives inside the outer one and takes no scope; use another "
                    "--containment");
    format_into(scope->unit, sizeof scope->unit, "%s", unit);
    int r = manager_check_present(&search->manager, error);
    if (r == 0)
        r = cgroup_find_own(&own, error);
    if (r == 0)
        r = login_check_manager_lasts(own, error);
    if (r == 0)
        r = containment_read_caller_limits(search, own, error);
    if (r < 0)
        return r;

    Strings properties = list_properties(search);
    r = request_scope(search, scope, &properties, error);
    if (r == 0)
        r = note_scope_cgroup(scope, error);
    if (r == 0)
        r = divide_scope(search, &properties, error);
    strings_free(&properties);
    return r;
}

static int confirm(ContainmentSearch *search, Error *error) {
    return scope_confirm(&search->manager, error);
}

/* systemd removes the scope once it is empty. A manager that answered too late may have made one
 * after all, and that is noted here so that its end is awaited. */
static int note_late_scope(ResourceRecord *record, Error *error) {
    ScopeRecord *scope = &record->scope;

    if (scope->requested && !scope->exists && note_scope_cgroup(scope, error) == 0)
        scope->exists = true;
    return 0;
}

static int await_end(const ResourceRecord *record, Usec patience, Error *error) {
    const ScopeRecord *scope = &record->scope;

    /* Processes that outlived KILL keep their cgroup, and with it the scope. */
    if (!scope->exists || record->cgroup[0])
        return 0;
    return scope_await_end_within(scope->unit, scope->cgroup[0] ? scope->cgroup : NULL, patience,
                                  error);
}

const ContainmentKind scope_kind = {create, confirm, note_late_scope, await_end};
