#include "src/run/launcher.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/path.h"
#include "cgroup/cgroup.h"
#include "ns/rlimit.h"
#include "src/report/verdict.h"
#include "src/run/confine.h"
#include "src/run/display.h"
#include "src/run/enclosure.h"
#include "src/run/environment.h"
#include "src/run/init.h"
#include "src/run/pin.h"
#include "src/run/sentinel.h"

static _Noreturn void give_up(Run *run, LaunchFailure failure, const Error *error) {
    run->ledger->launch_error = *error;
    run->ledger->launch_failure = failure;
    _exit(EXIT_REFUSED);
}

static int join_cgroup(const Run *run, Error *error) {
    int r = cgroup_attach(run->cgroup, 0);
    if (r < 0)
        return FAIL(error, r, "cannot enter the cgroup %s: %m; run in a unit with Delegate=yes",
                    run->ledger->cgroup);
    return 0;
}

static int make_runtime_dir(const Run *run, Error *error) {
    if (mkdirat(run->root.dir, ROOT_RUNTIME, 0700) < 0)
        return FAIL(error, errno, "cannot create the runtime directory: %m; make room in the base");
    environment_set_path("XDG_RUNTIME_DIR", run->root.path, ROOT_RUNTIME);
    return 0;
}

static int redirect_streams(const Run *run, Error *error) {
    if (run->sentinel)
        sentinel_redirect(run->sentinel);
    if (run->options->inherit_stdin)
        return 0;
    AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0)
        return FAIL(error, errno, "cannot open /dev/null: %m; drop --inherit-stdin 0");
    return 0;
}

static int report_ready(Run *run, Error *error) {
    AUTO_CLOSE int self = process_open_pidfd(getpid());
    if (self < 0)
        return FAIL(error, self, "cannot open a pidfd: %m; use Linux 5.10 or later");
    run_trace(run, "group-reported");

    int fds[AREA_COUNT + 1] = {[AREA_COUNT] = self};
    memcpy(fds, run->areas, sizeof run->areas);
    int r = channel_send_fds(run->launcher, MESSAGE_READY, 0, fds, COUNT_OF(fds));
    return r < 0 ? FAIL(error, r, "cannot reach the authority: %m; try again") : 0;
}

/* `pinned` gets the copy to execute, or stays negative. */
static int prepare(Run *run, int *pinned, Error *error) {
    const Options *options = run->options;
    /* Unless a step here needs it, the environment is made while the others shake hands. */
    bool environment_first =
        run->plan.runtime_dir || options->pin_sha256 || run->plan.display || options->confine;
    int r = 0;

    if (environment_first)
        environment_apply(options, run->outcome, run->root.path);
    if (run->plan.runtime_dir)
        r = make_runtime_dir(run, error);
    if (r == 0 && options->pin_sha256)
        r = pin_command(options->payload[0], options->pin_sha256, pinned, error);
    if (r == 0 && run->plan.display)
        r = display_start(run, error);
    if (r == 0)
        r = redirect_streams(run, error);
    if (r == 0 && options->confine)
        r = confine(run, error);
    if (r == 0)
        r = report_ready(run, error);
    if (!environment_first)
        environment_apply(options, run->outcome, run->root.path);
    return r;
}

static _Noreturn void refuse(Run *run, const Error *error) {
    outcome_refuse(run->outcome, error);
    _exit(EXIT_REFUSED);
}

static void await_word(Run *run, MessageKind word) {
    Message message;
    Error error;

    if (wait_readable(run->launcher, deadline_in(run->options->gate_timeout)) == 0) {
        error_set(&error, "the gate did not open in time; raise --gate-timeout-ms");
        refuse(run, &error);
    }
    if (channel_receive(run->launcher, &message) <= 0 || message.kind != (int)word)
        _exit(EXIT_REFUSED);
}

static _Noreturn void execute(Run *run, int pinned) {
    const Options *options = run->options;
    Error error;

    run_trace(run, "payload-exec");
    /* Last, because nsrun's own steps might not fit in them. */
    for (size_t i = 0; i < options->rlimits.count; i++)
        if (rlimit_apply(options->rlimits.items[i], &error) < 0)
            refuse(run, &error);
    caller_restore(&run->caller);

    if (!options->pin_sha256)
        execvp(options->payload[0], options->payload);
    else if (pinned >= 0)
        fexecve(pinned, options->payload, environ);
    else
        errno_select(pinned);
    run->outcome->exec_failure = errno;

    AUTO_FREE char *found = path_find_command(options->payload[0], getenv("PATH"));
    run->outcome->command_exists = found != NULL;
    _exit(EXIT_CANNOT_EXECUTE);
}

void launcher_run(Run *run, const Spawn *spawn) {
    Error error;
    int pinned = -1;

    run->ledger->launcher_born = true;
    run->role = "launcher";
    release_fd(&run->peer);

    if (run->cgroup >= 0 && !spawn->in_cgroup && join_cgroup(run, &error) < 0)
        give_up(run, LAUNCH_NO_CONTAINMENT, &error);
    if (spawn->namespaces && enclosure_enter(run, spawn, &error) < 0)
        give_up(run, LAUNCH_NO_NAMESPACE, &error);
    if (plan_has_init(&run->plan)) {
        await_word(run, MESSAGE_PLACED);
        if (init_fork_payload(run, &error) < 0)
            give_up(run, LAUNCH_IMPOSSIBLE, &error);
    }
    if (prepare(run, &pinned, &error) < 0)
        give_up(run, LAUNCH_IMPOSSIBLE, &error);
    await_word(run, MESSAGE_GO);
    execute(run, pinned);
}
