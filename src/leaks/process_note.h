/* What the reports say of a process. It is read from /proc before the process is signalled, and
 * lies in the Store. */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "src/leaks/origin.h"

/* Any more are only counted, so that noting them does not hold up their signal. */
#define PROCESSES_NOTED_MAX 1000

typedef struct {
    pid_t pid, parent;
    unsigned depth;
    char state;
    int ended_by;  /* a signal; 0 if it outlived KILL */
    char name[16]; /* as the kernel has it; may be empty */
    char waits_in[48];
    size_t command_length;
    char command[512]; /* each argument followed by NUL */
    size_t listens_length;
    char listens[256];    /* the first addresses that it listens on, each followed by NUL */
    const Origin *origin; /* NULL if unknown */
} ProcessNote;

typedef struct {
    bool taken;
    uint64_t count;
    size_t listed;
    ProcessNote *items; /* has room for PROCESSES_NOTED_MAX */
} ProcessNotes;

/* A pattern sees this much of a command line. A JVM's class path can be very long. */
#define COMMAND_MATCHED_MAX ((size_t)128 << 10)

/* Lists the arguments of a command line that has a NUL after each. */
void command_split(const char *command, size_t length, Strings *arguments);
