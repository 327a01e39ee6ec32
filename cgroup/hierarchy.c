#include "cgroup/hierarchy.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/mounts.h"
#include "base/path.h"
#include "cgroup/cgroup.h"

/* PROC_CGROUP_INIT_INO in the kernel. */
#define INITIAL_CGROUP_NAMESPACE 0xeffffffbU

bool cgroup_is_v2(int dir) {
    struct statfs status;
    return fstatfs(dir, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
}

uint64_t cgroup_namespace(void) {
    static uint64_t known;
    struct stat status;

    if (!known && stat("/proc/self/ns/cgroup", &status) == 0)
        known = status.st_ino;
    return known;
}

static bool in_initial_namespace(void) {
    return cgroup_namespace() == 0 || cgroup_namespace() == INITIAL_CGROUP_NAMESPACE;
}

static bool holds_this_process(int dir) {
    PidList pids = {0};
    bool found = false;
    (void)cgroup_read_pids(dir, &pids);
    for (size_t i = 0; i < pids.count; i++)
        found |= pids.items[i] == getpid();
    free(pids.items);
    return found;
}

/* In a cgroup namespace the mount may show another part of the tree than our path counts from. */
static char *try_mount(const char *mount_point, const char *relative) {
    char *path = string_format("%s/%s", mount_point, relative);
    path_tidy(path);
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    if (!cgroup_is_v2(dir) || (!in_initial_namespace() && !holds_this_process(dir)))
        release_memory(&path);
    return path;
}

typedef struct {
    const char *own;
    char *found;
} Search;

static int try_listed_mount(const MountEntry *mount, void *context) {
    Search *search = context;
    const char *relative = path_beneath(search->own, mount->root);
    if (relative && string_equal(mount->type, "cgroup2"))
        search->found = try_mount(mount->target, relative);
    return search->found != NULL;
}

/* Where this process is, as the kernel counts, or NULL. It points into `listing`. */
static const char *read_own(Text *listing) {
    const char *own = NULL;
    (void)file_read_at(AT_FDCWD, "/proc/self/cgroup", 1 << 16, listing);
    for (char *rest = listing->data, *line; !own && (line = strsep(&rest, "\n"));)
        own = string_after(line, "0::");
    return own;
}

int cgroup_find_own(char **path, Error *error) {
    static const char *const usual[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    AUTO_TEXT Text listing = {0};
    Search search = {.own = read_own(&listing)};

    for (size_t i = 0; search.own && !search.found && i < COUNT_OF(usual); i++)
        search.found = try_mount(usual[i], search.own);
    if (search.own && !search.found)
        (void)mounts_visit(try_listed_mount, &search, error);
    if (!search.found)
        return FAIL(error, ENOENT,
                    "no cgroup v2 hierarchy is mounted; boot with "
                    "systemd.unified_cgroup_hierarchy=1, or use --containment subreaper");
    *path = search.found;
    return 0;
}

bool cgroup_move_is_complete(const char *name) {
    AUTO_TEXT Text listing = {0};
    const char *own = read_own(&listing);
    /* Lines of v1 hierarchies would come first. */
    return own && string_after(listing.data, "0::") && string_equal(path_name(own), name);
}

char *cgroup_enclosing_unit(const char *path) {
    char *unit = string_copy(path);
    for (char *slash; (slash = strrchr(unit, '/')); *slash = '\0')
        if (string_ends_with(unit, ".service") || string_ends_with(unit, ".scope"))
            return unit;
    free(unit);
    return NULL;
}

static bool has_mark(const char *path, const char *attribute) {
    char value[4];
    return getxattr(path, attribute, value, sizeof value) == 1 && value[0] == '1';
}

static bool is_ours(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == geteuid();
}

Delegation cgroup_delegation(const char *unit_path) {
    if (!is_ours(unit_path))
        return DELEGATION_NO;
    if (has_mark(unit_path, "user.delegate") || has_mark(unit_path, "trusted.delegate"))
        return DELEGATION_YES;
    if (geteuid() == 0)
        return DELEGATION_NO;
    /* The system manager gives a unit's cgroup to its user only when it delegates. */
    AUTO_FREE char *parent = path_parent(unit_path);
    return is_ours(parent) ? DELEGATION_UNKNOWN : DELEGATION_YES;
}
