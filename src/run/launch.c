#include "src/run/launch.h"

#include <sched.h>
#include <unistd.h>

#include "base/channel.h"
#include "ns/user.h"
#include "src/run/containment.h"
#include "src/run/group.h"
#include "src/run/launcher.h"
#include "src/run/watch.h"

static bool await_launcher(Run *run) {
    return !run_is_cut_short(run) &&
           watch_once(run, run->ledger->began + run->options->arm_timeout, NULL);
}

static int start_launcher(Run *run, Spawn *spawn, Error *error) {
    Ledger *ledger = run->ledger;
    int ends[2];

    ledger->launch_failure = LAUNCH_OK;
    ledger->launcher_born = run->outcome->payload_ended = false;
    release_fd(&run->launcher);
    if (channel_open(ends) < 0)
        return FAIL(error, errno, "cannot make a socket pair: %m; raise `ulimit -n`");
    pid_t pid = spawn_process(spawn, error);
    run->launcher = ends[pid == 0];
    close(ends[pid != 0]);
    if (pid == 0)
        launcher_run(run, spawn);
    if (pid > 0)
        ledger->launcher = pid;
    return pid;
}

static LaunchFailure explain_failure(Run *run, Error *error) {
    const Outcome *outcome = run->outcome;

    if (run->ledger->launch_failure != LAUNCH_OK) {
        *error = run->ledger->launch_error;
        return run->ledger->launch_failure;
    }
    if (!outcome->payload_ended)
        error_set(error, "the launcher was not ready in time; raise --arm-timeout-ms");
    else if (outcome->payload.signal == SIGKILL && run->options->memory)
        error_set(error, "the launcher was killed, most likely for want of memory; raise --memory");
    else
        error_set(error, "the launcher died (status %d, signal %d); try again",
                  outcome->payload.code, outcome->payload.signal);
    /* A seccomp filter may answer a mount by killing. */
    return outcome->payload.signal == SIGSYS ? LAUNCH_NO_NAMESPACE : LAUNCH_IMPOSSIBLE;
}

static LaunchFailure try_spawn(Run *run, Spawn *spawn, Error *error) {
    int r = start_launcher(run, spawn, error);
    if (r < 0)
        return spawn->namespaces && r != -EAGAIN ? LAUNCH_NO_NAMESPACE : LAUNCH_IMPOSSIBLE;
    if (group_place_launcher(run, error) < 0 || containment_confirm(run, error) < 0)
        return LAUNCH_IMPOSSIBLE;

    while (!watch_has_heard(run, MESSAGE_READY) && !run->outcome->payload_ended &&
           await_launcher(run))
        continue;
    if (watch_has_heard(run, MESSAGE_READY) && !run->outcome->payload_ended)
        return LAUNCH_OK;
    if (!run->outcome->payload_ended && run->ledger->launcher)
        kill(run->ledger->launcher, SIGKILL);
    return explain_failure(run, error);
}

static LaunchFailure try_scratch(Run *run, Scratch scratch, Error *error) {
    Spawn spawn = {
        .namespaces = run->plan.namespaces | (scratch == SCRATCH_TMPFS ? CLONE_NEWNS : 0UL),
        .cgroup = run->cgroup,
    };

    run->outcome->scratch = scratch;
    LaunchFailure failure = try_spawn(run, &spawn, error);
    /* Some kernels kill a child that is born into a cgroup if its parent's was ever killed. */
    if (failure == LAUNCH_IMPOSSIBLE && spawn.in_cgroup && run->outcome->payload_ended &&
        !run->ledger->launcher_born) {
        spawn.cgroup = -1;
        failure = try_spawn(run, &spawn, error);
    }
    if (failure != LAUNCH_OK)
        run->outcome->scratch = SCRATCH_AUTO;
    return failure;
}

static const char *tmpfs_option(const Options *options) {
    if (options->tmp_size)
        return "--tmp-size";
    return options->tmp_inodes ? "--tmp-inodes" : NULL;
}

/* Root in a container lacks CAP_SYS_ADMIN, but its suite may well chown, switch users or read
 * another user's checkout. A tmpfs that nobody asked for is not worth the loss of that. */
static LaunchFailure try_optional_tmpfs(Run *run, Error *error) {
    if (!user_namespace_would_cost_capabilities())
        return try_scratch(run, SCRATCH_TMPFS, error);
    error_set(error, "a user namespace would take the caller's capabilities from the payload; "
                     "accept that with --scratch tmpfs, or add CAP_SYS_ADMIN");
    return LAUNCH_NO_NAMESPACE;
}

static LaunchFailure try_scratches(Run *run, Error *error) {
    const Options *options = run->options;
    const char *needs_tmpfs = tmpfs_option(options);

    if (options->scratch == SCRATCH_DIR && needs_tmpfs) {
        error_set(error, "%s needs a tmpfs; drop it, or drop --scratch dir", needs_tmpfs);
        return LAUNCH_IMPOSSIBLE;
    }
    if (options->scratch != SCRATCH_AUTO)
        return try_scratch(run, options->scratch, error);

    bool optional = !needs_tmpfs && !run->plan.namespaces;
    LaunchFailure failure =
        optional ? try_optional_tmpfs(run, error) : try_scratch(run, SCRATCH_TMPFS, error);
    if (failure == LAUNCH_NO_NAMESPACE && needs_tmpfs)
        error_prefix(error, "%s needs a tmpfs", needs_tmpfs);
    if (failure != LAUNCH_NO_NAMESPACE || !optional)
        return failure;
    outcome_add_fallback(run->outcome, scratch_names[SCRATCH_TMPFS], error->text);
    return try_scratch(run, SCRATCH_DIR, error);
}

static void explain_all_failed(const Outcome *outcome, Error *error) {
    AUTO_TEXT Text reasons = {0};
    for (size_t i = 0; i < outcome->fallback_count; i++)
        text_format(&reasons, " [%s: %s]", outcome->fallbacks[i].wanted,
                    outcome->fallbacks[i].why.text);
    error_set(error, "no containment can give what was asked:%s", text_string(&reasons));
}

static LaunchFailure try_containment(Run *run, const Candidates *candidates, Containment kind,
                                     Error *error) {
    LaunchFailure failure = LAUNCH_NO_CONTAINMENT;
    Error removal;

    if (containment_create(run, kind, error) >= 0) {
        run->outcome->containment = kind;
        failure = try_scratches(run, error);
    }
    if (failure != LAUNCH_NO_CONTAINMENT)
        return failure;
    run->outcome->containment = CONTAINMENT_AUTO;
    run->outcome->unit[0] = '\0';
    if (containment_remove(run, &removal) < 0)
        return LAUNCH_IMPOSSIBLE;
    if (candidates->count > 1)
        outcome_add_fallback(run->outcome, containment_names[kind], error->text);
    return failure;
}

int launch(Run *run, Error *error) {
    Candidates candidates = containment_candidates(run);
    LaunchFailure failure = LAUNCH_NO_CONTAINMENT;

    for (size_t i = 0; i < candidates.count && failure == LAUNCH_NO_CONTAINMENT; i++)
        failure = try_containment(run, &candidates, candidates.kinds[i], error);
    manager_close(&run->manager);
    if (failure == LAUNCH_NO_CONTAINMENT && candidates.count > 1)
        explain_all_failed(run->outcome, error);
    return failure == LAUNCH_OK ? 0 : -ENOTSUP;
}
