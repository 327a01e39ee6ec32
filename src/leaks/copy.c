#include "src/leaks/copy.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/path.h"
#include "base/walk.h"

/* The holders of leases get this long, all together, to give them up. */
#define LEASE_PATIENCE (500 * MSEC)
#define LEASE_PAUSE (10 * MSEC)

typedef struct {
    Copier *copier;
    const LinkTree *source;
    int target; /* the copy of the directory that the walk is in */
    Text path;  /* of the entry at hand */
} Copy;

/* A sparse file may be larger than any disk. */
static int copy_data(int from, int to, off_t size) {
    if (ftruncate(to, size) < 0)
        return negative_errno();
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        off_t end = lseek(from, at, SEEK_HOLE);
        if (end < 0 || lseek(to, at, SEEK_SET) < 0)
            return negative_errno();
        while (at < end) {
            ssize_t sent =
                sendfile(to, from, &at, (size_t)(end - at < INT_MAX ? end - at : INT_MAX));
            if (sent <= 0)
                return sent < 0 ? negative_errno() : -ENODATA;
        }
    }
    return errno == ENXIO ? 0 : negative_errno();
}

/* A blocking open would wait 45 s for a file server to give up its lease. One that does not block
 * asks it to, and fails meanwhile. */
static int open_despite_lease(Copier *copier, int handle) {
    for (;;) {
        int fd = open(fd_path(handle).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        if (fd >= 0 || errno != EWOULDBLOCK)
            return fd < 0 ? negative_errno() : fd;
        if (copier->leases_until == 0)
            copier->leases_until = deadline_in(LEASE_PATIENCE);
        if (clock_now() >= copier->leases_until)
            return -EWOULDBLOCK;
        (void)poll_until(NULL, 0, deadline_in(LEASE_PAUSE));
    }
}

static int open_source(Copier *copier, const WalkEntry *entry) {
    AUTO_CLOSE int handle = openat(entry->parent, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    FileId id;

    int r = handle < 0 ? negative_errno() : file_id_at(handle, "", &id);
    if (r < 0)
        return r;
    if (!file_id_equal(id, walk_file_id(entry->status)))
        return -ESTALE;
    r = open_despite_lease(copier, handle);
    /* With a second name it may be a file outside the run, whose mode is not ours to change. */
    if (r == -EACCES && entry->status->stx_nlink == 1 && chmod(fd_path(handle).path, S_IRUSR) == 0)
        r = open_despite_lease(copier, handle);
    return r;
}

static int copy_content(const Copy *copy, const WalkEntry *entry) {
    const struct statx *status = entry->status;
    AUTO_CLOSE int from = open_source(copy->copier, entry);
    if (from < 0)
        return from;
    AUTO_CLOSE int to = openat(copy->target, entry->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                               (status->stx_mode & 0755) | S_IRUSR | S_IWUSR);
    if (to < 0)
        return negative_errno();

    int r = copy_data(from, to, (off_t)status->stx_size);
    struct timespec modified = {status->stx_mtime.tv_sec, status->stx_mtime.tv_nsec};
    futimens(to, (struct timespec[]){modified, modified});
    if (r < 0)
        unlinkat(copy->target, entry->name, 0);
    return r;
}

/* The first copy of a file with several names gets one more in `links`, by which the others find
 * it. That takes no memory, and no path that could be too long. Where the target's file system
 * refuses a link, the name gets a copy of its own. */
static int copy_regular(const Copy *copy, const WalkEntry *entry) {
    const int links = copy->copier->links;
    FileId id = walk_file_id(entry->status);
    char key[48];

    if (entry->status->stx_nlink < 2)
        return copy_content(copy, entry);
    format_into(key, sizeof key, "%" PRIx64 "-%" PRIx64, id.device, id.inode);
    if (linkat(links, key, copy->target, entry->name, 0) == 0)
        return 0;
    int r = copy_content(copy, entry);
    if (r == 0) {
        unlinkat(links, key, 0); /* it has as many names as a file can have */
        (void)!linkat(copy->target, entry->name, links, key, 0);
    }
    return r;
}

static int copy_link(const Copy *copy, const WalkEntry *entry) {
    char target[PATH_MAX + 1] = "";
    AUTO_TEXT Text note = {0};

    if (readlinkat(entry->parent, entry->name, target, PATH_MAX) < 0)
        return negative_errno();
    AUTO_FREE char *inward = link_target_in_copy(copy->source, copy->path.data, target);
    if (inward && strlen(inward) < PATH_MAX)
        return symlinkat(inward, copy->target, entry->name) < 0 ? negative_errno() : 0;
    text_format(&note, "symbolic link to %s\n", target);
    return file_create_at(copy->target, entry->name, 0644, &note);
}

static int copy_file(const Copy *copy, const WalkEntry *entry) {
    if (S_ISREG(entry->status->stx_mode))
        return copy_regular(copy, entry);
    return S_ISLNK(entry->status->stx_mode) ? copy_link(copy, entry) : 0;
}

static int move_to(Copy *copy, const char *name) {
    int next = dir_open_at(copy->target, name);
    if (next < 0)
        return next;
    release_fd(&copy->target);
    copy->target = next;
    return 0;
}

static CopyChoice choose(const Copy *copy) {
    const Copier *copier = copy->copier;
    if (!copier->choose || copy->path.length >= PATH_MAX)
        return COPY_IT;
    return copier->choose(copy->path.data, copier->context);
}

static int leave_directory(Copy *copy, const char *name) {
    int r = move_to(copy, "..");
    if (r == 0 && choose(copy) == COPY_UNLESS_EMPTY)
        unlinkat(copy->target, name, AT_REMOVEDIR);
    path_drop_last_name(&copy->path);
    return r;
}

static int copy_chosen(Copy *copy, const WalkEntry *entry) {
    if (entry->step == WALK_BARRED)
        return entry->failure;
    if (entry->step == WALK_FILE)
        return copy_file(copy, entry);
    return mkdirat(copy->target, entry->name, 0755) < 0 ? negative_errno()
                                                        : move_to(copy, entry->name);
}

static void note_failure(const Copier *copier, int failure, const char *name) {
    if (copier->error->text[0])
        return;
    if (failure == -EWOULDBLOCK)
        error_set(copier->error, "cannot copy %s: another process holds a lease on it", name);
    else
        (void)FAIL(copier->error, failure, "cannot copy %s: %m", name);
}

static int copy_entry(const WalkEntry *entry, void *context) {
    Copy *copy = context;

    if (entry->step == WALK_LEAVE)
        return leave_directory(copy, entry->name);
    text_add(&copy->path, copy->path.length > 0 ? "/" : "");
    text_add(&copy->path, entry->name);

    bool wanted = choose(copy) != COPY_NOT;
    int r = wanted ? copy_chosen(copy, entry) : 0;
    if (r < 0)
        note_failure(copy->copier, r, entry->name);
    if (wanted && r == 0 && entry->step == WALK_ENTER)
        return 0;
    path_drop_last_name(&copy->path);
    return WALK_SKIP;
}

void copy_tree(Copier *copier, const LinkTree *from, int to) {
    Copy copy = {copier, from, dir_open_at(to, ".")};

    int r = copy.target < 0 ? copy.target : walk_tree(from->top, copy_entry, &copy);
    if (r < 0)
        note_failure(copier, r, copy.path.length > 0 ? "a directory" : "the top directory");
    release_fd(&copy.target);
    text_free(&copy.path);
}
