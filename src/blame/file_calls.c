/* Each reader works out which names its call is about, and what it would do to them. Noting a call
 * that then fails does no harm, since the file system has the last word. A call that is sure to
 * fail is passed over all the same, so that it is not listed as a denied write. */
#include "src/blame/file_calls.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/walk.h"
#include "src/blame/noting.h"
#include "src/runtimes/agents/note.h"

static bool read_path(Call *call, unsigned position, char path[PATH_MAX]) {
    uint64_t address = call_argument(call, position);
    return call_check(call, peek_string(call->caller->memory, address, path, PATH_MAX));
}

static bool locate_path(Call *call, unsigned dir, const char *path, Lookup lookup,
                        Location *location) {
    int at = dir ? (int)call_argument(call, dir) : AT_FDCWD;
    int r = location_find(call->caller, at, path, lookup, location);
    return call_check(call, r) && r > 0;
}

static bool locate(Call *call, unsigned dir, unsigned position, Lookup lookup, Location *location) {
    char path[PATH_MAX];
    location->dir = -1;
    return read_path(call, position, path) && locate_path(call, dir, path, lookup, location);
}

static uint64_t flags_of(const Call *call) {
    return call_argument(call, call->shape->flags);
}

static bool is_real_entry(const Location *location) {
    return location->exists && location->name[0] && !string_equal(location->name, ".") &&
           !string_equal(location->name, "..");
}

static void note_creation(Call *call, const Location *location, WriteKind kind) {
    if (location->exists || !note_if_denied(call, location, kind))
        note_act(call, location, ACT_MAKE);
}

/* Landlock denies truncation only from its third version on. */
static bool is_denied_opening(Call *call, const Location *location, uint64_t flags) {
    const LandlockPolicy *policy = call->notebook->policy;

    return policy &&
           ((flags & O_ACCMODE) != O_RDONLY || (flags & O_TRUNC && policy->handles_truncate)) &&
           note_if_denied(call, location, WRITE_CONTENT);
}

static void note_opening(Call *call, uint64_t flags, Lookup lookup) {
    bool is_exclusive = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC;
    bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;

    if (flags & O_PATH || !(flags & O_CREAT || writes))
        return;
    if (!is_exclusive && !(flags & O_NOFOLLOW))
        lookup |= LOOKUP_FOLLOW;
    AUTO_LOCATION Location location;
    if (!locate(call, call->shape->dir, call->shape->path, lookup, &location))
        return;

    if (flags & O_CREAT)
        note_creation(call, &location, WRITE_ENTRY);
    mode_t type = location.exists ? location.status.stx_mode & S_IFMT : 0;
    if (!type || !writes || is_exclusive || S_ISLNK(type) || S_ISDIR(type) != is_unnamed)
        return;
    if (!is_denied_opening(call, &location, flags) && S_ISREG(type))
        note_act(call, &location, ACT_WRITE);
}

void observe_open(Call *call) {
    CallKind kind = call->shape->kind;
    struct open_how how = {.flags = flags_of(call)};

    if (kind == CALL_CREAT)
        how.flags = O_CREAT | O_WRONLY | O_TRUNC;
    if (kind == CALL_TRUNCATE)
        how.flags = O_TRUNC;
    if (kind == CALL_OPEN_HOW &&
        !call_check(call, peek_bytes(call->caller->memory, flags_of(call), &how, sizeof how)))
        return;
    note_opening(call, how.flags, how.resolve & RESOLVE_IN_ROOT ? LOOKUP_IN_ROOT : 0);
}

void observe_times(Call *call) {
    Lookup lookup = flags_of(call) & AT_SYMLINK_NOFOLLOW ? 0 : LOOKUP_FOLLOW;
    AUTO_LOCATION Location location;

    if (locate(call, call->shape->dir, call->shape->path, lookup, &location) && location.exists &&
        (S_ISREG(location.status.stx_mode) || S_ISLNK(location.status.stx_mode)))
        note_act(call, &location, ACT_WRITE);
}

static void note_made_path(Call *call, unsigned dir, const char *path, WriteKind kind) {
    AUTO_LOCATION Location location;
    if (locate_path(call, dir, path, 0, &location))
        note_creation(call, &location, kind);
}

void observe_make(Call *call) {
    uint64_t address = call_argument(call, call->shape->path);
    char path[NOTE_SIZE_MAX];
    Mark mark;

    /* A mark or an agent's note is cut to fit anyway, so its path may be too long. */
    int r = peek_string(call->caller->memory, address, path, sizeof path);
    bool may_tell = (r == 0 || r == -ENAMETOOLONG) && call->shape->kind == CALL_MKDIR;
    const char *note = may_tell ? string_after(path, NOTE_PREFIX) : NULL;
    if (note)
        tracker_take_note(call->notebook->tracker, call->caller, note);
    else if (may_tell && mark_parse(path, call->caller->thread, &mark))
        tracker_note_mark(call->notebook->tracker, call->caller, &mark);
    else if (call_check(call, r) && strlen(path) < PATH_MAX)
        note_made_path(call, call->shape->dir, path, WRITE_ENTRY);
}

void observe_link(Call *call) {
    const CallShape *shape = call->shape;
    Lookup lookup = flags_of(call) & AT_SYMLINK_FOLLOW ? LOOKUP_FOLLOW : 0;
    AUTO_LOCATION Location source;
    char path[PATH_MAX];

    if (locate(call, shape->dir, shape->path, lookup, &source) && source.exists &&
        !S_ISDIR(source.status.stx_mode))
        note_act(call, &source, ACT_LINK);
    if (read_path(call, shape->new_path, path))
        note_made_path(call, shape->new_dir, path, WRITE_ENTRY);
}

void observe_socket_file(Call *call) {
    union {
        struct sockaddr_un unix_address;
        char with_final_nul[sizeof(struct sockaddr_un) + 1];
    } address = {.with_final_nul = ""};
    size_t length = MIN((socklen_t)call_argument(call, 3), sizeof address.unix_address);

    int r = peek_bytes(call->caller->memory, call_argument(call, 2), &address, length);
    if (call_check(call, r) && address.unix_address.sun_family == AF_UNIX)
        note_made_path(call, 0, address.with_final_nul + offsetof(struct sockaddr_un, sun_path),
                       WRITE_SOCKET);
}

void observe_removal(Call *call) {
    bool of_directory = call->shape->kind == CALL_RMDIR || flags_of(call) & AT_REMOVEDIR;
    AUTO_LOCATION Location location;

    if (locate(call, call->shape->dir, call->shape->path, 0, &location) &&
        is_real_entry(&location) && S_ISDIR(location.status.stx_mode) == of_directory &&
        !note_if_denied(call, &location, WRITE_ENTRY))
        note_act(call, &location, ACT_REMOVE);
}

static bool rename_can_succeed(const Location *from, const Location *to, uint64_t flags) {
    if (!is_real_entry(from) || from->dir_status.stx_mnt_id != to->dir_status.stx_mnt_id)
        return false;
    if (!to->exists)
        return !(flags & RENAME_EXCHANGE);
    if (!is_real_entry(to) || flags & RENAME_NOREPLACE ||
        file_id_equal(walk_file_id(&from->status), walk_file_id(&to->status)))
        return false;
    return flags & RENAME_EXCHANGE ||
           S_ISDIR(from->status.stx_mode) == S_ISDIR(to->status.stx_mode);
}

void observe_rename(Call *call) {
    const CallShape *shape = call->shape;
    AUTO_LOCATION Location from, to;

    bool has_source = locate(call, shape->dir, shape->path, 0, &from);
    if (!locate(call, shape->new_dir, shape->new_path, 0, &to) || !has_source ||
        !rename_can_succeed(&from, &to, flags_of(call)))
        return;
    bool is_source_denied = note_if_denied(call, &from, WRITE_ENTRY);
    if (!note_if_denied(call, &to, WRITE_ENTRY) && !is_source_denied)
        note_rename(call, &from, &to, flags_of(call) & RENAME_EXCHANGE);
}

/* The queues of another IPC namespace vanish with it, and those of --private ipc are scanned. */
static bool shares_our_queues(Call *call) {
    struct stat theirs, ours;

    if (fstatat(call->caller->dir, "ns/ipc", &theirs, 0) < 0 ||
        stat("/proc/self/ns/ipc", &ours) < 0)
        return errno == ENOENT || call_check(call, negative_errno());
    return theirs.st_ino == ours.st_ino;
}

void observe_queue(Call *call) {
    uint64_t flags = flags_of(call);
    char name[PATH_MAX];

    if (!read_path(call, call->shape->path, name) || strchr(name, '/') || !shares_our_queues(call))
        return;
    if (call->shape->kind == CALL_QUEUE_UNLINK)
        note_queue_act(call, name, ACT_REMOVE);
    if (flags & O_CREAT)
        note_queue_act(call, name, ACT_MAKE);
    if ((flags & O_ACCMODE) != O_RDONLY)
        note_queue_act(call, name, ACT_WRITE);
}
