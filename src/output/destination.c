#include "src/output/destination.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/append.h"
#include "base/path.h"

static mode_t masked(const Destination *destination, mode_t mode) {
    return mode & ~destination->plan->caller.umask;
}

static int borrow_rights(const Destination *destination, OwnRights *own) {
    Error unused;
    return account_borrow(destination->plan->account, own, &unused);
}

/* Makes it if it is missing. */
static int open_directory(const Destination *destination, const char *path) {
    int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir >= 0 || errno != ENOENT)
        return dir < 0 ? negative_errno() : dir;

    int r = path_make_directories(path, masked(destination, 0777));
    if (r < 0)
        return r;
    dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return dir < 0 ? negative_errno() : dir;
}

static int open_parent(const Destination *destination) {
    AUTO_FREE char *parent = path_parent(destination->path);
    return open_directory(destination, parent);
}

static int open_for_appending(const Destination *destination) {
    int direction = destination->kind == DESTINATION_LOG ? O_RDWR : O_WRONLY;
    struct stat status;

    AUTO_CLOSE int dir = open_parent(destination);
    if (dir < 0)
        return dir;
    AUTO_CLOSE int fd =
        openat(dir, path_name(destination->path),
               direction | O_APPEND | O_CREAT | O_NOCTTY | O_CLOEXEC, masked(destination, 0666));
    if (fd < 0 || fstat(fd, &status) < 0)
        return negative_errno();
    /* If the suite has put a FIFO there, the line would vanish in it. */
    return S_ISREG(status.st_mode) ? take_fd(&fd) : -ESPIPE;
}

int destination_open(const Destination *destination) {
    AUTO_GIVE_BACK OwnRights own = {0};

    if (destination->kind == DESTINATION_STREAM) {
        int fd = fcntl(destination->fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        return fd < 0 ? negative_errno() : fd;
    }
    int r = borrow_rights(destination, &own);
    if (r < 0)
        return r;
    return destination->kind == DESTINATION_DIRECTORY
               ? open_directory(destination, destination->path)
               : open_for_appending(destination);
}

/* An old report must not pass for this run's. If its directory is not writable, a file that is
 * the user's own is emptied instead. */
static int remove_old(int dir, const char *name) {
    struct stat status;

    if (unlinkat(dir, name, 0) == 0 || (errno == ENOENT && *name))
        return 0;
    int r = *name ? negative_errno() : -EISDIR;
    if (fstatat(dir, name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
        status.st_uid == geteuid() && status.st_nlink == 1) {
        int emptied = openat(dir, name, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        release_fd(&emptied);
    }
    return r;
}

static char *temporary_name(const Destination *destination) {
    return string_format(".nsrun-%s.new", destination->plan->id);
}

static int replace_file(const Destination *destination, const Text *content) {
    AUTO_FREE char *temporary = temporary_name(destination);
    const char *name = path_name(destination->path);
    AUTO_GIVE_BACK OwnRights own = {0};

    int r = borrow_rights(destination, &own);
    AUTO_CLOSE int dir = r < 0 ? r : open_parent(destination);
    if (dir < 0)
        return dir;
    /* It exists if the authority died while writing. */
    unlinkat(dir, temporary, 0);
    r = file_replace_at(dir, name, temporary, masked(destination, 0666), content);
    if (r < 0)
        (void)remove_old(dir, name);
    return r;
}

int destination_write(const Destination *destination, const Text *content) {
    if (destination->kind == DESTINATION_STREAM)
        return fd_write_all(destination->fd, content->data, content->length);
    if (destination->kind == DESTINATION_FILE)
        return replace_file(destination, content);

    AUTO_CLOSE int fd = destination_open(destination);
    if (fd < 0)
        return fd;
    return destination->kind == DESTINATION_LOG ? file_append_line(fd, content)
                                                : fd_write_all(fd, content->data, content->length);
}

/* Only an attempt tells: a directory that was deleted still looks writable. */
static int try_creating(const Destination *destination, int dir) {
    AUTO_FREE char *temporary = temporary_name(destination);

    int r = file_create_at(dir, temporary, 0600, &(Text){0});
    return r == 0 && unlinkat(dir, temporary, 0) < 0 ? negative_errno() : r;
}

static int try_out(const Destination *destination) {
    bool is_file = destination->kind == DESTINATION_FILE;

    AUTO_CLOSE int fd = is_file ? open_parent(destination) : destination_open(destination);
    int r = fd < 0 ? fd : 0;
    if (r == 0 && is_file)
        r = remove_old(fd, path_name(destination->path));
    if (r == 0 && (is_file || destination->kind == DESTINATION_DIRECTORY))
        r = try_creating(destination, fd);
    return r;
}

/* The suite may remove and remake the working directory itself, so a path is made absolute. That
 * cannot be done if the user may not pass through the directories above. */
static char *anchor(const char *name) {
    AUTO_FREE char *here = *name == '/' ? NULL : getcwd(NULL, 0);
    FileId by_path, itself;

    if (here && file_id_at(AT_FDCWD, here, &by_path) == 0 &&
        file_id_at(AT_FDCWD, ".", &itself) == 0 && file_id_equal(by_path, itself))
        return path_join(here, name);
    return string_copy(name);
}

/* /dev/stdout and its like may lead to a regular file, which is not ours to replace. */
static bool is_stream(const char *path) {
    struct stat status;
    return fd_named_by(path) >= 0 || (stat(path, &status) == 0 && !S_ISREG(status.st_mode));
}

static int reach(Destination *destination) {
    const char *path = string_equal(destination->name, "-") ? "/dev/stdout" : destination->name;
    AUTO_GIVE_BACK OwnRights own = {0};

    int r = borrow_rights(destination, &own);
    if (r < 0)
        return r;
    if (destination->kind != DESTINATION_DIRECTORY && is_stream(path)) {
        destination->kind = DESTINATION_STREAM;
        destination->fd = file_open_for_adding(path);
        return destination->fd < 0 ? negative_errno() : 0;
    }
    destination->path = anchor(destination->name);
    return try_out(destination);
}

int destination_prepare(Destination *destination, DestinationKind kind, const char *option,
                        const char *name, const Plan *plan, Error *error) {
    *destination = (Destination){name ? kind : DESTINATION_NONE, option, name, plan, .fd = -1};

    int r = name ? reach(destination) : 0;
    if (r == 0)
        return 0;
    destination_close(destination);
    if (r == -ENXIO)
        return FAIL(error, r, "cannot write %s %s: %m; if it is a FIFO, start its reader first",
                    option, name);
    if (kind == DESTINATION_DIRECTORY)
        return FAIL(error, r, "cannot use %s %s: %m; name a directory that you can write", option,
                    name);
    return FAIL(error, r, "cannot write %s %s: %m; name a file that you can write", option, name);
}

int destination_adopt(Destination *destination, const char *option, int fd, Error *error) {
    *destination = (Destination){DESTINATION_NONE, option, "", .fd = -1};
    if (fd < 0)
        return 0;

    if (!fd_is_inherited_output(fd))
        return FAIL(error, EBADF, "%s %d is not open for writing; open it, as with %d>FILE", option,
                    fd, fd);
    destination->fd = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (destination->fd < 0)
        return FAIL(error, errno, "cannot take %s %d: %m; raise `ulimit -n`", option, fd);
    destination->kind = DESTINATION_STREAM;
    if (fd > STDERR_FILENO)
        close(fd);
    return 0;
}

int destination_stream(const Destination *destination) {
    return destination->kind == DESTINATION_STREAM ? destination->fd : -1;
}

WaitKind destination_wait_kind(const Destination *destination) {
    return destination->kind == DESTINATION_STREAM ? WAIT_FOR_READER : WAIT_FOR_DISK;
}

void destination_close(Destination *destination) {
    if (destination->kind == DESTINATION_STREAM)
        release_fd(&destination->fd);
    release_memory(&destination->path);
    destination->kind = DESTINATION_NONE;
}
