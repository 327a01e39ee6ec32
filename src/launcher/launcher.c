/* The order of the steps matters. The cgroup comes first, so that all that follows is contained.
 * The namespaces come before anything opens a path in them. Privileges go after all that needs
 * them, and the resource limits come last. A step that fails leaves its error in the
 * LaunchResult, with a class that tells the authority what to fall back from. */
#include "src/launcher/launcher.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/inet_query.h"
#include "base/path.h"
#include "base/process.h"
#include "cgroup/cgroup.h"
#include "ns/apparmor.h"
#include "ns/rlimit.h"
#include "src/blame/filter.h"
#include "src/launcher/confine.h"
#include "src/launcher/display.h"
#include "src/launcher/init.h"
#include "src/launcher/namespaces.h"
#include "src/launcher/pin.h"
#include "src/launcher/variables.h"
#include "src/run/messages.h"
#include "src/run/trace.h"

typedef struct {
    const LaunchSpec *spec;
    LaunchResult *result;
    Places places;
    int pinned;   /* see pin_command */
    int listener; /* of the hook of --blame, until the authority has it */
} Launcher;

/* The verdict comes from the result, and never from this exit status. */
static _Noreturn void give_up(Launcher *launcher, LaunchFailure failure, const Error *error) {
    launcher->result->error = *error;
    launcher->result->failure = failure;
    _exit(EX_SOFTWARE);
}

/* This may block, since the authority keeps the deadlines. */
static void trace(const Launcher *launcher, const char *event) {
    AUTO_TEXT Text line = {0};

    if (launcher->spec->trace < 0)
        return;
    trace_add_line(&line, "launcher", event);
    (void)fd_write_all(launcher->spec->trace, line.data, line.length);
}

static int join_cgroup(const LaunchSpec *spec, Error *error) {
    int r = cgroup_attach(spec->cgroup, 0);
    if (r < 0)
        return FAIL(error, r, "cannot enter the cgroup %s: %m; run in a unit with Delegate=yes",
                    spec->cgroup_path);
    return 0;
}

static int redirect_streams(const LaunchSpec *spec, Error *error) {
    for (int i = 0; i < 2; i++)
        if (spec->output[i] >= 0 && dup2(spec->output[i], STDOUT_FILENO + i) < 0)
            return FAIL(error, errno, "cannot redirect the payload's output: %m; drop --until");
    if (spec->plan->options->inherit_stdin)
        return 0;
    AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (null < 0 || dup2(null, STDIN_FILENO) < 0)
        return FAIL(error, errno, "cannot open /dev/null: %m; drop --inherit-stdin 0");
    return 0;
}

/* /dev/stdout and its like open a pipe anew, and root's pipes are closed to others. Each is opened
 * up only in the direction that the payload has anyway: its owner could write to its stdin, which
 * may be the script of root's shell. */
static int open_up_pipes(Error *error) {
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        struct statfs system;
        struct stat status;
        bool reads = (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY;
        if (fstatfs(fd, &system) < 0 || fstat(fd, &status) < 0)
            return FAIL(error, errno, "cannot look at descriptor %d: %m; try again", fd);
        /* Without CAP_FOWNER, root cannot change a pipe of the user's own, and has no need to. */
        if (system.f_type == PIPEFS_MAGIC)
            (void)fchmod(fd, (status.st_mode & 0777) | (reads ? 0044 : 0022));
    }
    return 0;
}

/* The private HOME is held open, so that it is scanned even if the suite moves it. */
static int open_home(Launcher *launcher, Error *error) {
    Places *places = &launcher->places;

    for (Place *place = places->items; place < places->items + places->count; place++)
        if (place->area == AREA_HOME &&
            (place->fd = dir_open_at(launcher->spec->root, ROOT_HOME)) < 0)
            return FAIL(error, place->fd, "cannot open the private home: %m; try again");
    return 0;
}

static int pin(Launcher *launcher, Error *error) {
    const Plan *plan = launcher->spec->plan;
    const Options *options = plan->options;
    AUTO_GIVE_BACK OwnRights own = {0};

    int r = account_borrow(plan->account, &own, error);
    return r < 0 ? r
                 : pin_command(options->payload[0], options->pin_sha256, &launcher->pinned, error);
}

static int report_ready(Launcher *launcher, Error *error) {
    AUTO_CLOSE int self = process_open_pidfd(getpid());
    if (self < 0)
        return FAIL(error, self, "cannot open a pidfd: %m; use Linux 5.10 or later");
    trace(launcher, "group-reported");

    /* The hook cannot open this itself for a network that it is not in. */
    const bool has_network = launcher->spec->plan->options->private_areas & PRIVATE_NET;
    AUTO_CLOSE int ports = has_network && launcher->listener >= 0 ? inet_query_open() : -1;
    int fds[CHANNEL_FDS_MAX] = {
        [READY_PIDFD] = self, [READY_LISTENER] = launcher->listener, [READY_PORT_QUERY] = ports};
    places_lend_fds(&launcher->places, fds + READY_PLACES);
    int r = channel_send_fds(launcher->spec->channel, MESSAGE_READY, 0, fds,
                             READY_PLACES + launcher->places.count);
    release_fd(&launcher->listener);
    return r < 0 ? FAIL(error, r, "cannot reach the authority: %m; try again") : 0;
}

/* With --user this starts as root, and PATH is the suite's from the first line on. Root's
 * privilege is given up last, since Landlock and seccomp would otherwise need no_new_privs. */
static int prepare(Launcher *launcher, Error *error) {
    const LaunchSpec *spec = launcher->spec;
    const Plan *plan = spec->plan;

    variables_apply(spec);
    int r = open_home(launcher, error);
    if (r == 0 && plan->options->pin_sha256)
        r = pin(launcher, error);
    if (r == 0 && plan->display)
        r = display_start(spec, error);
    if (r == 0)
        r = redirect_streams(spec, error);
    if (r == 0 && plan->account)
        r = open_up_pipes(error);
    if (r == 0 && plan->options->confine)
        r = confine(spec, &launcher->places, error);
    /* A suite runs even without the hook. The authority says why there is none. */
    if (r == 0 && spec->blame)
        launcher->listener =
            filter_install(plan->options->private_areas & PRIVATE_NET, &spec->blame->no_hook);
    if (r == 0)
        r = account_become(plan->account, error);
    return r < 0 ? r : report_ready(launcher, error);
}

static void await_message(Launcher *launcher, MessageKind kind) {
    const LaunchSpec *spec = launcher->spec;
    Message message;
    Error error;

    int r = wait_readable(spec->channel, deadline_in(spec->plan->options->gate_timeout));
    if (r == 0) {
        error_set(&error, "the gate did not open in time; raise --gate-timeout-ms");
        give_up(launcher, LAUNCH_REFUSED, &error);
    }
    if (r > 0)
        r = channel_receive(spec->channel, &message);
    if (r < 0) {
        errno_select(r);
        error_set(&error, "the launcher cannot hear the authority: %m; try again");
        give_up(launcher, LAUNCH_REFUSED, &error);
    }
    if (r == 0 || message.kind != (int)kind)
        _exit(EX_SOFTWARE);
}

/* Yama lets only ancestors attach a debugger, and --on-timeout is the payload's sibling. So admit
 * the authority's descendants, or, in a PID namespace, where the authority has no pid, every
 * process of the same user. The call fails where there is no Yama. */
static void admit_debuggers(const Plan *plan) {
    (void)prctl(PR_SET_PTRACER,
                plan_has_init(plan) ? PR_SET_PTRACER_ANY : (unsigned long)getppid());
}

static _Noreturn void execute(Launcher *launcher) {
    const Plan *plan = launcher->spec->plan;
    const Options *options = plan->options;
    Error error;

    trace(launcher, "payload-exec");
    /* Last, because nsrun's own steps might not fit in them. */
    for (size_t i = 0; i < options->rlimits.count; i++)
        if (rlimit_apply(options->rlimits.items[i], &error) < 0)
            give_up(launcher, LAUNCH_REFUSED, &error);
    if (options->on_timeout)
        admit_debuggers(plan);
    caller_restore(&plan->caller);

    if (!options->pin_sha256)
        execvp(options->payload[0], options->payload);
    else if (launcher->pinned >= 0)
        fexecve(launcher->pinned, options->payload, environ);
    else
        errno_select(launcher->pinned);
    launcher->result->exec_failure = errno;

    AUTO_FREE char *found = path_find_command(options->payload[0], getenv("PATH"));
    launcher->result->command_exists = found != NULL;
    /* execvp also says EACCES for a directory of PATH that it could not search. */
    if (!found && errno == ENOENT && launcher->result->exec_failure == EACCES)
        launcher->result->exec_failure = ENOENT;
    _exit(EX_SOFTWARE);
}

void launcher_run(const LaunchSpec *spec, LaunchResult *result) {
    Launcher launcher = {spec, result, spec->plan->places, .pinned = -1, .listener = -1};
    Error error;

    result->started = true;
    if (spec->cgroup >= 0 && !spec->spawn.in_cgroup && join_cgroup(spec, &error) < 0)
        give_up(&launcher, LAUNCH_NO_CONTAINMENT, &error);
    if (spec->spawn.namespaces && namespaces_set_up(spec, &launcher.places, &error) < 0)
        give_up(&launcher, LAUNCH_NO_NAMESPACE, &error);
    apparmor_leave_profile();
    if (plan_has_init(spec->plan)) {
        await_message(&launcher, MESSAGE_IN_GROUP);
        if (init_fork_payload(spec, result, &error) < 0)
            give_up(&launcher, LAUNCH_IMPOSSIBLE, &error);
    }
    if (prepare(&launcher, &error) < 0)
        give_up(&launcher, LAUNCH_IMPOSSIBLE, &error);
    await_message(&launcher, MESSAGE_RELEASE);
    execute(&launcher);
}
