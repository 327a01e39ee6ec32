/* /proc/self/cgroup gives this process's cgroup only as a path from the root of its cgroup
 * namespace. To find the directory, the usual mount points are tried first, and then each
 * cgroup2 mount. In a container a mount may show another part of the hierarchy, so there a
 * candidate counts only if it lists this process. */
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

int cgroup_check_v2(int dir) {
    struct statfs status;

    if (fstatfs(dir, &status) < 0)
        return negative_errno();
    return status.f_type == CGROUP2_SUPER_MAGIC ? 0 : -ESTALE;
}

int cgroup_read_namespace(uint64_t *identity) {
    static uint64_t known;
    struct stat status;

    if (!known && stat("/proc/self/ns/cgroup", &status) == 0)
        known = status.st_ino;
    else if (!known && errno != ENOENT)
        return negative_errno();
    *identity = known;
    return 0;
}

/* Returns 1 if that cgroup lists this process, 0 if not, or -errno. */
static int holds_this_process(int dir) {
    PidList pids = {0};
    int r = cgroup_read_pids(dir, &pids);
    for (size_t i = 0; r == 0 && i < pids.count; i++)
        r = pids.items[i] == getpid();
    free(pids.items);
    return r;
}

/* 1, 0 or -errno. In a cgroup namespace, a mount may show another part of the tree than the one
 * that our path counts from. */
static int is_own_cgroup(const char *path) {
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    struct statfs status;
    uint64_t namespace = 0;

    if (dir < 0)
        return dir == -ENOENT || dir == -ENOTDIR ? 0 : dir;
    if (fstatfs(dir, &status) < 0)
        return negative_errno();
    if (status.f_type != CGROUP2_SUPER_MAGIC)
        return 0;
    int r = cgroup_read_namespace(&namespace);
    if (r < 0)
        return r;
    return namespace == 0 || namespace == INITIAL_CGROUP_NAMESPACE ? 1 : holds_this_process(dir);
}

typedef struct {
    const char *own;
    char *found;
    int failure; /* of a look at a mount that may have been the right one */
} MountSearch;

static void try_mount(MountSearch *search, const char *mount_point, const char *relative) {
    AUTO_FREE char *path = string_format("%s/%s", mount_point, relative);
    path_tidy(path);
    int r = is_own_cgroup(path);
    if (r > 0)
        search->found = string_copy(path);
    else if (r < 0)
        search->failure = r;
}

static int try_listed_mount(const MountEntry *mount, void *context) {
    MountSearch *search = context;
    const char *relative = path_beneath(search->own, mount->root);
    if (relative && string_equal(mount->type, "cgroup2"))
        try_mount(search, mount->target, relative);
    return search->found != NULL;
}

/* `*own` is where this process is, as the kernel counts, or NULL. It points into `listing`. */
static int read_own(Text *listing, const char **own) {
    int r = file_read_at(AT_FDCWD, "/proc/self/cgroup", 1 << 16, listing);

    *own = NULL;
    for (char *rest = listing->data, *line; r == 0 && !*own && (line = strsep(&rest, "\n"));)
        *own = string_after(line, "0::");
    return r == -ENOENT ? 0 : r;
}

int cgroup_find_own(char **path, Error *error) {
    static const char *const usual[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified"};
    AUTO_TEXT Text listing = {0};
    MountSearch search = {0};

    int r = read_own(&listing, &search.own);
    if (r < 0)
        return FAIL(error, r, "cannot read /proc/self/cgroup: %m; use --containment subreaper");
    for (size_t i = 0; search.own && !search.found && i < COUNT_OF(usual); i++)
        try_mount(&search, usual[i], search.own);
    if (search.own && !search.found)
        r = mounts_visit(try_listed_mount, &search, error);
    if (search.found) {
        *path = search.found;
        return 0;
    }
    if (search.failure)
        return FAIL(error, search.failure,
                    "cannot look at the cgroup %s: %m; use --containment subreaper", search.own);
    if (r < 0)
        return r;
    return FAIL(error, ENOENT,
                "no cgroup v2 hierarchy is mounted; boot with "
                "systemd.unified_cgroup_hierarchy=1, or use --containment subreaper");
}

bool cgroup_move_is_complete(const char *name) {
    AUTO_TEXT Text listing = {0};
    const char *own;

    /* Lines of v1 hierarchies would come first. */
    return read_own(&listing, &own) == 0 && own && string_after(listing.data, "0::") &&
           string_equal(path_name(own), name);
}

char *cgroup_enclosing_unit(const char *path) {
    char *unit = string_copy(path);
    for (char *slash; (slash = strrchr(unit, '/')); *slash = '\0')
        if (string_ends_with(unit, ".service") || string_ends_with(unit, ".scope"))
            return unit;
    free(unit);
    return NULL;
}

/* Returns 1 if systemd has set that attribute, 0 if not, or -errno. */
static int has_mark(const char *path, const char *attribute) {
    char value[4];
    ssize_t length = getxattr(path, attribute, value, sizeof value);

    if (length < 0)
        return errno == ENODATA || errno == ENOTSUP ? 0 : negative_errno();
    return length == 1 && value[0] == '1';
}

/* Returns 1 if it belongs to this user, 0 if not, or -errno. */
static int is_ours(const char *path) {
    struct stat status;
    return stat(path, &status) < 0 ? negative_errno() : status.st_uid == geteuid();
}

int cgroup_delegation(const char *unit_path) {
    int r = is_ours(unit_path);
    if (r <= 0)
        return r < 0 ? r : DELEGATION_NO;

    r = has_mark(unit_path, "user.delegate");
    if (r == 0)
        r = has_mark(unit_path, "trusted.delegate");
    if (r != 0)
        return r < 0 ? r : DELEGATION_YES;
    if (geteuid() == 0)
        return DELEGATION_NO;

    /* The system manager gives a unit's cgroup to its user only when it delegates. */
    AUTO_FREE char *parent = path_parent(unit_path);
    r = is_ours(parent);
    if (r < 0)
        return r;
    return r ? DELEGATION_UNKNOWN : DELEGATION_YES;
}
