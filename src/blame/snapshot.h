/* One look at every thread of a suite that hangs, taken just before it is signalled.
 *
 * It needs no hook: a Runtime can read a thread that sleeps, and one that spins is stopped for a
 * moment. Reading can block, and under Yama only an ancestor may read. So a thread does it, and is
 * left behind at the deadline. A process takes one snapshot at most. */
#pragma once

#include "base/clock.h"
#include "src/blame/tracker.h"

#define SNAPSHOT_PROCESSES_MAX 256
#define SNAPSHOT_THREADS_MAX 2048

typedef struct {
    Process process;
    bool is_forked; /* it has a copy of its parent's variables */
    Test announced; /* by its marks or variables */
    Test script;    /* if the process as a whole is a test */
} SeenProcess;

/* Threads of one process that were read alike. */
typedef struct {
    const SeenProcess *process;
    uint64_t count;
    char name[64];
    ThreadRole role;
    CallOrigin *reading; /* with nothing inherited */
} SeenThreads;

typedef struct {
    pid_t payload;
    const Project *project;       /* NULL if nothing was read */
    const SeenProcess *processes; /* each after its parent */
    size_t process_count;
    const SeenThreads *threads;
    size_t thread_count;
    bool is_unresolved; /* a runtime has left something for later */
} Snapshot;

/* `tracker` is NULL without --blame; one is then made, with those `notes`. In `tree`, each process
 * comes after its parent. What was not read by the deadline is missing, and what was read lasts as
 * long as this process. */
Snapshot snapshot_take(Tracker *tracker, TrackerNotes *notes, const ProcessList *tree,
                       pid_t payload, Usec deadline);
