/* nsrun allow: replaces the config file with one that has a line more.
 *
 * The lock is on the directory. One on the file would stay behind on the old inode at each
 * replacement, and there may be no file yet. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/fd.h"
#include "base/path.h"
#include "src/adopt/adopt.h"
#include "src/adopt/config_edit.h"
#include "src/options/config.h"

/* One name will do under the lock, and the next call then clears what a killed one left. */
#define TEMPORARY_NAME ".nsrun-allow.tmp"

typedef struct {
    const char *path;
    bool named;
    int dir; /* locked */
    bool exists;
    struct stat status;
} Target;

static int lock_directory(const char *path, Error *error) {
    AUTO_FREE char *parent = path_parent(path);
    AUTO_CLOSE int dir = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0 || TEMP_FAILURE_RETRY(flock(dir, LOCK_EX)) < 0)
        return FAIL(error, errno,
                    "cannot lock the directory %s: %m; name another file with --config", parent);
    return take_fd(&dir);
}

static int read_old(Target *target, Text *content, Error *error) {
    const char *path = target->path;
    /* For writing too, as the rename would not respect a read-only file. */
    AUTO_CLOSE int fd = openat(target->dir, path_name(path),
                               O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

    if (fd < 0 && errno == ENOENT && *path_name(path))
        return 0;
    if (fd < 0 && errno == ELOOP)
        return FAIL(error, errno, "%s is a symbolic link; name the file itself with --config",
                    path);
    if (fd < 0 || fstat(fd, &target->status) < 0)
        return FAIL(error, errno, "cannot edit %s: %m; mend it, or name another with --config",
                    path);
    if (!S_ISREG(target->status.st_mode))
        return FAIL(error, EINVAL, "%s is not a regular file; name another with --config", path);
    target->exists = true;
    return config_read_open(path, fd, target->named, content, error);
}

static int inherit_access(int fd, const struct stat *old) {
    /* Only root can give a file away; for others, the group is what can be kept. */
    if (fchown(fd, old->st_uid, old->st_gid) < 0 && fchown(fd, (uid_t)-1, old->st_gid) < 0 &&
        errno != EPERM && errno != EINVAL)
        return negative_errno();
    return fchmod(fd, old->st_mode & ACCESSPERMS) < 0 ? negative_errno() : 0;
}

static int write_temporary(const Target *target, const Text *content) {
    unlinkat(target->dir, TEMPORARY_NAME, 0);
    AUTO_CLOSE int fd = openat(target->dir, TEMPORARY_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               target->exists ? 0600 : 0666);
    int r = fd < 0 ? negative_errno() : fd_write_all(fd, content->data, content->length);

    if (r == 0 && target->exists)
        r = inherit_access(fd, &target->status);
    /* Without this, a power cut could leave the new name on an empty file. */
    if (r == 0 && fsync(fd) < 0)
        r = negative_errno();
    return r;
}

static int replace(const Target *target, const Text *content, Error *error) {
    int r = write_temporary(target, content);
    if (r == 0 && renameat(target->dir, TEMPORARY_NAME, target->dir, path_name(target->path)) < 0)
        r = negative_errno();
    if (r == 0)
        return 0;
    unlinkat(target->dir, TEMPORARY_NAME, 0);
    return FAIL(error, r,
                "cannot write %s: %m; it is unchanged, so check its directory and try again",
                target->path);
}

static int allow_in(const char *path, const Options *options, Error *error) {
    AUTO_FREE char *comment =
        string_format("%.10s%s%s", timestamp_utc(clock_wall()).text, options->reason ? ": " : "",
                      options->reason ? options->reason : "");
    const Allowance allowance = {options->suite, options->operands.items[0], comment};
    AUTO_TEXT Text content = {0};
    AUTO_TEXT Text edited = {0};
    AUTO_CLOSE int dir = lock_directory(path, error);
    Target target = {.path = path, .named = options->config != NULL, .dir = dir};
    unsigned line;

    if (dir < 0 || read_old(&target, &content, error) < 0)
        return EX_USAGE;
    int r = config_add_allowance(path, &content, &allowance, &edited, &line, error);
    if (r < 0)
        return EX_USAGE;
    if (r > 0 && replace(&target, &edited, error) < 0)
        return EX_IOERR;
    release_fd(&dir);
    say("%s:%u: suite '%s' %s allows %s", path, line, options->suite, r > 0 ? "now" : "already",
        allowance.pattern);
    return EX_OK;
}

int command_allow(const Options *options) {
    AUTO_FREE char *found = NULL;
    Error error;

    if (!options->config)
        config_find(&found);
    int status = allow_in(found ? found : options->config, options, &error);
    if (status != EX_OK)
        say("%s", error.text);
    return status;
}
