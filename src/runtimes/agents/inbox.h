/* The notes of one process's agent that still hold. An Inbox is part of the `state` of a Runtime
 * that has an agent. */
#pragma once

#include "src/runtimes/agents/note.h"
#include "src/runtimes/runtime.h"

/* Oldest first. It takes a bounded amount of memory, so the oldest give way. */
typedef struct {
    Note **items;
    size_t count, bytes;
} NoteList;

typedef struct {
    /* Whether a test has its thread to itself, as in Ruby, or shares it with others' callbacks. */
    bool tests_own_threads;
    bool has_seen_test;
    NoteList files, tests; /* those that have begun and not ended */
    NoteList ended;   /* for each thread, the end of its last test, unless a file began since */
    NoteList current; /* for each thread, the call that it is making */
    NoteList queued;  /* calls that a pool is to make */
    Note *fork;       /* where this process was forked, or NULL */
} Inbox;

Inbox *inbox_new(bool tests_own_threads);
void inbox_forget(Inbox *inbox);

void inbox_take_note(Inbox *inbox, const Thread *thread, const char *text);
void inbox_read_call(Inbox *inbox, const Program *program, const Thread *thread, Reading *reading);
bool inbox_is_running(const Inbox *inbox, const Program *program, const Test *test);

/* Visits each test that a thread is running, with the stack of the call that it waits in if that is
 * known. Returns whether there was any. */
bool inbox_visit_tests(const Inbox *inbox, const Program *program, pid_t thread,
                       ThreadVisitor visit, void *context);

/* Each fills in the newest test that a thread has begun, or the test file that it works for, and
 * returns whether there is one. */
bool inbox_read_test(const Inbox *inbox, pid_t thread, Test *test);
bool inbox_read_file(const Inbox *inbox, pid_t thread, Test *test);

/* Whether a test has ended on that thread, since its file began if it has one. */
bool inbox_has_run_tests(const Inbox *inbox, pid_t thread);
