#include "src/blame/observe.h"

#include <stdlib.h>

#include "src/blame/file_calls.h"
#include "src/blame/ring_calls.h"
#include "src/blame/socket_calls.h"

typedef struct {
    Notebook *notebook;
    Tasks callers;
} Workspace;

static void dispatch(Call *call) {
    switch (call->shape->kind) {
    case CALL_OPEN:
    case CALL_OPEN_HOW:
    case CALL_CREAT:
    case CALL_TRUNCATE:
        observe_open(call);
        break;
    case CALL_SET_TIMES:
        observe_times(call);
        break;
    case CALL_MKDIR:
    case CALL_MAKE:
        observe_make(call);
        break;
    case CALL_LINK:
        observe_link(call);
        break;
    case CALL_BIND:
        observe_socket_file(call);
        observe_port(call);
        break;
    case CALL_CONNECT:
        observe_connection(call);
        break;
    case CALL_RENAME:
        observe_rename(call);
        break;
    case CALL_UNLINK:
    case CALL_RMDIR:
        observe_removal(call);
        break;
    case CALL_QUEUE_OPEN:
    case CALL_QUEUE_UNLINK:
        observe_queue(call);
        break;
    case CALL_RING_SETUP:
        observe_ring_setup(call);
        break;
    case CALL_RING_SUBMIT:
        observe_ring_submission(call);
        break;
    case CALL_START:
        tracker_note_start(call->notebook->tracker, call->caller);
        break;
    case CALL_SANDBOX:
        tracker_note_sandbox(call->notebook->tracker, call->caller);
        break;
    case CALL_EXEC:
        tracker_note_exec(call->notebook->tracker, call->caller);
        break;
    }
}

static void note_unread(const Call *call) {
    bool is_forbidden = call->failure == -EPERM || call->failure == -EACCES;

    errno_select(call->failure);
    AUTO_FREE char *cause = string_format(
        "made a call that nsrun cannot read: %m; %s",
        is_forbidden ? "give nsrun CAP_SYS_PTRACE, which it needs for a program that is setuid, "
                       "runs as another user or forbids tracing"
                     : "run again");
    call_cast_doubt(call, call->failure == -EOVERFLOW
                              ? "used a path that its links make too long to follow; shorten those"
                              : cause);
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
