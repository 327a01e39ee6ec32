#include "src/launcher/namespaces.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "ns/mount.h"
#include "ns/network.h"
#include "ns/readonly.h"
#include "ns/user.h"
#include "src/leaks/sysv.h"

static Tmpfs tmpfs_of(const Options *options, mode_t mode, const Account *owner) {
    return (Tmpfs){options->tmp_size, options->tmp_inodes, mode, owner};
}

/* Adds the remedy to the failure of a step that a host's policy may deny. */
static int advise(int result, Error *error) {
    if (result < 0)
        spawn_advise(error, result);
    return result;
}

/* Message queues are opened by way of the scratch's mount point, so they come before it. */
static int open_ipc_place(Place *place, const char *spare_dir, Error *error) {
    if (sysv_is_area(place->area)) {
        place->fd = sysv_open_table(place->area);
        if (place->fd < 0 && place->fd != -ENOENT)
            return FAIL(error, place->fd, "cannot read /proc/sysvipc: %m; drop --private ipc");
    } else if (place->area == AREA_MQUEUE) {
        place->fd = mount_message_queues(spare_dir, error);
        /* A kernel without message queues has none to leak. */
        if (place->fd < 0 && place->fd != -ENODEV)
            return place->fd;
    }
    return 0;
}

/* The base may be the user's, who could then swap the root for a link and have root mount a
 * directory of the user's anywhere, where sudo would believe it. So with --user the mount goes by a
 * descriptor. The authority's own cannot serve, as it belongs to the old namespace. */
static int open_root_here(const LaunchSpec *spec, Error *error) {
    const char *path = spec->plan->root;
    AUTO_CLOSE int root = dir_open_at(AT_FDCWD, path);
    FileId found = {0}, expected = {0};

    int r = root < 0 ? root : file_id_at(root, "", &found);
    if (r == 0)
        r = file_id_at(spec->root, "", &expected);
    if (r < 0)
        return FAIL(error, r, "cannot open %s: %m; choose a --base that is left alone", path);
    if (!file_id_equal(found, expected))
        return FAIL(error, ESTALE, "%s was replaced; choose a --base that is left alone", path);
    return take_fd(&root);
}

static int mount_own_areas(const LaunchSpec *spec, Places *places, Error *error) {
    const Plan *plan = spec->plan;
    AUTO_CLOSE int root = plan->account ? open_root_here(spec, error) : -1;
    if (plan->account && root < 0)
        return root;

    AUTO_FREE char *scratch = path_join(root < 0 ? plan->root : fd_path(root).path, ROOT_TMP);
    Tmpfs tmpfs = tmpfs_of(plan->options, plan_scratch_mode(plan, SCRATCH_TMPFS), plan->account);
    Place *end = places->items + places->count;
    const Text *hosts = &plan->network.hosts;

    int r = hosts->length > 0 ? mount_text(hosts, "/etc/hosts", scratch, error) : 0;
    for (Place *place = places->items; r == 0 && place < end; place++)
        r = open_ipc_place(place, scratch, error);
    for (Place *place = places->items; r >= 0 && place < end; place++)
        if (place->area == AREA_TMPDIR && spec->scratch == SCRATCH_TMPFS)
            r = place->fd = advise(mount_tmpfs(scratch, tmpfs, error), error);
    return r < 0 ? r : 0;
}

/* With the payload's rights: a new mount would show a path that lies behind a closed directory. */
static int open_visible_paths(const Plan *plan, int *sources, Error *error) {
    AUTO_GIVE_BACK OwnRights own = {0};
    const Strings *visible = &plan->visible;

    int r = account_borrow(plan->account, &own, error);
    for (size_t i = 0; r == 0 && i < visible->count; i++) {
        sources[i] = open(visible->items[i], O_PATH | O_CLOEXEC);
        if (sources[i] < 0)
            r = FAIL(error, errno, "cannot keep %s visible: %m; %s", visible->items[i],
                     errno == EMFILE ? "raise `ulimit -n`" : "check that the suite can reach it");
    }
    return r;
}

/* What stays visible is opened first: the new mounts hide its name. */
static int mount_private_areas(const Plan *plan, Places *places, Error *error) {
    const Strings *visible = &plan->visible;
    AUTO_FREE int *sources = must_have(calloc(visible->count + 1, sizeof *sources));
    Tmpfs tmpfs = tmpfs_of(plan->options, S_ISVTX | 0777, NULL);

    int r = open_visible_paths(plan, sources, error);
    for (Place *place = places->items; r >= 0 && place < places->items + places->count; place++)
        if (place->path && strings_contain(&plan->private_paths, place->path))
            r = place->fd = mount_tmpfs(place->path, tmpfs, error);
    for (size_t i = 0; r >= 0 && i < visible->count; i++) {
        r = mount_bind(sources[i], visible->items[i], error);
        close(sources[i]);
    }
    return r < 0 ? r : 0;
}

/* A confined suite must not be able to widen its next run. A file that a private area hides, or
 * one that is a pipe, has no path here and needs no protection. */
static int protect_config(const Plan *plan, const char *named, Error *error) {
    AUTO_FREE char *spelled = named ? path_join(plan->directory, named) : NULL;
    AUTO_FREE char *path = named ? realpath(spelled, NULL) : NULL;
    Strings links = {0};
    struct stat status;

    int r = path ? stat(path, &status) : -1;
    if (r == 0)
        r = readonly_list_links(spelled, &links);
    if (r == 0 && S_ISREG(status.st_mode))
        r = readonly_protect(&(Strings){&path, 1}, &links, plan->root, error);
    else if (r < 0 && named && errno != ENOENT && errno != EACCES)
        r = FAIL(error, errno, "cannot make %s read-only: %m; check that path", named);
    else
        r = 0;
    strings_free(&links);
    return r;
}

static bool directory_was_covered(const Plan *plan) {
    const Strings *lists[] = {&plan->visible, &plan->read_only};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t k = 0; k < lists[i]->count; k++)
            if (path_beneath(plan->directory, lists[i]->items[k]))
                return true;
    return false;
}

/* The working directory is still on the mount that was there before. */
static int return_to_directory(const Plan *plan, Error *error) {
    AUTO_GIVE_BACK OwnRights own = {0};

    int r = account_borrow(plan->account, &own, error);
    if (r == 0 && chdir(plan->directory) < 0)
        r = FAIL(error, errno,
                 "cannot return to %s: %m; cd to a directory that the suite can reach",
                 plan->directory);
    return r;
}

static int arrange_mounts(const LaunchSpec *spec, Places *places, Error *error) {
    const Plan *plan = spec->plan;
    const Options *options = plan->options;
    int r = plan_has_init(plan) ? mount_proc(error) : 0;

    /* Before the run's own areas, which stay writable even beneath these. */
    if (r == 0)
        r = readonly_protect(&plan->read_only, &plan->held_links, plan->root, error);
    if (r == 0)
        r = mount_own_areas(spec, places, error);
    if (r == 0)
        r = mount_private_areas(plan, places, error);
    if (r == 0 && directory_was_covered(plan))
        r = return_to_directory(plan, error);
    if (r == 0 && options->confine)
        r = protect_config(plan, options->config, error);
    if (r == 0 && options->confine)
        r = protect_config(plan, options->defaults, error);
    return r;
}

static int map_ids(const Spawn *spawn, Error *error) {
    IdMap ids = spawn->ids;
    return spawn->user_namespace ? advise(idmap_complete(&ids, error), error) : 0;
}

int namespaces_set_up(const LaunchSpec *spec, Places *places, Error *error) {
    const Spawn *spawn = &spec->spawn;
    /* Other mounts make files, which takes ids, or could cover the maps in /proc. The network's
     * settings name a group. The scratch alone is mounted while newuidmap is still at work. */
    bool ids_first = spec->plan->namespaces & (CLONE_NEWNS | CLONE_NEWNET);

    int r = ids_first ? map_ids(spawn, error) : 0;
    if (r == 0 && spawn->namespaces & CLONE_NEWNET) {
        host_network_apply_settings(&spec->plan->network, spawn->user_namespace);
        r = advise(network_set_up_loopback(&spec->plan->network, error), error);
    }
    if (r == 0 && spawn->namespaces & CLONE_NEWNS) {
        r = advise(mount_stop_propagation(error), error);
        if (r == 0)
            r = arrange_mounts(spec, places, error);
    }
    if (r == 0 && !ids_first)
        r = map_ids(spawn, error);
    return r == 0 && spawn->user_namespace ? user_drop_capabilities(error) : r;
}
