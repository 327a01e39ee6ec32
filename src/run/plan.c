#include "src/run/plan.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "src/run/environment.h"
#include "src/scratch/marker.h"
#include "src/scratch/root.h"

/* One that is missing, or is a link into another, needs no mount. */
static void add_area(Plan *plan, Area area) {
    char *path = realpath(area_info[area].place, NULL);
    for (Area other = 0; path && other < area; other++)
        if (plan->area_paths[other] && path_beneath(path, plan->area_paths[other]))
            release_memory(&path);
    plan->area_paths[area] = path;
}

static void choose_namespaces(Plan *plan, const Options *options) {
    unsigned areas = options->private_areas;

    if (areas & PRIVATE_TMP) {
        add_area(plan, AREA_TMP);
        add_area(plan, AREA_VAR_TMP);
    }
    if (areas & PRIVATE_SHM)
        add_area(plan, AREA_SHM);
    if (areas & ~(unsigned)PRIVATE_NET || options->never_write.count > 0)
        plan->namespaces |= CLONE_NEWNS;
    plan->namespaces |= (areas & PRIVATE_IPC ? CLONE_NEWIPC : 0UL) |
                        (areas & PRIVATE_PID ? CLONE_NEWPID : 0UL) |
                        (areas & PRIVATE_NET ? CLONE_NEWNET : 0UL);
}

static int add_if_hidden(Plan *plan, const char *what, const char *path, Error *error) {
    for (Area area = 0; area < AREA_COUNT; area++) {
        const char *rest =
            plan->area_paths[area] ? path_beneath(path, plan->area_paths[area]) : NULL;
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
static int keep_visible(Plan *plan, const char *what, const char *path, Error *error) {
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

static int keep_named_paths(Plan *plan, const Options *options, Error *error) {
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
            if (keep_visible(plan, lists[i].what, lists[i].paths->items[k], error) < 0)
                return -EINVAL;
    return 0;
}

static void keep_implied_paths(Plan *plan, const Options *options, const char *root) {
    Strings paths = {0};
    Error unused;

    (void)add_if_hidden(plan, NULL, root, &unused);
    environment_named_paths(options, &paths, &paths);
    for (size_t i = 0; i < paths.count; i++)
        (void)keep_visible(plan, NULL, paths.items[i], &unused);
    strings_free(&paths);
}

static void drop_covered_paths(Strings *paths) {
    Strings outermost = {0};

    strings_sort(paths);
    for (size_t i = 0; i < paths->count; i++) {
        bool covered = false;
        for (size_t k = 0; k < outermost.count; k++)
            covered |= path_beneath(paths->items[i], outermost.items[k]) != NULL;
        if (!covered)
            strings_add(&outermost, paths->items[i]);
    }
    strings_free(paths);
    *paths = outermost;
}

static int plan_paths(Plan *plan, const Options *options, const char *root, Error *error) {
    plan->directory = getcwd(NULL, 0);
    if (!plan->directory)
        return FAIL(error, errno, "cannot name the working directory: %m; cd to one that exists");
    if (add_if_hidden(plan, "the working directory", plan->directory, error) < 0 ||
        keep_named_paths(plan, options, error) < 0)
        return -EINVAL;
    keep_implied_paths(plan, options, root);
    drop_covered_paths(&plan->visible);

    for (size_t i = 0; i < options->never_write.count; i++) {
        AUTO_FREE char *real = realpath(options->never_write.items[i], NULL);
        strings_add(&plan->read_only, real ? real : options->never_write.items[i]);
    }
    return 0;
}

static void list_own_paths(Plan *plan, const char *root) {
    const char *names[] = {ROOT_TMP,
                           MARKER_ARM,
                           MARKER_ACK,
                           plan->runtime_dir ? ROOT_RUNTIME : NULL,
                           plan->display ? ROOT_XAUTHORITY : NULL,
                           plan->display ? ROOT_XLOG : NULL};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        AUTO_FREE char *path = names[i] ? path_join(root, names[i]) : NULL;
        if (path)
            strings_add(&plan->own, path);
    }
    for (size_t i = 0; i < plan->visible.count; i++)
        strings_add(&plan->own, plan->visible.items[i]);
}

int plan_make(Plan *plan, const Options *options, const char *root, Error *error) {
    const char *runtime_dir = environment_get(options, "XDG_RUNTIME_DIR");
    bool has_display =
        environment_get(options, "DISPLAY") || environment_get(options, "WAYLAND_DISPLAY");
    int r = 0;

    plan->display =
        options->display == DISPLAY_XVFB || (options->display == DISPLAY_AUTO && !has_display);
    plan->runtime_dir =
        options->runtime_dir || (plan->display && (!runtime_dir || access(runtime_dir, W_OK) < 0));
    choose_namespaces(plan, options);
    if (plan->namespaces & CLONE_NEWNS || options->confine || options->bind.count > 0)
        r = plan_paths(plan, options, root, error);
    list_own_paths(plan, root);
    return r;
}

void plan_free(Plan *plan) {
    for (Area area = 0; area < AREA_COUNT; area++)
        release_memory(&plan->area_paths[area]);
    release_memory(&plan->directory);
    strings_free(&plan->visible);
    strings_free(&plan->read_only);
    strings_free(&plan->own);
}

bool plan_has_init(const Plan *plan) {
    return plan->namespaces & CLONE_NEWPID;
}
