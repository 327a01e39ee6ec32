/* What /proc tells of a process only by way of its memory, its files or a lock that it takes in
 * exec. If it is stuck in a file system that has stopped answering, each of these blocks with it.
 * So on the way to a kill they belong in an errand. */
#pragma once

#include "base/process.h"

/* Like process_read, but with the other fields. A negative `number` is returned as it is. */
int process_read_stat(pid_t number, Process *process);

/* Its arguments, each followed by NUL, cut to `size`; else its name. Returns their length. */
size_t process_command(const Process *process, char *buffer, size_t size);

/* The kernel function that it sleeps in, or "". */
void process_wait_channel(const Process *process, char *buffer, size_t size);

/* Calls `visit` for each file that it has open or mapped. System V segments have device 0. */
void process_visit_files(const Process *process, void (*visit)(FileId file, void *context),
                         void *context);

typedef enum {
    CHILD_RANK_UNKNOWN, /* the thread has ended, or the kernel does not list children */
    CHILD_OF_ANOTHER,
    CHILD_OLDER,
    CHILD_NEWEST,
} ChildRank;

/* Where a process stands among the children of one thread of its parent. */
ChildRank process_rank_child(const Process *child, pid_t thread);
