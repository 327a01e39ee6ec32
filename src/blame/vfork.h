/* Telling a child of vfork or posix_spawn, which borrows its parent's memory, from a forked one. */
#pragma once

#include "base/process.h"

/* The thread of its parent that waits for this child to call exec, or 0. It can block. */
pid_t vfork_find_thread(const Process *child);

/* The thread of its parent whose newest child this is, or 0. It can block. */
pid_t fork_find_thread(const Process *child);
