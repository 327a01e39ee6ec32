/* A Runtime knows how to find the running test and the stack in one kind of program: CPython, Go,
 * the JVM and so on. Each has a file or a folder here, and a row in runtimes.c.
 *
 * What a runtime reads belongs to the suite, which may have scribbled on it. So every read and loop
 * is bounded, and whatever does not look right gives no answer: a wrong name or line is worse than
 * none.
 *
 * Reading a process can block for ever. All but `resolve` therefore run on threads that can be left
 * behind, and must hold no lock while they read. One thread at a time uses a process's `state`. */
#pragma once

#include "base/error.h"
#include "src/runtimes/program.h"
#include "src/runtimes/reading.h"

typedef enum {
    PROGRAM_FOREIGN,    /* it is not of this runtime */
    PROGRAM_READABLE,   /* it is, and `state` is set */
    PROGRAM_UNREADABLE, /* it is, but of a version or build that cannot be read; `why` says so */
    PROGRAM_TOO_EARLY,  /* that cannot be told until more of it is loaded; ask at its next call */
} Recognition;

typedef enum {
    THREAD_AT_WORK,    /* it runs, or is blocked in something that it wants to finish */
    THREAD_IDLE,       /* it waits for work or for its turn, or belongs to the runtime itself */
    THREAD_HOLDS_EXIT, /* it is in no test, and the program will not exit before it ends */
    THREAD_EXITING, /* the tests are over, and it waits for others so that the program can exit */
} ThreadRole;

/* Gets one thread, goroutine or the like. `name` is the runtime's own for it, or "". */
typedef void (*ThreadVisitor)(const char *name, ThreadRole role, const Reading *reading,
                              void *context);

/* Only `name`, `versions` and `recognise` are required. */
typedef struct {
    const char *name;          /* "CPython" */
    const char *versions;      /* those that can be read, for `nsrun doctor`: "3.9 to 3.14" */
    bool restarts_calls;       /* a signal never fails one of its hooked calls with EINTR */
    const struct Agent *agent; /* that must run inside the program; see agents/agent.h */

    /* Called once for each process and again after each exec, so it must be quick to say no. A
     * forked child gets a state of its own. `why` is a cause alone, such as "CPython 3.15 is newer
     * than this nsrun". */
    Recognition (*recognise)(const Program *program, void **state, Error *why);
    void (*forget)(void *state);

    /* Reads a thread that waits in a system call: a hooked one, or the vfork or clone by which it
     * is starting a child that shares its memory. `reading` is empty at first. */
    void (*read_call)(void *state, const Program *program, const Thread *thread, Reading *reading);

    /* A thread has just started, and has run none of its own code. The thread that started it is
     * usually still in that call. Only glibc gives this notice. */
    void (*note_thread)(void *state, const Program *program, const Thread *thread);

    /* The agent has sent a note from that thread. `text` is what follows NOTE_PREFIX. */
    void (*take_note)(void *state, const Thread *thread, const char *text);

    /* Whether a test that read_call once gave is still running in this process, whose threads may
     * be running too. A child's work is put down to the test that started it only for that long,
     * since later tests may be using the child. Without this, the answer is yes. */
    bool (*is_running)(void *state, const Program *program, const Test *test);

    /* Visits all that is going on in a process that hangs. There may be no hook. The `threads` are
     * the kernel's, and are stopped where that was possible. */
    void (*read_threads)(void *state, const Program *program, const Thread *threads, size_t count,
                         ThreadVisitor visit, void *context);

    /* Turns the `deferred` bytes of a reading into its frames, and into its test if that is not
     * known yet. It is called only for what is reported, in an errand, and the process is dead by
     * then. The errand is a copy of nsrun's memory and keeps its open files, but has one thread. */
    void (*resolve)(const Project *project, const void *deferred, size_t size, Reading *reading);
} Runtime;

/* In the order in which they are asked, with NULL last. */
extern const Runtime *const runtimes[];
