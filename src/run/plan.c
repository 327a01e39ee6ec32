#include "src/run/plan.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/random.h"
#include "ns/readonly.h"
#include "ns/xsocket.h"
#include "src/run/allowed.h"
#include "src/run/environment.h"
#include "src/run/marker.h"
#include "src/runtimes/agents/files.h"
#include "src/toolchains/presets.h"

/* A directory that is missing, or is a link into another private area, needs no mount. */
static void add_area(Plan *plan, Area area) {
    Strings *paths = &plan->private_paths;
    AUTO_FREE char *path = realpath(area_info[area].place, NULL);

    for (size_t i = 0; path && i < paths->count; i++)
        if (path_beneath(path, paths->items[i]))
            release_memory(&path);
    if (!path)
        return;
    strings_add(paths, path);
    places_add(&plan->places, area, paths->items[paths->count - 1], PLACE_CHANGEABLE);
}

static void choose_places(Plan *plan, unsigned areas) {
    places_add(&plan->places, AREA_TMPDIR, NULL, PLACE_CHANGEABLE);
    if (areas & PRIVATE_TMP) {
        add_area(plan, AREA_TMP);
        add_area(plan, AREA_VAR_TMP);
    }
    if (areas & PRIVATE_SHM)
        add_area(plan, AREA_SHM);
    if (areas & PRIVATE_HOME)
        places_add(&plan->places, AREA_HOME, NULL, PLACE_CHANGEABLE);
    if (areas & PRIVATE_IPC) {
        places_add(&plan->places, AREA_MQUEUE, NULL, PLACE_CHANGEABLE);
        for (Area table = AREA_SYSV_SHM; table <= AREA_SYSV_MSG; table++)
            places_add(&plan->places, table, NULL, PLACE_READ_ONLY);
    }
}

static void choose_namespaces(Plan *plan, const Options *options) {
    unsigned areas = options->private_areas;

    if (areas & PRIVATE_NET)
        host_network_read(&plan->network);
    if (areas & (PRIVATE_TMP | PRIVATE_SHM | PRIVATE_IPC | PRIVATE_PID) ||
        options->never_write.count > 0 || plan->network.hosts.length > 0)
        plan->namespaces |= CLONE_NEWNS;
    plan->namespaces |= (areas & PRIVATE_IPC ? CLONE_NEWIPC : 0UL) |
                        (areas & PRIVATE_PID ? CLONE_NEWPID : 0UL) |
                        (areas & PRIVATE_NET ? CLONE_NEWNET : 0UL);
}

static int add_if_hidden(Plan *plan, const char *what, const char *path, Error *error) {
    for (size_t i = 0; i < plan->private_paths.count; i++) {
        const char *rest = path_beneath(path, plan->private_paths.items[i]);
        if (rest && !*rest && what)
            return FAIL(error, EINVAL,
                        "%s is %s itself, which cannot be both shared and private; use a directory "
                        "beneath it",
                        what, path);
        if (rest && *rest)
            strings_add(&plan->visible, path);
    }
    return 0;
}

/* Both as it is spelled and where its links lead. Without a `what`, it may be missing. */
static int show_path(Plan *plan, const char *what, const char *path, Error *error) {
    AUTO_FREE char *real = realpath(path, NULL);
    if (!real)
        return what ? FAIL(error, errno, "%s %s: %m; name a path that exists", what, path) : 0;

    AUTO_FREE char *spelled = path_join(plan->directory, path);
    path_tidy(spelled);
    int r = add_if_hidden(plan, what, real, error);
    if (r == 0 && !strstr(spelled, "/../") && !string_ends_with(spelled, "/.."))
        r = add_if_hidden(plan, what, spelled, error);
    return r;
}

static int show_named_paths(Plan *plan, Error *error) {
    const Options *options = plan->options;
    const struct {
        const char *what;
        const Strings *paths;
    } lists[] = {{"--bind", &options->bind},
                 {"--write", &options->write},
                 {"--read", &options->read},
                 {"--socket-root", &options->socket_roots},
                 {"--never-write", &options->never_write}};

    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t k = 0; k < lists[i].paths->count; k++)
            if (show_path(plan, lists[i].what, lists[i].paths->items[k], error) < 0)
                return -EINVAL;
    return 0;
}

static void show_implied_paths(Plan *plan) {
    Strings paths = {0};
    Error unused;

    (void)add_if_hidden(plan, NULL, plan->root, &unused);
    environment_named_paths(plan->options, plan->display, &paths, &paths);
    for (size_t i = 0; i < paths.count; i++)
        (void)show_path(plan, NULL, paths.items[i], &unused);
    strings_free(&paths);
}

static void drop_covered_paths(Strings *paths) {
    Strings outermost = {0};
    StringSet kept = {0};

    strings_sort(paths);
    for (size_t i = 0; i < paths->count; i++)
        if (!path_set_covers(&kept, paths->items[i])) {
            string_set_add(&kept, paths->items[i]);
            strings_add(&outermost, paths->items[i]);
        }
    string_set_free(&kept);
    strings_free(paths);
    *paths = outermost;
}

static int list_read_only(Plan *plan, Error *error) {
    const Strings *named = &plan->options->never_write;

    for (size_t i = 0; i < named->count; i++) {
        AUTO_FREE char *spelled = path_join(plan->directory, named->items[i]);
        AUTO_FREE char *real = realpath(spelled, NULL);
        int r = real ? readonly_list_links(spelled, &plan->held_links) : negative_errno();
        if (r < 0)
            return FAIL(error, r, "--never-write %s: %m; name a path that exists", named->items[i]);
        strings_add(&plan->read_only, real);
    }
    strings_sort(&plan->read_only);
    drop_covered_paths(&plan->held_links);
    return 0;
}

static int plan_paths(Plan *plan, Error *error) {
    AUTO_GIVE_BACK OwnRights own = {0};

    if (!plan->directory)
        return FAIL(error, plan->directory_failure,
                    "cannot name the working directory: %m; cd to one that exists");
    if (account_borrow(plan->account, &own, error) < 0 ||
        add_if_hidden(plan, "the working directory", plan->directory, error) < 0 ||
        show_named_paths(plan, error) < 0)
        return -EINVAL;
    show_implied_paths(plan);
    drop_covered_paths(&plan->visible);
    return list_read_only(plan, error);
}

/* The user may have made any link on the way, to have root write where the user cannot. Where the
 * open descriptor lies is compared, because the path can change between two looks. */
static int check_no_link_was_followed(const Plan *plan, Error *error) {
    const char *given = root_base_as_given(plan->options->base);
    AUTO_FREE char *directory = given[0] == '/' ? string_copy("/") : getcwd(NULL, 0);
    char opened[PATH_MAX + 1] = "";

    if (!directory || readlink(fd_path(plan->base).path, opened, PATH_MAX) < 0)
        return FAIL(error, errno, "cannot tell where the base %s is: %m; mount /proc", given);
    AUTO_FREE char *expected = path_resolve_by_name(directory, given);
    AUTO_FREE char *planned = path_parent(plan->root);
    if (string_equal(opened, expected) && string_equal(opened, planned))
        return 0;
    return FAIL(error, ELOOP,
                "the base %s leads through a symbolic link, which --user does not follow; name "
                "the directory itself with --base",
                given);
}

static int plan_check_base(const Plan *plan, Error *error) {
    AUTO_GIVE_BACK OwnRights own = {0};
    struct stat status;

    if (!plan->account)
        return 0;
    AUTO_FREE char *base = path_parent(plan->root);
    AUTO_FREE char *inside = string_format("%s/.", base);
    int r = check_no_link_was_followed(plan, error);
    if (r == 0)
        r = account_borrow(plan->account, &own, error);
    if (r == 0 && stat(inside, &status) < 0)
        r = FAIL(error, errno, "%s cannot reach the base %s: %m; name another with --base",
                 plan->account->name, base);
    return r;
}

static void list_own_paths(Plan *plan, const char *root) {
    const char *names[] = {ROOT_TMP,
                           MARKER_ARM,
                           MARKER_ACK,
                           plan->runtime_dir ? ROOT_RUNTIME : NULL,
                           plan->display ? ROOT_XAUTHORITY : NULL,
                           plan->home ? ROOT_HOME : NULL,
                           plan->options->blame ? NODE_AGENT_FILE : NULL,
                           plan->options->blame ? RUBY_AGENT_FILE : NULL,
                           plan->display ? XSOCKET_LINK : NULL,
                           plan->display ? ROOT_XLOG : NULL};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = names[i] ? path_join(root, names[i]) : NULL;
        if (path)
            strings_add(&plan->own, path);
    }
    if (plan->display)
        strings_add(&plan->own, XSOCKET_DIRECTORY);
    for (size_t i = 0; i < plan->visible.count; i++)
        strings_add(&plan->own, plan->visible.items[i]);
}

/* Naming oneself changes nothing. */
static int find_account(Plan *plan, Error *error) {
    AUTO_FREE Account *account = must_have(calloc(1, sizeof *account));

    int r = account_find(plan->options->user, plan_arm_deadline(plan), account, error);
    if (r < 0)
        return r;
    bool is_caller = account->uid == geteuid() && account->gid == getegid();
    if (!is_caller && plan->by_root) {
        plan->account = account;
        account = NULL;
        return 0;
    }
    account_free(account);
    if (is_caller)
        return 0;
    return FAIL(error, EPERM,
                "only root can run a suite as another user or group (%s); drop --user, or "
                "start it as " SUDO_NSRUN,
                plan->options->user);
}

static void find_project(Plan *plan) {
    plan->directory = getcwd(NULL, 0);
    if (plan->directory)
        plan->repository = path_find_repository(plan->directory);
    else
        plan->directory_failure = errno;
    if (plan->options->no_presets)
        return;
    bool is_elsewhere = plan->repository && !string_equal(plan->repository, plan->directory);
    plan->toolchains =
        toolchains_recognise(plan->options->payload, is_elsewhere ? plan->repository : NULL);
}

int plan_begin(Plan *plan, const Options *options, Error *error) {
    *plan = (Plan){.options = options, .began = clock_now(), .started = clock_wall(), .base = -1};
    plan->by_root = geteuid() == 0;
    /* A file system or the user database may stall, so these come while a signal can still end the
     * process. Without the account, root may not even open the report of a refusal. */
    find_project(plan);
    int r = options->user && plan->by_root ? find_account(plan, error) : 0;
    caller_capture(&plan->caller);
    allowed_list_files(plan, &plan->patterns);
    presets_list_daemons(&plan->toolchains, &plan->daemons);
    allowed_list_processes(plan, &plan->process_patterns);
    if (random_string(plan->id, sizeof plan->id, ALPHANUMERIC) < 0 ||
        random_string(plan->token, sizeof plan->token, HEX_DIGITS) < 0)
        return FAIL(error, errno, "cannot get random bytes: %m; let getrandom through seccomp");
    return r;
}

static int name_root(Plan *plan, Error *error) {
    AUTO_FREE char *base = NULL;

    plan->base = root_open_base(plan->options->base, &base, error);
    if (plan->base < 0)
        return plan->base;
    plan->root = string_format("%s%s" ROOT_PREFIX "%s", base, base[1] ? "/" : "", plan->id);
    return plan_check_base(plan, error);
}

/* Without WAYLAND_DISPLAY, a Wayland client tries wayland-0 in the runtime directory. */
static bool suits_own_display(const char *runtime_dir) {
    AUTO_FREE char *desktop = runtime_dir ? path_join(runtime_dir, "wayland-0") : NULL;
    return runtime_dir && access(runtime_dir, W_OK) == 0 && access(desktop, F_OK) < 0 &&
           errno == ENOENT;
}

/* Where the payload's tools find their settings, allocated; NULL if nothing can be there. */
static char *find_config_home(const Plan *plan) {
    const char *moved = environment_get(plan->options, "XDG_CONFIG_HOME");
    const char *home = environment_get(plan->options, "HOME");

    if (plan->home)
        return NULL;
    if (plan->account && !environment_assigned(plan->options, "HOME"))
        home = plan->account->home;
    if (moved)
        return string_copy(moved);
    return home ? path_join(home, ".config") : NULL;
}

static int gather_needs(Plan *plan, Error *error) {
    AUTO_FREE char *tmpdir = plan_tmpdir(plan), *config_home = find_config_home(plan);
    AUTO_GIVE_BACK OwnRights own = {0};

    int r = account_borrow(plan->account, &own, error);
    if (r == 0)
        plan->needs =
            needs_gather(&plan->toolchains, &(NeedsInput){plan->options, tmpdir, config_home});
    return r;
}

int plan_complete(Plan *plan, Error *error) {
    const Options *options = plan->options;
    const char *runtime_dir = environment_runtime_dir(options, plan->account);
    bool has_display =
        environment_get(options, "DISPLAY") || environment_get(options, "WAYLAND_DISPLAY");

    int r = options->user && !plan->by_root ? find_account(plan, error) : 0;
    if (r == 0)
        r = name_root(plan, error);
    if (r < 0)
        return r;
    plan->display =
        options->display == DISPLAY_XVFB || (options->display == DISPLAY_AUTO && !has_display);
    plan->runtime_dir = options->runtime_dir || (plan->display && !suits_own_display(runtime_dir));
    if (options->private_areas & PRIVATE_HOME)
        plan->home = path_join(plan->root, ROOT_HOME);
    choose_places(plan, options->private_areas);
    choose_namespaces(plan, options);
    if (plan->namespaces & CLONE_NEWNS || options->confine || options->bind.count > 0 ||
        options->blame)
        r = plan_paths(plan, error);
    if (r == 0 && plan->toolchains.count > 0)
        r = gather_needs(plan, error);
    list_own_paths(plan, plan->root);
    return r;
}

char *plan_tmpdir(const Plan *plan) {
    const char *named = environment_assigned(plan->options, "TMPDIR");
    return named ? string_copy(named) : path_join(plan->root, ROOT_TMP);
}

bool plan_has_init(const Plan *plan) {
    return plan->namespaces & CLONE_NEWPID;
}

bool plan_is_confined_at_top(const Plan *plan) {
    return plan->options->confine && string_equal(plan->directory, "/");
}

/* Root's suite may run parts as other users, who expect TMPDIR to be like /tmp. Nobody outside the
 * run sees a tmpfs, so it can be. */
mode_t plan_scratch_mode(const Plan *plan, Scratch scratch) {
    if (plan->options->tmp_mode)
        return plan->options->tmp_mode;
    return scratch == SCRATCH_TMPFS && plan->by_root ? S_ISVTX | 0777 : 0700;
}

Usec plan_arm_deadline(const Plan *plan) {
    return plan->began + plan->options->arm_timeout;
}
