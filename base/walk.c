/* The trees walked here belong to a suite, which may have made them deeper than any path can
 * name, closed their directories, or put links and mounts in them. So the walk goes from
 * descriptor to descriptor and never uses a path, and it checks each directory's identity and
 * mount after opening it. It keeps its own stack of levels, since recursion would overflow. */
#include "base/walk.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"

/* Directories this near the top stay open during the descent. Deeper ones are closed, and found
 * again through "..", which is checked by identity. */
#define OPEN_LEVELS 8

typedef struct {
    DIR *dir;
    char *name;
    FileId id;
    long position;
} Level;

typedef struct {
    Level *levels;
    size_t count;
    uint64_t mount;
    WalkVisitor visit;
    void *context;
    bool may_chmod;
} Walk;

int walk_stat(int dir, const char *name, struct statx *status) {
    int flags = AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT;
    if (statx(dir, name, flags, STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID, status) < 0)
        return negative_errno();
    return status->stx_mask & STATX_MNT_ID ? 0 : -ENOSYS;
}

FileId walk_file_id(const struct statx *status) {
    return (FileId){makedev(status->stx_dev_major, status->stx_dev_minor), status->stx_ino};
}

void walk_open_up(int dir) {
    struct stat status;
    /* fchmod refuses O_PATH descriptors, and only those can be had of a mode 000 directory. */
    if (fstat(dir, &status) == 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        chmod(fd_path(dir).path, (status.st_mode & 07777) | S_IRWXU);
}

int walk_open_child(int parent, const char *name) {
    struct statx above = {0}, status = {0};
    AUTO_CLOSE int handle = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    int r = handle < 0 ? negative_errno() : walk_stat(handle, "", &status);
    if (r == 0)
        r = walk_stat(parent, "", &above);
    if (r < 0)
        return r;
    return status.stx_mnt_id == above.stx_mnt_id ? take_fd(&handle) : -EXDEV;
}

/* Opens the directory with identity `id` on its parent's mount, and no other. */
static int open_level(const Walk *walk, int parent, const char *name, FileId id, DIR **dir) {
    AUTO_CLOSE int handle = walk_open_child(parent, name);
    FileId found = {0};
    int r = handle < 0 ? handle : file_id_at(handle, "", &found);
    if (r < 0)
        return r;
    if (!file_id_equal(found, id))
        return -ESTALE;
    if (walk->may_chmod)
        walk_open_up(handle);
    *dir = dir_list_at(handle, ".");
    return *dir ? 0 : negative_errno();
}

static void push_level(Walk *walk, DIR *dir, const char *name, FileId id) {
    char *own_name = string_copy(name);
    if (walk->count > OPEN_LEVELS) {
        Level *parent = &walk->levels[walk->count - 1];
        parent->position = telldir(parent->dir);
        release_dir(&parent->dir);
    }
    walk->levels = array_grow(walk->levels, walk->count, sizeof *walk->levels);
    walk->levels[walk->count++] = (Level){.dir = dir, .name = own_name, .id = id};
}

static int visit_entry(Walk *walk, int parent, const char *name) {
    struct statx status;
    WalkEntry entry = {.parent = parent, .name = name, .status = &status, .depth = walk->count - 1};
    DIR *dir = NULL;

    entry.failure = walk_stat(parent, name, &status);
    if (entry.failure == -ENOENT)
        return 0;
    if (entry.failure == 0 && status.stx_mnt_id != walk->mount)
        entry.failure = -EXDEV;
    if (entry.failure == 0 && S_ISDIR(status.stx_mode))
        entry.failure = open_level(walk, parent, name, walk_file_id(&status), &dir);
    if (entry.failure < 0)
        entry.step = WALK_BARRED;
    else
        entry.step = dir ? WALK_ENTER : WALK_FILE;

    int r = walk->visit(&entry, walk->context);
    if (dir && r == 0)
        push_level(walk, dir, name, walk_file_id(&status));
    else
        release_dir(&dir);
    return r < 0 ? r : 0;
}

static void pop_level(Walk *walk) {
    Level *level = &walk->levels[--walk->count];
    release_dir(&level->dir);
    release_memory(&level->name);
}

static int leave_level(Walk *walk) {
    int r = 0;
    if (walk->count > 1) {
        Level *level = &walk->levels[walk->count - 1], *parent = level - 1;
        bool was_closed = !parent->dir;
        if (was_closed) {
            r = open_level(walk, dirfd(level->dir), "..", parent->id, &parent->dir);
            if (r < 0)
                return r;
            seekdir(parent->dir, parent->position);
        }
        WalkEntry entry = {.step = WALK_LEAVE,
                           .parent = dirfd(parent->dir),
                           .name = level->name,
                           .depth = walk->count - 2};
        r = walk->visit(&entry, walk->context);
        if (was_closed && r == WALK_ALL_GONE)
            rewinddir(parent->dir);
    }
    pop_level(walk);
    return r < 0 ? r : 0;
}

static int walk_from(int top, WalkVisitor visit, void *context, bool may_chmod) {
    struct statx status;
    DIR *dir = NULL;
    int r = walk_stat(top, "", &status);
    if (r < 0)
        return r;

    Walk walk = {
        .mount = status.stx_mnt_id, .visit = visit, .context = context, .may_chmod = may_chmod};
    if (may_chmod)
        walk_open_up(top);
    r = open_level(&walk, top, ".", walk_file_id(&status), &dir);
    if (r == 0)
        push_level(&walk, dir, "", walk_file_id(&status));
    while (r >= 0 && walk.count > 0) {
        dir = walk.levels[walk.count - 1].dir;
        struct dirent *entry = dir_next(dir);
        if (entry)
            r = visit_entry(&walk, dirfd(dir), entry->d_name);
        else
            r = errno ? negative_errno() : leave_level(&walk);
    }
    while (walk.count > 0)
        pop_level(&walk);
    free(walk.levels);
    return r;
}

int walk_tree(int top, WalkVisitor visit, void *context) {
    return walk_from(top, visit, context, true);
}

int walk_tree_unchanged(int top, WalkVisitor visit, void *context) {
    return walk_from(top, visit, context, false);
}

typedef struct {
    Strings path; /* of the directory being emptied */
    const char *spared;
    bool progress;
    int failure;
    Text *left;
} Removal;

static int remove_entry(const WalkEntry *entry, void *context) {
    Removal *removal = context;
    int r = entry->failure;

    if (entry->step == WALK_FILE && entry->depth == 0 && string_equal(entry->name, removal->spared))
        return 0;
    if (entry->step == WALK_ENTER) {
        strings_add(&removal->path, entry->name);
        return 0;
    }
    if (entry->step == WALK_LEAVE)
        free(removal->path.items[--removal->path.count]);
    /* A directory that cannot be entered may still be empty. */
    int flags = entry->step == WALK_FILE ? 0 : AT_REMOVEDIR;
    if (r != -EXDEV && (unlinkat(entry->parent, entry->name, flags) == 0 || errno == ENOENT)) {
        removal->progress = true;
    } else if (removal->failure == 0) {
        removal->failure = r < 0 ? r : negative_errno();
        for (size_t i = 0; i < removal->path.count; i++)
            text_format(removal->left, "%s/", removal->path.items[i]);
        text_add(removal->left, entry->name);
    }
    return entry->step == WALK_LEAVE && removal->failure == 0 ? WALK_ALL_GONE : 0;
}

int walk_remove_contents(int top, const char *spared, Text *left) {
    /* Some file systems skip entries when a directory shrinks between two reads. The bound is for
     * an outsider that keeps adding more. */
    for (int pass = 0;; pass++) {
        Removal removal = {.spared = spared, .left = left};
        text_free(left);
        int r = walk_tree(top, remove_entry, &removal);
        strings_free(&removal.path);
        if (r < 0 || removal.failure == 0 || !removal.progress || pass == 64)
            return r < 0 ? r : removal.failure;
    }
}
