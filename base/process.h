/* Other processes, as /proc shows them.
 *
 * /proc may belong to an outer PID namespace (`unshare --pid` without a new mount), and then counts
 * differently from system calls. So a Process is known by /proc's number and its start time, and
 * is signalled through its /proc directory, which the kernel accepts as a pidfd. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/fd.h"

typedef struct {
    pid_t pid;
    pid_t parent;
    pid_t group;
    uint64_t birth; /* in clock ticks since boot; tells it from a later process with its pid */
    char state;
    bool has_terminal;
    bool exited;    /* all of its threads have, and only its status is left */
    unsigned depth; /* beneath the ancestor that it was listed from */
} Process;

typedef struct {
    Process *items;
    size_t count;
} ProcessList;

int process_open_pidfd(pid_t pid);
int process_signal_pidfd(int pidfd, int signal);

/* /proc's number for what this PID namespace calls `pid`, or -errno. */
pid_t process_number_in_proc(pid_t pid);

/* By /proc's number. */
int process_read(pid_t number, Process *process);

/* By this PID namespace's number. */
int process_read_local(pid_t pid, Process *process);

/* Its directory in /proc, or -ESRCH if it is no longer that process. */
int process_open(const Process *process);

int process_signal(const Process *process, int signal);

/* Its arguments, each followed by NUL, cut to `size`; else its name. Returns their length. */
size_t process_command(const Process *process, char *buffer, size_t size);

/* The kernel function that it sleeps in, or "". */
void process_wait_channel(const Process *process, char *buffer, size_t size);

/* Calls `visit` for each file that it has open or mapped. System V segments have device 0. */
void process_visit_files(const Process *process, void (*visit)(FileId file, void *context),
                         void *context);

void process_list_add(ProcessList *list, const Process *process);
void process_list_free(ProcessList *list);

/* "TERM" for SIGTERM, or NULL for a signal without a name. */
const char *signal_name(int signal);
