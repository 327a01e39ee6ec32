/* An errand is a step that could block for ever, run in a child process so that it can be given up.
 * A thread would not do: one that is stuck in the kernel keeps its whole process from ending.
 *
 * The child sends no SIGCHLD, and so wait(2) overlooks it. A subreaper can therefore still learn
 * from the kernel that it has no other child. That takes a raw clone, which skips glibc's fork
 * handlers, so a process that has threads must keep the rules in thread.h.
 *
 * A task reports through its return value and through shared_memory. It dies with its parent. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/clock.h"

/* Returns 0 or -errno. */
typedef int (*ErrandTask)(void *context);

typedef struct {
    pid_t pid; /* 0 once it has ended */
    int pidfd; /* becomes readable at its end */
    int result;
} Errand;

/* The child closes every pipe, socket and terminal but `needed`, which may be -1, so that one that
 * is given up holds none of the caller's. Returns -errno if there is no child. */
int errand_start(Errand *errand, ErrandTask task, void *context, int needed);

/* The same, but if no child can be had, as at a limit on processes, this process does the task. */
void errand_start_or_do(Errand *errand, ErrandTask task, void *context, int needed);

/* Does not wait. Once it is true, `result` is the task's, or -ECANCELED if something killed it. */
bool errand_has_ended(Errand *errand);

/* Sends KILL, which may not take effect for as long as the task is blocked. The result becomes
 * -ETIMEDOUT. Does nothing to one that has ended. */
void errand_give_up(Errand *errand);

/* Whether that is the pid, as /proc counts, of an errand of this process. */
bool errand_is_ours(pid_t number);

/* Calls `step` for each index below `count`, in errands. An index at which a step blocks is given
 * up after a moment, and after a few of those so is the rest. For each that was given up, `step` is
 * called in this process with `may_block` false. */
void errand_for_each(size_t count, void (*step)(size_t index, bool may_block, void *context),
                     void *context);
