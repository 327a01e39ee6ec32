/* Serving a seccomp listener: each call is shown to an observer, and then goes on unchanged.
 *
 * One thread, the reader, receives and observes calls. A second thread, the watcher, has two jobs.
 *
 * Until a call has been received, a signal can interrupt it, and some programs then fail with
 * EINTR. So while the reader is busy, the watcher receives each call at once and queues it.
 *
 * The observer may also block on the payload itself: it looks at a path on a FUSE mount, whose
 * server is waiting in a hooked call of its own. So the watcher starts another reader whenever the
 * current one is stuck while a call is queued. */
#pragma once

#include <linux/seccomp.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

#define HOOK_READERS_MAX 32
#define HOOK_QUEUE_MAX 512

/* The calls that were received and may lack their answer. The kernel offers each call only once, so
 * these lie in shared memory, where a successor finds them. All zeroes at first. */
typedef struct {
    _Atomic uint64_t interrupted; /* how many calls a signal took back before they were received */
    struct seccomp_notif of_reader[HOOK_READERS_MAX];
    struct seccomp_notif queue[HOOK_QUEUE_MAX];
} HookCalls;

typedef struct {
    void *context;
    /* Each reader makes one workspace for itself. */
    void *(*begin)(void *context);
    void (*observe)(void *workspace, const struct seccomp_notif *call);
    void (*end)(void *workspace);
    /* A call went on unobserved, since no reader could be started. */
    void (*miss)(void *context);
} HookObserver;

int hook_start(int listener, HookCalls *calls, const HookObserver *observer, Error *error);

/* Whether the caller still waits in that call, so that what was read of it is true. */
bool hook_call_is_waiting(int listener, const struct seccomp_notif *call);

/* For a successor, once the process that called hook_start is dead: lets its calls go on. */
void hook_take_over(int listener, const HookCalls *calls);

/* For a successor whose listener polls as ready: lets one call go on, without blocking. Returns
 * false once no process has the filter any more; the listener must then be polled no longer. */
bool hook_pass_call(int listener);
