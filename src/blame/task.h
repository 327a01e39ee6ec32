/* A thread of the payload that is being looked at. */
#pragma once

#include "base/process.h"
#include "src/runtimes/peek.h"

typedef struct {
    pid_t thread;    /* 0 in an unused slot of Tasks */
    int dir;         /* the thread's in /proc */
    Process process; /* that it belongs to */
    Peek *memory;
} Task;

/* The most recent callers, since one usually calls again. All zeroes at first. */
typedef struct {
    Task recent[16];
    size_t opened;
    Peek memory;
} Tasks;

/* The result holds until the next call. Returns NULL and sets errno on failure. */
const Task *tasks_find(Tasks *tasks, pid_t thread);

void tasks_close(Tasks *tasks);
