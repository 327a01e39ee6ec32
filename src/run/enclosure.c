#include "src/run/enclosure.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "ns/mount.h"
#include "ns/network.h"
#include "ns/user.h"
#include "src/scratch/sysv.h"

static TmpfsLimits limits_of(const Options *options) {
    return (TmpfsLimits){options->tmp_size, options->tmp_inodes};
}

/* These first steps are the ones that a host's policy denies. */
static int take_possession(const Spawn *spawn, Error *error) {
    int r = spawn->user_namespace ? user_map_self(spawn->uid, spawn->gid, error) : 0;
    if (r == 0 && spawn->namespaces & CLONE_NEWNS)
        r = mount_stop_propagation(error);
    if (r == 0 && spawn->namespaces & CLONE_NEWNET)
        r = network_raise_loopback(error);
    if (r < 0)
        spawn_advise(error, r);
    return r;
}

static int open_ipc(Run *run, const char *spare_dir, Error *error) {
    for (Area area = AREA_SYSV_SHM; area <= AREA_SYSV_MSG; area++) {
        int table = run->areas[area] = sysv_open_table(area);
        if (table < 0 && table != -ENOENT)
            return FAIL(error, table, "cannot read /proc/sysvipc: %m; drop --private ipc");
    }
    int queues = run->areas[AREA_MQUEUE] = mount_message_queues(spare_dir, error);
    /* A kernel without message queues has none to leak. */
    return queues < 0 && queues != -ENODEV ? queues : 0;
}

static int mount_own_areas(Run *run, Error *error) {
    AUTO_FREE char *scratch = path_join(run->root.path, ROOT_TMP);
    int r = run->options->private_areas & PRIVATE_IPC ? open_ipc(run, scratch, error) : 0;

    if (r < 0 || run->outcome->scratch != SCRATCH_TMPFS)
        return r;
    r = run->areas[AREA_TMPDIR] = mount_scratch(scratch, limits_of(run->options), error);
    if (r < 0)
        spawn_advise(error, r);
    return r < 0 ? r : 0;
}

/* What stays visible is opened first: the new mounts hide its name. */
static int mount_private_areas(Run *run, Error *error) {
    const Strings *visible = &run->plan.visible;
    AUTO_FREE int *sources = must_have(calloc(visible->count + 1, sizeof *sources));
    int r = 0;

    for (size_t i = 0; i < visible->count; i++) {
        sources[i] = open(visible->items[i], O_PATH | O_CLOEXEC);
        if (sources[i] < 0)
            return FAIL(error, errno, "cannot keep %s visible: %m; check that you can reach it",
                        visible->items[i]);
    }
    for (Area area = 0; r >= 0 && area < AREA_COUNT; area++)
        if (run->plan.area_paths[area])
            r = run->areas[area] =
                mount_shared_tmpfs(run->plan.area_paths[area], limits_of(run->options), error);
    for (size_t i = 0; r >= 0 && i < visible->count; i++) {
        r = mount_bind(sources[i], visible->items[i], error);
        close(sources[i]);
    }
    return r < 0 ? r : 0;
}

/* A confined suite must not be able to widen its next run. */
static void protect_config(const Run *run) {
    const Options *options = run->options;
    AUTO_FREE char *path =
        options->confine && options->config ? realpath(options->config, NULL) : NULL;
    Error unused;
    if (path)
        (void)mount_read_only(path, run->root.path, &unused);
}

static bool directory_was_covered(const Plan *plan) {
    const Strings *lists[] = {&plan->visible, &plan->read_only};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (size_t k = 0; k < lists[i]->count; k++)
            if (path_beneath(plan->directory, lists[i]->items[k]))
                return true;
    return false;
}

static int arrange_mounts(Run *run, Error *error) {
    const Plan *plan = &run->plan;
    int r = plan_has_init(plan) ? mount_proc(error) : 0;

    /* Before the run's own areas, which stay writable even beneath these. */
    for (size_t i = 0; r == 0 && i < plan->read_only.count; i++)
        r = mount_read_only(plan->read_only.items[i], run->root.path, error);
    if (r == 0)
        r = mount_own_areas(run, error);
    if (r == 0)
        r = mount_private_areas(run, error);
    /* The working directory is still on the mount that was there before. */
    if (r == 0 && directory_was_covered(plan) && chdir(plan->directory) < 0)
        r = FAIL(error, errno, "cannot return to %s: %m; cd to a directory that you can reach",
                 plan->directory);
    if (r == 0)
        protect_config(run);
    return r;
}

int enclosure_enter(Run *run, const Spawn *spawn, Error *error) {
    int r = take_possession(spawn, error);
    if (r == 0 && spawn->namespaces & CLONE_NEWNS)
        r = arrange_mounts(run, error);
    return r == 0 && spawn->user_namespace ? user_drop_capabilities(error) : r;
}
