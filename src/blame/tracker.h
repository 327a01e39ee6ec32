/* Which test a call is made in, and from which source lines.
 *
 * The test is the first of these that there is:
 *
 * 1. what the process has announced itself, by a mark or by changing a variable;
 * 2. the test that started its program, for as long as that test runs (loan.h);
 * 3. what its Runtime reads from the calling thread;
 * 4. the script or program that a runner started (scripts.h).
 *
 * A variable that a program was started with counts as the second. It is trusted only where nothing
 * better is known of the starter, since a suite may pass on an old copy of its environment.
 *
 * Any thread may call these. They take turns, and each may block on the process that it reads. */
#pragma once

#include "src/blame/call_origin.h"
#include "src/blame/status.h"
#include "src/blame/task.h"
#include "src/runtimes/marks.h"

typedef struct Tracker Tracker;

/* `root` is the path of the run root. `init` is nsrun's own pid 1 in the payload's PID namespace,
 * or 0. The project, the root and the notes must last as long as the process. */
Tracker *tracker_new(const Project *project, const char *root, pid_t init, TrackerNotes *notes);

/* Where that call comes from. `path` is as in a Thread. Drop the result. */
CallOrigin *tracker_identify(Tracker *tracker, const Task *caller, const char *path);

/* The caller is about to call exec; is a new thread, process or program; has made a mark. */
void tracker_note_exec(Tracker *tracker, const Task *caller);
void tracker_note_start(Tracker *tracker, const Task *caller);
void tracker_note_mark(Tracker *tracker, const Task *caller, const Mark *mark);

/* The caller is about to restrict itself with Landlock; its agent has sent a note. */
void tracker_note_sandbox(Tracker *tracker, const Task *caller);
void tracker_take_note(Tracker *tracker, const Task *caller, const char *text);

/* The rest is for a process that is not in a hooked call. */

/* Where it was started. The result lasts as long as the tracker, and may be NULL. */
const CallOrigin *tracker_trace(Tracker *tracker, const Task *process);

/* What is known of a process. It holds only while it is being shown. */
typedef struct {
    const Program *program;
    const Runtime *runtime; /* NULL if none can read it */
    void *state;            /* that runtime's */
    const Test *announced;  /* by its marks or its variables */
    const Test *script;     /* if it is a test as a whole; see scripts.h */
} ProcessView;

/* This needs no hook, if each process is viewed after its parent. */
void tracker_view(Tracker *tracker, const Task *process,
                  void (*show)(const ProcessView *view, void *context), void *context);
