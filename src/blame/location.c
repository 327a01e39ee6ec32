#include "src/blame/location.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"

#define LINKS_MAX 40 /* the kernel's limit */
#define OPEN_DIRECTORY (O_PATH | O_DIRECTORY | O_CLOEXEC)

/* The kernel would follow an absolute link from nsrun's root, and /proc/self to nsrun. So it is
 * only asked for paths without links, and links are followed here. */
typedef struct {
    const Task *caller;
    int root; /* opened on first use */
    int dir;  /* how far the walk has come; `root` itself is never here, only a copy */
    unsigned links;
    char rest[PATH_MAX];
} Walk;

static int move_to(Walk *walk, long dir) {
    if (dir < 0)
        return negative_errno();
    release_fd(&walk->dir);
    walk->dir = (int)dir;
    return 0;
}

static int open_root(Walk *walk) {
    if (walk->root < 0)
        walk->root = openat(walk->caller->dir, "root", OPEN_DIRECTORY);
    return walk->root < 0 ? negative_errno() : 0;
}

static int describe(int dir, const char *name, struct statx *status) {
    int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC;
    unsigned wanted = STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID;
    return statx(dir, name, flags, wanted, status) < 0 ? negative_errno() : 0;
}

static bool is_in_proc(int dir) {
    struct statfs status;
    return fstatfs(dir, &status) == 0 && status.f_type == PROC_SUPER_MAGIC;
}

/* Puts the target of the link `name` before the rest of the path. */
static int follow_link(Walk *walk, const char *name) {
    char target[PATH_MAX];
    size_t rest = strlen(walk->rest);

    ssize_t got = readlinkat(walk->dir, name, target, sizeof target);
    if (got < 0)
        return negative_errno();
    size_t length = (size_t)got;
    if (++walk->links > LINKS_MAX)
        return -ELOOP;
    /* The kernel has no such limit, so this must not pass for a failure of the call. */
    if (length + rest >= sizeof walk->rest)
        return -EOVERFLOW;
    memmove(walk->rest + length, walk->rest, rest + 1);
    memcpy(walk->rest, target, length);
    if (walk->rest[0] != '/')
        return 0;
    int r = open_root(walk);
    return r < 0 ? r : move_to(walk, fcntl(walk->root, F_DUPFD_CLOEXEC, 0));
}

static bool is_at_root(Walk *walk) {
    FileId here, root;
    return open_root(walk) == 0 && file_id_at(walk->dir, "", &here) == 0 &&
           file_id_at(walk->root, "", &root) == 0 && file_id_equal(here, root);
}

static int descend(Walk *walk, const char *name) {
    if (string_equal(name, "..") && is_at_root(walk))
        return 0;
    int r = move_to(walk, openat(walk->dir, name, OPEN_DIRECTORY | O_NOFOLLOW));
    if (r != -ENOTDIR)
        return r;
    if (!is_in_proc(walk->dir)) {
        r = follow_link(walk, name);
        return r == -EINVAL ? -ENOTDIR : r;
    }
    if (string_equal(name, "self") || string_equal(name, "thread-self"))
        return move_to(walk, fcntl(walk->caller->dir, F_DUPFD_CLOEXEC, 0));
    /* The links in /proc lead to an open file, whatever their text says. */
    return move_to(walk, openat(walk->dir, name, OPEN_DIRECTORY));
}

/* Takes the next component off the rest, and returns whether it is the last. */
static int take_component(Walk *walk, char name[NAME_MAX + 1]) {
    const char *start = walk->rest + strspn(walk->rest, "/"), *end = strchrnul(start, '/');

    if (end - start > NAME_MAX)
        return -ENAMETOOLONG;
    *(char *)mempcpy(name, start, (size_t)(end - start)) = '\0';
    memmove(walk->rest, end, strlen(end) + 1);
    return walk->rest[strspn(walk->rest, "/")] == '\0';
}

/* Goes to the last component's directory in one call, if no link is on the way. */
static bool leap(Walk *walk, int from, uint64_t resolve) {
    struct open_how how = {.flags = OPEN_DIRECTORY, .resolve = RESOLVE_NO_SYMLINKS | resolve};
    char *slash = strrchr(walk->rest, '/');

    if (!slash || !slash[1])
        return false;
    *slash = '\0';
    int r = move_to(walk, syscall(__NR_openat2, from, walk->rest, &how, sizeof how));
    *slash = '/';
    if (r == 0)
        memmove(walk->rest, slash, strlen(slash) + 1);
    return r == 0;
}

static int start(Walk *walk, int at, Lookup lookup) {
    char name[32] = "cwd";
    int r;

    if (walk->rest[0] != '/' || lookup & LOOKUP_IN_ROOT) {
        if (at != AT_FDCWD)
            format_into(name, sizeof name, "fd/%d", at);
        r = move_to(walk, openat(walk->caller->dir, name, OPEN_DIRECTORY));
        if (r == 0 && !(lookup & LOOKUP_IN_ROOT))
            leap(walk, walk->dir, RESOLVE_BENEATH);
        if (r < 0 || !(lookup & LOOKUP_IN_ROOT))
            return r;
        walk->root = take_fd(&walk->dir);
    }
    r = open_root(walk);
    if (r < 0 || leap(walk, walk->root, RESOLVE_IN_ROOT))
        return r;
    return move_to(walk, fcntl(walk->root, F_DUPFD_CLOEXEC, 0));
}

/* A link in /proc leads to an open file, and its text is a path only if that file has a name. */
static int follow_last_link(Walk *walk, const char *name) {
    struct statx file;

    if (is_in_proc(walk->dir) &&
        (statx(walk->dir, name, AT_STATX_DONT_SYNC, STATX_TYPE | STATX_NLINK, &file) < 0 ||
         !S_ISREG(file.stx_mode) || file.stx_nlink == 0))
        return -ELOOP;
    return follow_link(walk, name);
}

static int walk_to_end(Walk *walk, Lookup lookup, Location *location) {
    for (int r = 0;;) {
        if (r == 0)
            r = take_component(walk, location->name);
        if (r < 0)
            return r;
        if (r == 0) {
            r = descend(walk, location->name);
            continue;
        }
        r = describe(walk->dir, location->name, &location->status);
        location->exists = r == 0;
        if (r < 0)
            return r == -ENOENT ? 0 : r;
        if (!S_ISLNK(location->status.stx_mode) || !(lookup & LOOKUP_FOLLOW))
            return 0;
        r = follow_last_link(walk, location->name);
    }
}

static bool fails_for_the_caller_too(int failure) {
    return failure == -ENOENT || failure == -ENOTDIR || failure == -ELOOP ||
           failure == -ENAMETOOLONG || failure == -EACCES;
}

int location_find(const Task *caller, int at, const char *path, Lookup lookup, Location *location) {
    Walk walk;

    location->dir = walk.root = walk.dir = -1;
    walk.caller = caller;
    walk.links = 0;
    if (!path[0] || !memccpy(walk.rest, path, '\0', sizeof walk.rest))
        return 0;
    int r = start(&walk, at, lookup);
    /* So far only the caller's entry in /proc was opened. If that is denied, it is denied to nsrun
     * alone, and the call may well succeed. */
    if (r == -EACCES)
        r = -EPERM;
    if (r == 0)
        r = walk_to_end(&walk, lookup, location);
    if (r == 0)
        r = describe(walk.dir, "", &location->dir_status);
    release_fd(&walk.root);
    if (r < 0) {
        release_fd(&walk.dir);
        return fails_for_the_caller_too(r) ? 0 : r;
    }

    location->dir = walk.dir;
    return 1;
}

char *directory_path(int dir) {
    char path[PATH_MAX];

    ssize_t length = readlink(fd_path(dir).path, path, sizeof path);
    if (length == PATH_MAX)
        errno = ENAMETOOLONG;
    return length <= 0 || length == PATH_MAX ? NULL : must_have(strndup(path, (size_t)length));
}

char *directory_nearest_path(int dir, bool *is_above) {
    AUTO_CLOSE int above = -1;
    char *path;

    for (*is_above = false; !(path = directory_path(dir)) && errno == ENAMETOOLONG;) {
        dir = openat(dir, "..", OPEN_DIRECTORY);
        if (dir < 0)
            return NULL;
        release_fd(&above);
        above = dir;
        *is_above = true;
    }
    return path;
}

char *location_path(const Location *location) {
    AUTO_FREE char *directory = directory_path(location->dir);
    return directory ? path_join(directory, location->name) : NULL;
}

void location_close(Location *location) {
    release_fd(&location->dir);
}
