#include "src/authority/fallback.h"

#include "ns/apparmor.h"
#include "ns/unmapped.h"
#include "ns/user.h"
#include "src/containment/containment.h"
#include "src/run/environment.h"
#include "src/runtimes/agents/agent.h"

typedef struct {
    Attempt *attempt;
    ContainmentSearch containments;
    Outcome *outcome;
    Text reasons;     /* for all that was passed over */
    bool weighs_harm; /* whether to call user_namespace_would_harm while the launcher sets up */
} FallbackSearch;

static void pass_over(FallbackSearch *search, const char *wanted, const Error *why) {
    outcome_add_fallback(search->outcome, wanted, why->text);
    text_format(&search->reasons, " [%s: %s]", wanted, why->text);
}

static bool checkout_uses_unmapped_ids(const Plan *plan, Error *why) {
    return unmapped_ids_are_used(".", why) ||
           (plan->repository && !string_equal(plan->repository, plan->directory) &&
            unmapped_ids_are_used(plan->repository, why));
}

/* A tmpfs that nobody asked for is not worth a user namespace that does harm. Root in a container
 * lacks CAP_SYS_ADMIN, but its suite may well chown or switch users. */
static bool user_namespace_would_harm(const Plan *plan, Error *why) {
    const char *command = plan->options->payload[0];
    const Toolchain *toolchain = toolchains_harmed_by_user_namespace(&plan->toolchains);

    if (user_namespace_would_cost_capabilities()) {
        error_set(why, "a user namespace would take the caller's capabilities from the payload; "
                       "accept that with --scratch tmpfs, or add CAP_SYS_ADMIN");
        return true;
    }
    if (!user_namespace_is_needed())
        return false;
    if (checkout_uses_unmapped_ids(plan, why))
        error_set(why, "%s, which files lose when they are rewritten in a user namespace",
                  why->text);
    else if (toolchain)
        error_set(why, "in a user namespace %s %s", toolchain->name,
                  toolchain->harm_of_user_namespace);
    else if (user_namespace_disarms(command, environment_get(plan->options, "PATH")))
        error_set(why, "%s would not gain its rights in a user namespace", command);
    else
        return false;
    error_advise(why, "for a tmpfs without one, use " SUDO_NSRUN " --user \"$USER\"");
    return true;
}

static LaunchFailure try_launcher(FallbackSearch *search, Scratch scratch, bool born_in_cgroup,
                                  Error *error) {
    LaunchFailure failure = attempt_start(search->attempt, scratch, born_in_cgroup, error);
    if (failure == LAUNCH_OK && search->weighs_harm &&
        user_namespace_would_harm(search->attempt->spec.plan, error))
        failure = attempt_discard(search->attempt, error);
    if (failure == LAUNCH_OK)
        failure = containment_confirm(&search->containments, error) < 0
                      ? LAUNCH_IMPOSSIBLE
                      : attempt_await_ready(search->attempt, error);
    spawn_end(&search->attempt->spec.spawn);
    return failure;
}

static LaunchFailure try_scratch(FallbackSearch *search, Scratch scratch, Error *error) {
    const Attempt *attempt = search->attempt;
    Ledger *ledger = attempt->ledger;

    LaunchFailure failure = try_launcher(search, scratch, true, error);
    /* Some kernels kill a child that is born into a cgroup if its parent's was ever killed. */
    if (failure == LAUNCH_IMPOSSIBLE && attempt->spec.spawn.in_cgroup &&
        ledger->course.payload_ended && !ledger->launch.started)
        failure = try_launcher(search, scratch, false, error);
    if (failure == LAUNCH_OK)
        ledger->resources.scratch = scratch;
    return failure;
}

static const char *tmpfs_option(const Options *options) {
    if (options->tmp_size)
        return "--tmp-size";
    return options->tmp_inodes ? "--tmp-inodes" : NULL;
}

/* The look at the checkout would add several percent to a short run, and seldom finds anything. So
 * it is made while the launcher sets up, unless discarding that launcher would leave a trace or
 * a display behind. For root the answer takes no look at all. */
static LaunchFailure try_optional_tmpfs(FallbackSearch *search, Error *error) {
    const LaunchSpec *spec = &search->attempt->spec;
    const Plan *plan = spec->plan;
    bool looks_first = plan->by_root || plan->display || spec->trace >= 0;

    if (looks_first && !plan->account && user_namespace_would_harm(plan, error))
        return LAUNCH_NO_NAMESPACE;
    search->weighs_harm = !looks_first;
    LaunchFailure failure = try_scratch(search, SCRATCH_TMPFS, error);
    search->weighs_harm = false;
    search->outcome->user_namespace_optional = failure == LAUNCH_OK && spec->spawn.user_namespace;
    return failure;
}

static LaunchFailure try_scratches(FallbackSearch *search, Error *error) {
    const Plan *plan = search->attempt->spec.plan;
    const Options *options = plan->options;
    const char *needs_tmpfs = tmpfs_option(options);

    if (options->scratch == SCRATCH_DIR && needs_tmpfs) {
        error_set(error, "%s needs a tmpfs; drop it, or drop --scratch dir", needs_tmpfs);
        return LAUNCH_IMPOSSIBLE;
    }
    if (options->scratch != SCRATCH_AUTO)
        return try_scratch(search, options->scratch, error);

    bool optional = !needs_tmpfs && !plan->namespaces;
    LaunchFailure failure =
        optional ? try_optional_tmpfs(search, error) : try_scratch(search, SCRATCH_TMPFS, error);
    if (failure == LAUNCH_NO_NAMESPACE && needs_tmpfs)
        error_prefix(error, "%s needs a tmpfs", needs_tmpfs);
    if (failure != LAUNCH_NO_NAMESPACE || !optional)
        return failure;
    pass_over(search, scratch_names[SCRATCH_TMPFS], error);
    return try_scratch(search, SCRATCH_DIR, error);
}

static LaunchFailure try_containment(FallbackSearch *search, Containment kind, Error *error) {
    Resources *resources = search->attempt->resources;
    Error removal;

    LaunchFailure failure = containment_create(&search->containments, kind, error) < 0
                                ? LAUNCH_NO_CONTAINMENT
                                : try_scratches(search, error);
    if (failure != LAUNCH_NO_CONTAINMENT)
        return failure;
    resources->record->containment = CONTAINMENT_AUTO;
    if (containment_remove(resources, &removal) < 0)
        return LAUNCH_IMPOSSIBLE;
    if (search->containments.candidate_count > 1)
        pass_over(search, containment_names[kind], error);
    return failure;
}

/* No other containment could help then, so the list of their reasons would only hide this one. */
static bool explain_missing_controller(const Plan *plan, Error *error) {
    const struct {
        const char *option, *controller;
        bool wanted;
    } limits[] = {{"--memory", "memory", plan->options->memory > 0},
                  {"--pids", "pids", plan->options->pids > 0},
                  {"--cpus", "cpu", plan->options->millicpus > 0}};
    Error why;

    if (plan->options->containment == CONTAINMENT_SUBREAPER)
        return false;
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].wanted && machine_lacks_controller(limits[i].controller, &why)) {
            error_set(error, "%s needs the %s controller of cgroup v2, and %s, or drop %s",
                      limits[i].option, limits[i].controller, why.text, limits[i].option);
            return true;
        }
    return false;
}

int fall_back_until_ready(Attempt *attempt, Outcome *outcome, Error *error) {
    const Plan *plan = attempt->spec.plan;
    int r = root_lay_out(&attempt->resources->root, plan->account, plan->runtime_dir, plan->home,
                         error);
    if (r < 0)
        return r;
    if (plan->options->blame)
        agents_lay_out(attempt->resources->root.dir);

    FallbackSearch search = {
        attempt,
        containment_search_begin(plan, attempt->resources, attempt->ledger, attempt->loop),
        outcome,
    };
    size_t count = search.containments.candidate_count;
    LaunchFailure failure = LAUNCH_NO_CONTAINMENT;

    for (size_t i = 0; i < count && failure == LAUNCH_NO_CONTAINMENT; i++)
        failure = try_containment(&search, search.containments.candidates[i], error);
    containment_search_end(&search.containments);
    if (failure == LAUNCH_NO_CONTAINMENT && !explain_missing_controller(plan, error) && count > 1)
        error_set(error, "no containment can give what was asked:%s", text_string(&search.reasons));
    text_free(&search.reasons);
    apparmor_leave_profile();
    return failure == LAUNCH_OK ? 0 : -ENOTSUP;
}
