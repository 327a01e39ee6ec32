#include "src/blame/observe.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/walk.h"

typedef struct {
    Notebook *notebook;
    Tasks callers;
} Workspace;

/* One call, while it is read. */
typedef struct {
    Notebook *notebook;
    const struct seccomp_notif *notice;
    const CallShape *shape;
    const Task *caller;
    CallOrigin *origin; /* found on first use */
    int failure;        /* the first thing that nsrun could not read */
} Call;

/* Takes the lock, unless there is nothing to note: a call that waits no longer will not run, and
 * what was read of it may be anything. */
static bool begin_noting(const Call *call) {
    Notebook *notebook = call->notebook;

    if (!hook_call_is_waiting(notebook->listener, call->notice))
        return false;
    pthread_mutex_lock(&notebook->lock);
    if (!notebook->closed)
        return true;
    pthread_mutex_unlock(&notebook->lock);
    return false;
}

static void end_noting(const Call *call) {
    Notebook *notebook = call->notebook;
    Error why;

    if (notebook->records.full && notebook->status->complete) {
        error_set(&why,
                  "recording stopped at %d files that existed at once; run the suite in parts",
                  RECORDS_MAX);
        blame_fall_short(notebook->status, &why);
    }
    pthread_mutex_unlock(&notebook->lock);
}

static void fall_short(const Call *call, const Error *why) {
    if (!begin_noting(call))
        return;
    blame_fall_short(call->notebook->status, why);
    end_noting(call);
}

/* Returns whether `result` is a success. A bad address or an overlong path will fail the call
 * itself, so nothing is missed there. */
static bool check(Call *call, int result) {
    if (result < 0 && result != -EFAULT && result != -ENAMETOOLONG && call->failure == 0)
        call->failure = result;
    return result >= 0;
}

static uint64_t argument(const Call *call, unsigned position) {
    const struct seccomp_data *data = &call->notice->data;
    if (position == 0)
        return 0;
    return data->arch & __AUDIT_ARCH_64BIT ? data->args[position - 1]
                                           : (uint32_t)data->args[position - 1];
}

static CallOrigin *origin_of(Call *call) {
    if (!call->origin)
        call->origin = tracker_identify(call->notebook->tracker, call->caller);
    return call->origin;
}

static bool read_path(Call *call, unsigned position, char path[PATH_MAX]) {
    return check(call, peek_string(call->caller->memory, argument(call, position), path, PATH_MAX));
}

static bool locate_path(Call *call, unsigned dir, const char *path, Lookup lookup,
                        Location *location) {
    int at = dir ? (int)argument(call, dir) : AT_FDCWD;
    int r = location_find(call->caller, at, path, lookup, location);
    return check(call, r) && r > 0;
}

static bool locate(Call *call, unsigned dir, unsigned position, Lookup lookup, Location *location) {
    char path[PATH_MAX];
    location->dir = -1;
    return read_path(call, position, path) && locate_path(call, dir, path, lookup, location);
}

/* Notes the write if it is. */
static bool is_denied(Call *call, const Location *location, WriteKind kind) {
    Notebook *notebook = call->notebook;
    Error why;

    int r = notebook->policy ? denied_by(notebook->policy, location, kind) : 0;
    if (!check(call, r) || r == 0)
        return false;
    CallOrigin *origin = origin_of(call);
    if (!begin_noting(call))
        return true;
    if (!denials_add(&notebook->denials, location, kind, origin)) {
        error_set(&why,
                  "writes to more than %d paths were denied; allow those listed, and run "
                  "again",
                  DENIALS_MAX);
        blame_fall_short(notebook->status, &why);
    }
    end_noting(call);
    return true;
}

static void note_creation(Call *call, const Location *location, WriteKind kind) {
    if (location->exists || is_denied(call, location, kind))
        return;
    CallOrigin *origin = origin_of(call);
    if (!begin_noting(call))
        return;
    records_create(&call->notebook->records, location, origin);
    end_noting(call);
}

static void observe_make(Call *call, const char *path, WriteKind kind) {
    AUTO_LOCATION Location location;
    if (locate_path(call, call->shape->dir, path, 0, &location))
        note_creation(call, &location, kind);
}

static void observe_open(Call *call, uint64_t flags, Lookup lookup) {
    bool exclusive = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);
    const LandlockPolicy *policy = call->notebook->policy;
    bool writes = policy && ((flags & O_ACCMODE) != O_RDONLY ||
                             (flags & O_TRUNC && policy->handles_truncate));
    bool unnamed = (flags & O_TMPFILE) == O_TMPFILE;

    if (flags & O_PATH || !(flags & O_CREAT || writes))
        return;
    if (!exclusive && !(flags & O_NOFOLLOW))
        lookup |= LOOKUP_FOLLOW;
    AUTO_LOCATION Location location;
    if (!locate(call, call->shape->dir, call->shape->path, lookup, &location))
        return;

    if (!location.exists && flags & O_CREAT)
        note_creation(call, &location, WRITE_ENTRY);
    else if (location.exists && writes && !exclusive && !S_ISLNK(location.status.stx_mode) &&
             S_ISDIR(location.status.stx_mode) == unnamed)
        is_denied(call, &location, WRITE_CONTENT);
}

static void observe_open_how(Call *call) {
    struct open_how how;
    uint64_t address = argument(call, call->shape->flags);

    if (check(call, peek_bytes(call->caller->memory, address, &how, sizeof how)))
        observe_open(call, how.flags, how.resolve & RESOLVE_IN_ROOT ? LOOKUP_IN_ROOT : 0);
}

static void observe_path(Call *call) {
    char path[PATH_MAX];
    Mark mark;

    /* A mark is cut to fit anyway, so its path may be too long. */
    int r = peek_string(call->caller->memory, argument(call, call->shape->path), path, sizeof path);
    if ((r == 0 || r == -ENAMETOOLONG) && call->shape->kind == CALL_MKDIR &&
        mark_parse(path, call->caller->thread, &mark))
        tracker_note_mark(call->notebook->tracker, call->caller, &mark);
    else if (check(call, r))
        observe_make(call, path, WRITE_ENTRY);
}

static void observe_bind(Call *call) {
    union {
        struct sockaddr_un unix_address;
        char with_final_nul[sizeof(struct sockaddr_un) + 1];
    } address = {.with_final_nul = ""};
    size_t length = MIN((socklen_t)argument(call, 3), sizeof address.unix_address);

    if (check(call, peek_bytes(call->caller->memory, argument(call, 2), &address, length)) &&
        address.unix_address.sun_family == AF_UNIX)
        observe_make(call, address.with_final_nul + offsetof(struct sockaddr_un, sun_path),
                     WRITE_SOCKET);
}

static bool is_real_entry(const Location *location) {
    return location->exists && location->name[0] && !string_equal(location->name, ".") &&
           !string_equal(location->name, "..");
}

static void observe_removal(Call *call, bool of_directory) {
    AUTO_LOCATION Location location;

    if (!locate(call, call->shape->dir, call->shape->path, 0, &location) ||
        !is_real_entry(&location) || S_ISDIR(location.status.stx_mode) != of_directory ||
        is_denied(call, &location, WRITE_ENTRY) || !begin_noting(call))
        return;
    records_remove(&call->notebook->records, &location);
    end_noting(call);
}

static bool rename_can_succeed(const Location *from, const Location *to, uint64_t flags) {
    if (!is_real_entry(from) || from->dir_status.stx_mnt_id != to->dir_status.stx_mnt_id)
        return false;
    if (!to->exists)
        return !(flags & RENAME_EXCHANGE);
    if (flags & RENAME_NOREPLACE ||
        file_id_equal(walk_file_id(&from->status), walk_file_id(&to->status)))
        return false;
    return flags & RENAME_EXCHANGE ||
           S_ISDIR(from->status.stx_mode) == S_ISDIR(to->status.stx_mode);
}

static void observe_rename(Call *call) {
    const CallShape *shape = call->shape;
    uint64_t flags = argument(call, shape->flags);
    AUTO_LOCATION Location from, to;

    bool has_source = locate(call, shape->dir, shape->path, 0, &from);
    if (!locate(call, shape->new_dir, shape->new_path, 0, &to) || !has_source ||
        !rename_can_succeed(&from, &to, flags))
        return;
    bool source_denied = is_denied(call, &from, WRITE_ENTRY);
    if (is_denied(call, &to, WRITE_ENTRY) || source_denied)
        return;

    CallOrigin *mover = origin_of(call);
    if (!begin_noting(call))
        return;
    if (flags & RENAME_EXCHANGE)
        records_exchange(&call->notebook->records, &from, &to, mover);
    else
        records_rename(&call->notebook->records, &from, &to, mover);
    end_noting(call);
}

static void dispatch(Call *call) {
    uint64_t flags = argument(call, call->shape->flags);

    switch (call->shape->kind) {
    case CALL_OPEN:
        observe_open(call, flags, 0);
        break;
    case CALL_OPEN_HOW:
        observe_open_how(call);
        break;
    case CALL_CREAT:
        observe_open(call, O_CREAT | O_WRONLY | O_TRUNC, 0);
        break;
    case CALL_TRUNCATE:
        observe_open(call, O_TRUNC, 0);
        break;
    case CALL_MKDIR:
    case CALL_MAKE:
        observe_path(call);
        break;
    case CALL_BIND:
        observe_bind(call);
        break;
    case CALL_RENAME:
        observe_rename(call);
        break;
    case CALL_UNLINK:
        observe_removal(call, flags & AT_REMOVEDIR);
        break;
    case CALL_RMDIR:
        observe_removal(call, true);
        break;
    case CALL_START:
        tracker_note_start(call->notebook->tracker, call->caller);
        break;
    case CALL_EXEC:
        tracker_note_exec(call->notebook->tracker, call->caller);
        break;
    }
}

static void note_unread(const Call *call) {
    AUTO_TEXT Text name = {0};
    char path[32];
    Error why;

    format_into(path, sizeof path, "/proc/%u/comm", call->notice->pid);
    (void)file_read_at(AT_FDCWD, path, 64, &name);
    errno_select(call->failure);
    error_set(&why, "cannot read a call of pid %u (%.*s): %m; %s", call->notice->pid,
              (int)strcspn(text_string(&name), "\n"), text_string(&name),
              call->failure == -EPERM || call->failure == -EACCES
                  ? "reading a program that is setuid, runs as another user or forbids tracing "
                    "takes CAP_SYS_PTRACE"
                  : "run again");
    fall_short(call, &why);
}

static void observe(void *opaque, const struct seccomp_notif *notice) {
    Workspace *workspace = opaque;
    Call call = {.notebook = workspace->notebook, .notice = notice};

    call.shape = filter_find_shape(&call.notebook->table, notice->data.arch, notice->data.nr);
    if (!call.notebook->can_read || !call.shape)
        return;
    call.caller = tasks_find(&workspace->callers, (pid_t)notice->pid);
    if (call.caller)
        dispatch(&call);
    else
        call.failure = negative_errno();
    if (call.failure < 0 && call.shape->kind != CALL_START)
        note_unread(&call);
    call_origin_drop(&call.origin);
}

static void *begin(void *notebook) {
    Workspace *workspace = must_have(calloc(1, sizeof *workspace));
    workspace->notebook = notebook;
    account_limit_observer(workspace->notebook->account);
    return workspace;
}

static void end(void *opaque) {
    Workspace *workspace = opaque;
    tasks_close(&workspace->callers);
    free(workspace);
}

static void miss(void *opaque) {
    Notebook *notebook = opaque;
    Error why;

    error_set(&why, "calls went on unread while nsrun waited for a file system; check for a FUSE "
                    "or network mount that hangs");
    pthread_mutex_lock(&notebook->lock);
    if (!notebook->closed)
        blame_fall_short(notebook->status, &why);
    pthread_mutex_unlock(&notebook->lock);
}

HookObserver observe_into(Notebook *notebook) {
    return (HookObserver){notebook, begin, observe, end, miss};
}
