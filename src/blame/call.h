/* One hooked call, while a thread of the hook reads it. The caller waits meanwhile. */
#pragma once

#include <linux/seccomp.h>

#include "src/blame/notebook.h"

typedef struct {
    Notebook *notebook;
    const struct seccomp_notif *notice;
    const CallShape *shape;
    const Task *caller;
    CallOrigin *origin; /* found on first use */
    int failure;        /* the first thing that nsrun could not read */
} Call;

/* Positions count from 1, and the argument at position 0 is always 0. */
uint64_t call_argument(const Call *call, unsigned position);

/* Returns whether `result` is a success, and keeps a failure that may hide something. */
bool call_check(Call *call, int result);

/* Who is making it. This is costly and may block, so the notebook must not be locked. */
CallOrigin *call_identify(Call *call);

/* Locks the notebook, unless there is nothing to note: a call that waits no longer will not run,
 * and what was read of it may be anything. */
bool call_begin_noting(const Call *call);
void call_end_noting(const Call *call);

/* Says that nsrun cannot tell what the caller does with files, unless --allow-process covers the
 * caller. `cause` goes on from the words "pid 12 (name)", and ends with a remedy. */
void call_cast_doubt(const Call *call, const char *cause);
