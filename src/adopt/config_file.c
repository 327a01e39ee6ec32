/* The lock is on the directory. One on the file would stay behind on the old inode at each
 * replacement, and there may be no file yet. */
#include "src/adopt/config_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "src/options/config.h"

/* The lock makes a fixed name safe, and lets the next call remove what a killed one left. */
#define TEMPORARY_NAME ".nsrun-allow.tmp"

#define ACCESS_LIST "system.posix_acl_access"

static int lock_directory(const char *path, Error *error) {
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int dir = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0 || TEMP_FAILURE_RETRY(flock(dir, LOCK_EX)) < 0)
        return FAIL(error, errno,
                    "cannot lock the directory %s: %m; name another file with --config", parent);
    return take_fd(&dir);
}

static bool means_no_access_list(int code) {
    return code == ENODATA || code == EOPNOTSUPP;
}

static int read_access_list(int fd, Text *list) {
    AUTO_FREE char *value = must_have(malloc(XATTR_SIZE_MAX));

    ssize_t size = fgetxattr(fd, ACCESS_LIST, value, XATTR_SIZE_MAX);
    if (size < 0)
        return means_no_access_list(errno) ? 0 : negative_errno();
    text_add_bytes(list, value, (size_t)size);
    return 0;
}

static int read_old(ConfigFile *file, bool named, Text *content, Error *error) {
    const char *path = file->path;
    /* Opened for writing too, because a rename would replace even a read-only file. */
    AUTO_CLOSE int fd =
        openat(file->dir, path_name(path), O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0 && errno == ENOENT && *path_name(path))
        return 0;
    if (fd < 0 && errno == ELOOP)
        return FAIL(error, errno, "%s is a symbolic link; name the file itself with --config",
                    path);
    if (fd < 0 || fstat(fd, &file->status) < 0 || read_access_list(fd, &file->access_list) < 0)
        return FAIL(error, errno, "cannot edit %s: %m; mend it, or name another with --config",
                    path);
    if (!S_ISREG(file->status.st_mode))
        return FAIL(error, EINVAL, "%s is not a regular file; name another with --config", path);
    file->exists = true;
    return config_read_open(path, fd, named, content, error);
}

int config_file_open(ConfigFile *file, const char *named, Text *content, Error *error) {
    *file = (ConfigFile){.path = named ? string_copy(named) : NULL};
    if (!named)
        config_find(&file->path);
    file->dir = lock_directory(file->path, error);
    return file->dir < 0 ? file->dir : read_old(file, named != NULL, content, error);
}

static int inherit_access(int fd, const struct stat *old) {
    /* Only root can give a file away; for others, the group is what can be kept. */
    if (fchown(fd, old->st_uid, old->st_gid) < 0 && fchown(fd, (uid_t)-1, old->st_gid) < 0 &&
        errno != EPERM && errno != EINVAL)
        return negative_errno();
    return fchmod(fd, old->st_mode & ACCESSPERMS) < 0 ? negative_errno() : 0;
}

/* The new file may have got a list from its directory, which the old one did not have. */
static int inherit_access_list(int fd, const Text *old) {
    if (old->length > 0)
        return fsetxattr(fd, ACCESS_LIST, old->data, old->length, 0) < 0 ? negative_errno() : 0;
    return fremovexattr(fd, ACCESS_LIST) == 0 || means_no_access_list(errno) ? 0 : negative_errno();
}

static int write_temporary(const ConfigFile *file, const Text *content) {
    unlinkat(file->dir, TEMPORARY_NAME, 0);
    AUTO_CLOSE int fd = openat(file->dir, TEMPORARY_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               file->exists ? 0600 : 0666);
    int r = fd < 0 ? negative_errno() : fd_write_all(fd, content->data, content->length);

    if (r == 0 && file->exists)
        r = inherit_access_list(fd, &file->access_list);
    if (r == 0 && file->exists)
        r = inherit_access(fd, &file->status);
    /* Without this, a power cut could leave the new name on an empty file. */
    if (r == 0 && fsync(fd) < 0)
        r = negative_errno();
    return r;
}

int config_file_replace(const ConfigFile *file, const Text *content, Error *error) {
    int r = write_temporary(file, content);
    if (r == 0 && renameat(file->dir, TEMPORARY_NAME, file->dir, path_name(file->path)) < 0)
        r = negative_errno();
    if (r == 0)
        return 0;
    unlinkat(file->dir, TEMPORARY_NAME, 0);
    return FAIL(error, r,
                "cannot write %s: %m; it is unchanged, so check its directory and try again",
                file->path);
}

void config_file_close(ConfigFile *file) {
    release_fd(&file->dir);
    release_memory(&file->path);
    text_free(&file->access_list);
}
