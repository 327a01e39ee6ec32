/* Being read-only is a flag of a mount, not of a directory. So each path is first bound onto
 * itself, which makes it a mount. That flag does not reach the mounts beneath, so each of those
 * is remounted too. At the end every path is checked, since a seccomp filter can make a mount
 * call seem to succeed. */
#include "ns/readonly.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/mounts.h"
#include "base/path.h"

/* As in the kernel. */
#define LINKS_FOLLOWED_MAX 40

/* Up to this many, copying the mount tree costs more than it saves. */
#define FEW_PATHS 200

typedef struct {
    StringSet paths;
    const char *spared;
    Error *error;
} Protection;

/* Binding a path makes the kernel go through every mount on the one that the path lies on, so the
 * time for many paths would grow with their square. They are bound from a copy of the tree instead,
 * which gains no mounts. The copy lies on top of /, where only "/.." leads to it. */
static int open_copy_of_tree(Error *error) {
    int r = mounts_attach("/", "/", NULL, "rbind", error);
    if (r < 0)
        return r;
    int copy = open("/..", O_PATH | O_DIRECTORY | O_CLOEXEC);
    return copy < 0 ? FAIL(error, errno, "cannot open a copy of the mount tree: %m") : copy;
}

static int open_same_file(int copy, const char *path, int original) {
    AUTO_CLOSE int twin = openat(copy, path + 1, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    FileId found = {0}, expected = {0};

    int r = twin < 0 ? negative_errno() : file_id_at(twin, "", &found);
    if (r == 0)
        r = file_id_at(original, "", &expected);
    if (r < 0)
        return r;
    return file_id_equal(found, expected) ? take_fd(&twin) : -ESTALE;
}

/* By system call, because from 2.39 libmount uses move_mount(2), which would take the link in /proc
 * for the target. */
static int bind_descriptors(int source, int target) {
    int r = mount(fd_path(source).path, fd_path(target).path, NULL, MS_BIND | MS_REC, NULL);
    return r < 0 ? negative_errno() : 0;
}

/* Only a mount has flags of its own, and cannot be unlinked. It is made through descriptors so
 * that source and target are the same file, whatever another process does to the path. `copy` is
 * from open_copy_of_tree, or -1. */
static int make_mount_point(const char *path, int copy, Error *error) {
    if (string_equal(path, "/"))
        return 0;
    AUTO_CLOSE int target = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (target < 0)
        return FAIL(error, errno, "cannot mount %s on itself: %m", path);

    AUTO_CLOSE int twin = copy >= 0 ? open_same_file(copy, path, target) : -1;
    int source = copy >= 0 ? twin : target;
    int r = source < 0 ? source : bind_descriptors(source, target);
    return r < 0 ? FAIL(error, r, "cannot mount %s on itself: %m", path) : 0;
}

static int make_mount_points(const Strings *paths, const Strings *links, Error *error) {
    bool are_many = paths->count + links->count > FEW_PATHS;
    AUTO_CLOSE int copy = are_many ? open_copy_of_tree(error) : -1;
    int r = are_many && copy < 0 ? copy : 0;

    for (size_t i = 0; r == 0 && i < paths->count; i++)
        if (i == 0 || !string_equal(paths->items[i], paths->items[i - 1]))
            r = make_mount_point(paths->items[i], copy, error);
    for (size_t i = 0; r == 0 && i < links->count; i++)
        r = make_mount_point(links->items[i], copy, error);
    if (r == 0 && are_many && umount2(fd_path(copy).path, MNT_DETACH) < 0)
        r = FAIL(error, errno, "cannot remove a copy of the mount tree: %m");
    return r;
}

/* The length of the nearest path of the set at or above `path`, or 0. */
static size_t find_cover(const StringSet *set, const char *path) {
    AUTO_FREE char *above = string_copy(path);

    for (char *end = strchr(above, '\0'); end && end > above; end = strrchr(above, '/')) {
        *end = '\0';
        if (string_set_has(set, above))
            return (size_t)(end - above);
    }
    return string_set_has(set, "/");
}

bool path_set_covers(const StringSet *set, const char *path) {
    return find_cover(set, path) > 0;
}

static bool is_protected(const Protection *protection, const char *target) {
    size_t cover = find_cover(&protection->paths, target);
    return cover > 0 && !path_beneath(target, protection->spared) &&
           !(cover == strlen("/") && path_beneath(target, "/proc"));
}

/* In a user namespace a remount must repeat the flags that the mount came with. */
static int remount_read_only(const char *target, unsigned long flags, Error *error) {
    static const struct {
        unsigned long flag;
        const char *option;
    } kept[] = {{ST_NOSUID, ",nosuid"}, {ST_NODEV, ",nodev"}, {ST_NOEXEC, ",noexec"}};
    AUTO_TEXT Text options = {0};

    text_add(&options, "remount,bind,ro");
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        if (flags & kept[i].flag)
            text_add(&options, kept[i].option);
    return mounts_attach("none", target, NULL, options.data, error);
}

/* What the payload cannot reach, it cannot write either: a hidden mount, a closed directory, or
 * a network file system whose server is gone. */
static bool means_unreachable(int code) {
    return code == ENOENT || code == ENOTDIR || code == EACCES || code == ESTALE ||
           code == ENOTCONN;
}

static int protect_mount(const MountEntry *mount, void *context) {
    const Protection *protection = context;
    struct statvfs system;
    struct stat status;

    if (!is_protected(protection, mount->target))
        return 0;
    AUTO_CLOSE int handle = open(mount->target, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (handle < 0 || fstat(handle, &status) < 0 || fstatvfs(handle, &system) < 0)
        return means_unreachable(errno) ? 0
                                        : FAIL(protection->error, errno,
                                               "cannot examine the mount on %s: %m", mount->target);
    if (system.f_flag & ST_RDONLY || S_ISLNK(status.st_mode))
        return 0;
    int r = remount_read_only(mount->target, system.f_flag, protection->error);
    /* The table also lists mounts that others hide, whose paths are no mount points now. */
    return r == -EINVAL ? 0 : r;
}

/* By system call, because libmount 2.41 does not report the success of this one. */
static int shut_out_later_mounts(const char *path, Error *error) {
    if (mount(NULL, path, NULL, MS_PRIVATE | MS_REC, NULL) < 0)
        return FAIL(error, errno, "cannot make the mount on %s private: %m", path);
    return 0;
}

static int verify(const char *path, Error *error) {
    struct statvfs system;
    if (statvfs(path, &system) < 0)
        return FAIL(error, errno, "cannot examine %s after its remount: %m", path);
    return system.f_flag & ST_RDONLY
               ? 0
               : FAIL(error, EIO, "%s is still writable after its remount", path);
}

int readonly_protect(const Strings *paths, const Strings *links, const char *spared, Error *error) {
    Protection protection = {.spared = spared, .error = error};

    int r = make_mount_points(paths, links, error);
    for (size_t i = 0; r == 0 && i < paths->count; i++)
        if (string_set_add(&protection.paths, paths->items[i]))
            r = shut_out_later_mounts(paths->items[i], error);
    if (r == 0 && path_set_covers(&protection.paths, spared))
        r = make_mount_point(spared, -1, error);
    if (r == 0 && paths->count > 0)
        r = mounts_visit(protect_mount, &protection, error);
    for (size_t i = 0; r == 0 && i < paths->count; i++)
        r = verify(paths->items[i], error);
    string_set_free(&protection.paths);
    return r;
}

/* Resolves the path as the kernel would, a component at a time. Links in /proc are left out: they
 * cannot be replaced, and their text is not where they lead. */
int readonly_list_links(const char *path, Strings *links) {
    AUTO_FREE char *resolved = string_copy("/");
    AUTO_FREE char *pending = string_copy(path);
    int followed = 0;

    for (char *rest = pending, *name; (name = strsep(&rest, "/"));) {
        char target[PATH_MAX] = "";
        AUTO_FREE char *next =
            string_equal(name, "..") ? path_parent(resolved) : path_join(resolved, name);
        path_tidy(next);
        if (path_beneath(next, "/proc"))
            return 0;
        if (readlink(next, target, sizeof target - 1) < 0) {
            if (errno != EINVAL)
                return negative_errno();
            free(resolved);
            resolved = string_copy(next);
            continue;
        }
        if (++followed > LINKS_FOLLOWED_MAX)
            return -ELOOP;
        strings_add(links, next);
        if (target[0] == '/')
            resolved[1] = '\0';
        rest = string_format("%s/%s", target, rest ? rest : "");
        free(pending);
        pending = rest;
    }
    return 0;
}
