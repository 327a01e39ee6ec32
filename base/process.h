/* Other processes, as /proc shows them. Nothing here waits for the process that it looks at; what
 * may do so is in process_detail.h.
 *
 * /proc may belong to an outer PID namespace (`unshare --pid` without a new mount), and then counts
 * differently from system calls. So a Process is known by /proc's number and the inode of its
 * directory there. It is signalled through that directory, which the kernel accepts as a pidfd. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/fd.h"

typedef struct {
    pid_t pid;
    pid_t parent;
    pid_t group;
    uint64_t inode; /* for process_open, to tell it from a later process with its pid */
    char state;
    bool exited;    /* all of its threads have, and only its status is left */
    unsigned depth; /* beneath the ancestor that it was listed from */

    /* Only from process_read. */
    pid_t inner_pid;  /* what it calls itself */
    bool dying;       /* it will run no more code of its own */
    uint64_t pending; /* signals; see signal_bit */
    char name[16];

    /* Only from process_read_stat. */
    uint64_t birth; /* in clock ticks since boot; unlike `inode`, it can be stored */
    bool has_terminal;
    bool is_fork; /* it has not called exec since it was forked */
} Process;

typedef struct {
    Process *items;
    size_t count;
} ProcessList;

int process_open_pidfd(pid_t pid);
int process_signal_pidfd(int pidfd, int signal);

/* A descriptor for what that process has open as `fd`, or -errno. It takes the right to trace. */
int process_copy_fd(pid_t pid, int fd);

/* /proc's number for what this PID namespace calls `pid`, or -errno. */
pid_t process_number_in_proc(pid_t pid);

/* By /proc's number. Here and below, only -ESRCH says that the process is gone. */
int process_read(pid_t number, Process *process);

/* By this PID namespace's number. */
int process_read_local(pid_t pid, Process *process);

/* Adds the contents of /proc/NUMBER/NAME to `text`, and tells the inode of that directory. */
int process_read_file(pid_t number, const char *name, Text *text, uint64_t *inode);

/* Its directory in /proc, or -ESRCH if it is no longer that process. */
int process_open(const Process *process);

int process_signal(const Process *process, int signal);

void process_list_add(ProcessList *list, const Process *process);
void process_list_free(ProcessList *list);

/* "TERM" for SIGTERM, or NULL for a signal without a name. */
const char *signal_name(int signal);

/* Its bit in a mask of signals, as the kernel shows them. */
static inline uint64_t signal_bit(int signal) {
    return (uint64_t)1 << (signal - 1);
}
