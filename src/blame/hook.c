/* Only one thread at a time may receive, since receiving blocks if another has taken the call. An
 * idle reader waits in the kernel for the next call, which is the fastest way there is. When it
 * gets one, it turns on the watcher's interest in the listener, and it turns that off again before
 * it lets the last caller go. So a suite that makes one call at a time never wakes the watcher. */
#include "src/blame/hook.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/retry.h"
#include "base/thread.h"

#ifndef SECCOMP_IOCTL_NOTIF_SET_FLAGS
#define SECCOMP_IOCTL_NOTIF_SET_FLAGS SECCOMP_IOW(4, __u64)
#define SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP 1UL
#endif

/* A reader that is on one call for this long is stuck. Replacing a merely slow one does no harm. */
#define READER_PATIENCE (25 * MSEC)

typedef struct Hook Hook;

typedef struct {
    Hook *hook; /* NULL while no thread has this slot */
    struct seccomp_notif *call;
} Reader;

struct Hook {
    int listener, epoll;
    HookCalls *calls;
    HookObserver observer;

    /* It guards the rest, and is never held across a call that can block. */
    pthread_mutex_t lock;
    Reader readers[HOOK_READERS_MAX];
    Reader *current;      /* the others end once they have answered their calls */
    bool is_busy;         /* the current reader is not receiving, so the watcher may */
    bool watcher_listens; /* to the listener */
    Usec busy_since;
    size_t queued, taken; /* how many calls have entered the queue, and left it */
};

static int poll_listener(int listener, short events) {
    struct pollfd entry = {.fd = listener, .events = events};
    return poll_until(&entry, 1, 0) > 0 ? entry.revents : 0;
}

static bool is_deserted(int listener) {
    return poll_listener(listener, 0) & (POLLHUP | POLLNVAL);
}

/* The kernel writes the call straight into `call`, so no moment exists at which it has been taken
 * but a successor could not find it. Returns 0, or -ENOENT if the call was taken back first. */
static int receive(int listener, struct seccomp_notif *call) {
    int failures = 0;

    memset(call, 0, sizeof *call);
    while (TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, call)) < 0) {
        if (errno == ENOENT)
            return -ENOENT;
        retry_or_exit(&failures, "receive a call for --blame");
    }
    return 0;
}

/* ENOENT and EINPROGRESS say that the call is not waiting for this answer. After any other failure
 * it would wait for ever. Returns whether the caller was still waiting. */
static bool answer(int listener, const struct seccomp_notif *call) {
    struct seccomp_notif_resp response = {.id = call->id,
                                          .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    int failures = 0;

    while (TEMP_FAILURE_RETRY(ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response)) < 0) {
        if (errno == ENOENT || errno == EINPROGRESS)
            return false;
        retry_or_exit(&failures, "answer a call for --blame");
    }
    return true;
}

static bool has_queued_call(const Hook *hook) {
    return hook->queued != hook->taken;
}

static bool watcher_may_receive(const Hook *hook) {
    return hook->is_busy && hook->queued - hook->taken < HOOK_QUEUE_MAX;
}

static void update_watcher(Hook *hook) {
    bool listens = watcher_may_receive(hook);
    struct epoll_event interest = {.events = listens ? EPOLLIN : 0};
    int failures = 0;

    while (listens != hook->watcher_listens &&
           epoll_ctl(hook->epoll, EPOLL_CTL_MOD, hook->listener, &interest) < 0)
        retry_or_exit(&failures, "watch the calls for --blame");
    hook->watcher_listens = listens;
}

static void set_busy(Hook *hook, bool is_busy) {
    hook->is_busy = is_busy;
    hook->busy_since = clock_now();
    update_watcher(hook);
}

/* Gets the next call, from the queue or from the kernel. Returns false if this reader is to end. */
static bool next_call(Reader *reader) {
    Hook *hook = reader->hook;

    pthread_mutex_lock(&hook->lock);
    bool is_current = hook->current == reader, is_queued = is_current && has_queued_call(hook);
    if (is_queued)
        *reader->call = hook->calls->queue[hook->taken++ % HOOK_QUEUE_MAX];
    if (is_current)
        set_busy(hook, is_queued);
    pthread_mutex_unlock(&hook->lock);
    if (!is_current || is_queued)
        return is_queued;

    while (receive(hook->listener, reader->call) < 0) {
        if (is_deserted(hook->listener))
            return false;
        hook->calls->interrupted++;
    }
    pthread_mutex_lock(&hook->lock);
    set_busy(hook, true);
    pthread_mutex_unlock(&hook->lock);
    return true;
}

/* The caller may make its next call as soon as it has its answer, and the reader will be in time
 * for that one. */
static void dismiss_watcher(Reader *reader) {
    Hook *hook = reader->hook;

    pthread_mutex_lock(&hook->lock);
    if (hook->current == reader && !has_queued_call(hook))
        set_busy(hook, false);
    pthread_mutex_unlock(&hook->lock);
}

static void *read_calls(void *argument) {
    Reader *reader = argument;
    Hook *hook = reader->hook;
    void *workspace = hook->observer.begin(hook->observer.context);

    while (next_call(reader)) {
        hook->observer.observe(workspace, reader->call);
        dismiss_watcher(reader);
        /* Before Linux 5.19, a signal can interrupt a call even after it has been received. */
        if (!answer(hook->listener, reader->call))
            hook->calls->interrupted++;
    }
    /* At the end of the run the errands are about to begin, and memory no longer matters. */
    if (!is_deserted(hook->listener))
        hook->observer.end(workspace);
    pthread_mutex_lock(&hook->lock);
    reader->hook = NULL;
    pthread_mutex_unlock(&hook->lock);
    return NULL;
}

/* Makes a new thread the current reader. The lock is held. */
static int start_reader(Hook *hook) {
    for (size_t i = 0; i < HOOK_READERS_MAX; i++) {
        Reader *reader = &hook->readers[i];
        if (reader->hook)
            continue;
        *reader = (Reader){hook, &hook->calls->of_reader[i]};
        int r = thread_start(read_calls, reader);
        if (r < 0) {
            reader->hook = NULL;
            return r;
        }
        hook->current = reader;
        hook->busy_since = clock_now();
        return 0;
    }
    return -EAGAIN;
}

static void queue_waiting_calls(Hook *hook) {
    while (watcher_may_receive(hook) && poll_listener(hook->listener, POLLIN) & POLLIN) {
        if (receive(hook->listener, &hook->calls->queue[hook->queued % HOOK_QUEUE_MAX]) == 0)
            hook->queued++;
        else
            hook->calls->interrupted++;
    }
}

/* If no other reader can be had, a call that goes on unread is better than a suite that hangs. */
static void replace_stuck_reader(Hook *hook) {
    if (!has_queued_call(hook) || clock_now() - hook->busy_since < READER_PATIENCE ||
        start_reader(hook) == 0)
        return;
    hook->observer.miss(hook->observer.context);
    for (; has_queued_call(hook); hook->taken++)
        answer(hook->listener, &hook->calls->queue[hook->taken % HOOK_QUEUE_MAX]);
}

static void *watch(void *argument) {
    Hook *hook = argument;
    int timeout = -1, failures = 0;

    for (;;) {
        struct epoll_event event = {0};
        if (TEMP_FAILURE_RETRY(epoll_wait(hook->epoll, &event, 1, timeout)) < 0) {
            retry_or_exit(&failures, "watch the calls for --blame");
            continue;
        }
        failures = 0;
        if (event.events & EPOLLHUP)
            return NULL;
        pthread_mutex_lock(&hook->lock);
        queue_waiting_calls(hook);
        replace_stuck_reader(hook);
        update_watcher(hook);
        timeout = has_queued_call(hook) ? READER_PATIENCE / MSEC : -1;
        pthread_mutex_unlock(&hook->lock);
    }
}

int hook_start(int listener, HookCalls *calls, const HookObserver *observer, Error *error) {
    /* No call has been made yet, so a listener that can be used knows of none. */
    if (!hook_call_is_waiting(listener, &calls->of_reader[0]) && errno != ENOENT)
        return FAIL(error, errno, "cannot use the seccomp listener: %m; drop --blame");
    /* From Linux 6.6, caller and reader can hand one CPU back and forth, which is much faster. */
    (void)ioctl(listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS, SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP);

    AUTO_CLOSE int epoll = epoll_create1(EPOLL_CLOEXEC);
    if (epoll < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &(struct epoll_event){0}) < 0)
        return FAIL(error, errno,
                    "cannot watch the seccomp listener: %m; raise the limit on open files, or free "
                    "some memory");

    /* The threads use it until the process ends. */
    static Hook hook = {.lock = PTHREAD_MUTEX_INITIALIZER};
    hook.listener = listener;
    hook.epoll = take_fd(&epoll);
    hook.calls = calls;
    hook.observer = *observer;
    pthread_mutex_lock(&hook.lock);
    int r = start_reader(&hook);
    pthread_mutex_unlock(&hook.lock);
    if (r == 0)
        r = thread_start(watch, &hook);
    return r < 0 ? thread_describe_failure(error, r, "--blame") : 0;
}

bool hook_call_is_waiting(int listener, const struct seccomp_notif *call) {
    return ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->id) == 0;
}

void hook_take_over(int listener, const HookCalls *calls) {
    for (size_t i = 0; i < HOOK_READERS_MAX; i++)
        answer(listener, &calls->of_reader[i]);
    for (size_t i = 0; i < HOOK_QUEUE_MAX; i++)
        answer(listener, &calls->queue[i]);
}

bool hook_pass_call(int listener) {
    struct seccomp_notif call;

    if (poll_listener(listener, POLLIN) & POLLIN && receive(listener, &call) == 0)
        answer(listener, &call);
    return !is_deserted(listener);
}
