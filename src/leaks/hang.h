/* What a suite was doing when it was timed out or cancelled. It lies in the Store. */
#pragma once

#include <sys/types.h>

#include "src/leaks/landmarks.h"
#include "src/runtimes/reading.h"

/* Threads that are alike: they are in the same test, if any, and at the same lines. */
typedef struct {
    uint64_t count;
    pid_t pid;        /* of the first */
    const char *name; /* of the first; may be "" */
    bool holds_exit;  /* the program would exit, if these ended */
    const char *test; /* NULL unless they are running one */
    Phase phase;
    const Stack *stack; /* may be empty */
} HungThreads;

typedef struct {
    bool is_after_last_test; /* no test is running, and the runner waits to exit */
    const char *test;        /* the running test if there is exactly one, else NULL */
    Landmarks landmarks;     /* those by which the files of the stacks are named */
    size_t count;
    HungThreads items[]; /* those in a test come first; idle threads are left out */
} Hang;
