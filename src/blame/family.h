/* The payload's processes: which program each runs, and who started it.
 *
 * Forks are not hooked, since a signal could then make one fail with EINTR. So a process is first
 * met in a hooked call of its own or of a descendant. The C library makes such a call as soon as a
 * program starts.
 *
 * One thread at a time. Whatever takes a Task or a Process reads it, and so can block. */
#pragma once

#include "base/clock.h"
#include "src/blame/call_origin.h"
#include "src/blame/loan.h"
#include "src/blame/task.h"
#include "src/runtimes/announcement.h"
#include "src/runtimes/marks.h"
#include "src/runtimes/reader.h"

/* What an exec passes on to the program that it starts. All zeroes if the exec was not seen. */
typedef struct {
    CallOrigin *origin;
    Loan *loan;                /* of that origin's test; NULL if it holds for good */
    struct Execution *starter; /* the program that made the call */
    bool starter_announced;    /* it had itself set a variable that named its test */
} Handover;

/* One exec, which the forked children of that process share. */
typedef struct Execution {
    size_t holders;
    Process owner; /* the process that called exec */
    Image image;
    CommandLine command;
    Handover handover;
    bool has_started; /* its first call was seen, which is when an agent can get in */
    /* The rest is worked out at the first call that needs it. */
    bool sought_script, has_variables;
    Test script;       /* if the program as a whole is a test */
    bool is_in_script; /* it is, or such a one has started it */
    TestVariables variables;
} Execution;

#define RECENT_ORIGINS_MAX 16

/* One process. */
typedef struct {
    Process process;
    Execution *execution;
    pid_t forked_by;      /* 0 if that is not known */
    Execution *of_parent; /* what that process ran at the time, or NULL */
    Reader reader;
    Marks marks;
    bool has_sent_notes; /* its agent has, since it was forked */
    bool is_sandboxed;   /* it or an ancestor has restricted itself with Landlock */
    /* For a forked child that has not called exec: the test of its parent's marks. */
    char *birth_test;  /* NULL if the parent uses none */
    bool is_latecomer; /* it was forked after the end of the test that started its program */
    bool sought_vfork;
    pid_t vfork_thread; /* of the parent, which waits while this child uses its memory; or 0 */
    /* The hook never learns whether an exec succeeded. This waits for the image to change. */
    Handover pending;
    CallOrigin *recent[RECENT_ORIGINS_MAX];
    size_t recent_count;
    Usec signals_seen_at;
} Member;

typedef struct {
    void *by_pid; /* a tsearch tree */
    Member **all;
    size_t count, next_sweep;
    pid_t own, init;
    const Project *project;
    Error *unreadable;
    Peek bystander; /* for reading another process than the caller */
} Family;

/* `init` is nsrun's own pid 1 in the payload's PID namespace, or 0. `unreadable` gets the cause
 * of the first runtime that cannot be read. */
void family_init(Family *family, const Project *project, pid_t init, Error *unreadable);

/* Finds or adds the caller's process, with its ancestors, and notices if it has called exec. The
 * result holds until the next family_sweep. */
Member *family_meet(Family *family, const Task *caller);

/* NULL if that process has not been met. */
Member *family_find(const Family *family, const Process *process);

/* How a Runtime is shown the member. `dir` is its directory in /proc, and `memory` reads it. */
Program family_program(const Family *family, const Member *member, int dir, Peek *memory);

/* Whether a Runtime can read the member. If so, its `reader` has that runtime. */
bool family_recognise(const Family *family, Member *member, const Program *program);

/* Whether it still runs the program of the process that it was forked from. */
bool member_is_forked(const Member *member);

/* The parent of a forked child, if both still run the same program; else NULL. */
Member *family_twin_parent(const Family *family, const Member *child);

/* Whether that process forked the member, directly or through others that each forked at once, as
 * a daemon does. A server that forks when it is asked to is not such another. */
bool family_was_launched_by(const Family *family, const Member *member, pid_t launcher);

/* Some process has made a mark that was not read, so any test that is open may be over. */
void family_doubt_marks(Family *family);

/* Forgets the dead, if there may be many. */
void family_sweep(Family *family);

void handover_release(Handover *handover);

/* Returns `execution`, which may be NULL. */
Execution *execution_hold(Execution *execution);

/* Empties the variable. */
void execution_drop(Execution **variable);
