/* A thread that has a test on its stack is in that test. Two cases need more than the stack.
 *
 * A helper thread has no test on its stack. It works for the test that started it, but only while
 * that test is running, since later tests may use it too, as they do a pool. Who starts each thread
 * is noted as it starts. That is done only for tests on the main thread: those on other threads run
 * side by side, and may share a helper at any time.
 *
 * A forked child has a copy of its parent's stack, with a test that may be long over. */
#include "src/runtimes/python/python.h"

#include <stdlib.h>

#include "base/process_detail.h"
#include "src/runtimes/python/frames.h"
#include "src/runtimes/python/threads.h"

#define NOTES_MAX 256

/* A helper that starts a helper is sought among this many of the newest threads. */
#define STARTERS_MAX 16

/* The frames of a thread that is running can change while they are read, and then seem to end
 * early. */
#define READ_ATTEMPTS 4

/* How a helper thread was started. */
typedef struct {
    uint64_t object; /* its threading.Thread */
    Reading starter;
} Start;

typedef struct {
    pid_t id, own_id; /* as nsrun counts, and as the process does */
    uint64_t thread;  /* its PyThreadState when it was last seen */
    Start *start;     /* NULL unless a test started it */
} Note;

typedef struct {
    Python python;
    CodeCache code;
    bool is_fork;   /* it has not called exec since it was forked */
    bool is_runner; /* a test runner has been seen on one of its threads */
    Note main;
    Note notes[NOTES_MAX]; /* of the other threads; the oldest gives way */
    size_t noted;
} State;

/* All that one call of the Runtime works with. */
typedef struct {
    State *state;
    const Program *program;
    Heap heap;
} Look;

static Look begin_look(State *state, const Program *program) {
    return (Look){state, program, {&state->python, program->memory}};
}

static Recognition recognise(const Program *program, void **result, Error *why) {
    Process process;
    Python python;

    Recognition recognition = python_identify(program, &python, why);
    if (recognition != PROGRAM_READABLE)
        return recognition;
    State *state = must_have(calloc(1, sizeof *state));
    state->python = python;
    state->is_fork = process_read_stat(program->pid, &process) < 0 || process.is_fork;
    state->main = (Note){program->pid, program_own_id(program->pid)};
    *result = state;
    return PROGRAM_READABLE;
}

static void forget(void *opaque) {
    State *state = opaque;

    for (size_t i = 0; i < NOTES_MAX; i++)
        free(state->notes[i].start);
    code_free_cache(&state->code);
    free(state);
}

static Note *note_of(State *state, const Thread *thread) {
    if (thread->id == state->main.id)
        return &state->main;
    for (size_t i = 0; i < NOTES_MAX; i++)
        if (state->notes[i].id == thread->id)
            return &state->notes[i];

    Note *note = &state->notes[state->noted++ % NOTES_MAX];
    free(note->start);
    *note = (Note){thread->id, program_own_id(thread->id)};
    return note;
}

static const Start *start_of(const State *state, pid_t own_id, const Activity *activity) {
    for (const Note *note = state->notes; note < state->notes + NOTES_MAX; note++)
        if (note->start && note->own_id == own_id && note->start->object == activity->own_thread)
            return note->start;
    return NULL;
}

static void read_activity(const Look *look, uint64_t thread, Activity *activity) {
    Test *test = &activity->reading.test;

    *activity = (Activity){0};
    if (thread)
        frames_read(&look->state->code, &look->heap, look->program, thread, activity);
    look->state->is_runner |= activity->is_in_runner;
    if (test->state == TEST_RUNNING && look->state->is_fork && !activity->test_is_in_worker)
        test->state = TEST_INHERITED;
}

static void read_noted(const Look *look, Note *note, Activity *activity) {
    note->thread = threads_find(&look->heap, note->own_id, note->thread);
    read_activity(look, note->thread, activity);
}

static void forget_memory(const Look *look) {
    peek_begin(look->heap.memory, look->heap.memory->thread);
}

static bool is_running(void *state, const Program *program, const Test *test) {
    Look look = begin_look(state, program);
    Activity now;

    for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
        read_activity(&look, test->handle, &now);
        if (now.reading.test.name[0])
            return string_equal(now.reading.test.name, test->name);
        forget_memory(&look);
    }
    return false;
}

/* Completes the activity of a thread that has no runner on its stack. */
static void explain_helper(const Look *look, pid_t own_id, Activity *activity) {
    State *state = look->state;
    Reading *reading = &activity->reading;
    const Start *start = start_of(state, own_id, activity);

    if (start && is_running(state, look->program, &start->starter.test)) {
        Phase own_phase = reading->test.phase;
        reading->test = start->starter.test;
        if (own_phase != PHASE_UNKNOWN)
            reading->test.phase = own_phase;
        const Stack *outer = &start->starter.stack;
        for (size_t i = 0; i < outer->count && stack_add(&reading->stack, stack_at(outer, i)); i++)
            reading->copied_frames += i + start->starter.copied_frames >= outer->count;
        return;
    }
    if (!state->is_runner && own_id != state->main.own_id) {
        Activity of_main;
        read_noted(look, &state->main, &of_main);
    }
    /* pytest's variable must not answer instead: it names whichever test is running now. A child
     * that a helper has forked has only that thread, so it may have come from a runner. */
    if (state->is_runner || (state->is_fork && activity->own_thread))
        reading->test.state = TEST_NONE;
}

/* Leaves in the reading only what is certain of the work that the thread is doing. */
static void explain(const Look *look, pid_t own_id, Activity *activity) {
    if (!activity->is_in_runner) {
        explain_helper(look, own_id, activity);
    } else if (activity->may_be_left_over) {
        activity->reading.test = (Test){TEST_NONE};
        activity->reading.copied_frames = 0;
        stack_cut(&activity->reading.stack, activity->frames_in_task);
    }
}

static void read_call(void *state, const Program *program, const Thread *thread, Reading *reading) {
    Look look = begin_look(state, program);
    Note *note = note_of(state, thread);
    Activity activity;

    read_noted(&look, note, &activity);
    explain(&look, note->own_id, &activity);
    *reading = activity.reading;
}

/* Thread.start does not return before the new thread has run, so the starter is still in it. */
static bool find_starter(const Look *look, Activity *starter) {
    ThreadCursor cursor = {0};

    read_noted(look, &look->state->main, starter);
    if (starter->started_thread) {
        explain(look, look->state->main.own_id, starter);
        return true;
    }
    for (int tried = 0; tried < STARTERS_MAX && threads_next(&look->heap, &cursor); tried++) {
        if (cursor.thread == look->state->main.thread)
            continue;
        read_activity(look, cursor.thread, starter);
        if (!starter->started_thread)
            continue;
        if (starter->is_in_runner)
            starter->reading.test = (Test){TEST_NONE};
        else
            explain_helper(look, threads_own_id(&look->heap, cursor.thread), starter);
        return true;
    }
    return false;
}

static void note_thread(void *state, const Program *program, const Thread *thread) {
    Look look = begin_look(state, program);
    Note *note = note_of(state, thread);
    Activity starter;

    if (note == &look.state->main)
        return;
    release_memory(&note->start);
    for (int attempt = 1; !find_starter(&look, &starter); attempt++) {
        if (attempt == READ_ATTEMPTS)
            return;
        forget_memory(&look);
    }
    if (starter.reading.test.name[0]) {
        note->start = must_have(malloc(sizeof *note->start));
        *note->start = (Start){starter.started_thread, starter.reading};
    }
}

static ThreadRole role_of(const Look *look, const Activity *activity, bool program_is_exiting) {
    const Reading *reading = &activity->reading;

    if (program_is_exiting) {
        uint64_t is_daemon = object_attribute(&look->heap, activity->own_thread, "_daemonic");
        if (activity->is_exiting)
            return THREAD_EXITING;
        return is_daemon && !object_is_true(&look->heap, is_daemon) ? THREAD_HOLDS_EXIT
                                                                    : THREAD_IDLE;
    }
    /* That leaves out a pool's spare threads, and all that xdist has waiting. */
    return reading->test.state == TEST_RUNNING || reading->stack.count > 0 ? THREAD_AT_WORK
                                                                           : THREAD_IDLE;
}

/* The frames that a forked worker has from its parent say nothing of what it is doing now. */
static void visit_activity(const Look *look, Activity *activity, bool program_is_exiting,
                           ThreadVisitor visit, void *context) {
    Reading *reading = &activity->reading;
    AUTO_TEXT Text name = {0};

    stack_cut(&reading->stack, reading->stack.count - reading->copied_frames);
    reading->copied_frames = 0;
    uint64_t own_name = object_attribute(&look->heap, activity->own_thread, "_name");
    object_add_string(&look->heap, own_name, &name);
    visit(text_string(&name), role_of(look, activity, program_is_exiting), reading, context);
}

static void read_threads(void *state, const Program *program, const Thread *threads, size_t count,
                         ThreadVisitor visit, void *context) {
    Look look = begin_look(state, program);
    Activity activity;

    /* The interpreter's own list has all that is needed. */
    (void)threads;
    (void)count;
    read_noted(&look, &look.state->main, &activity);
    bool is_exiting = activity.is_exiting && !activity.is_in_runner;
    for (ThreadCursor cursor = {0}; threads_next(&look.heap, &cursor);) {
        read_activity(&look, cursor.thread, &activity);
        visit_activity(&look, &activity, is_exiting, visit, context);
    }
}

const Runtime python_runtime = {
    .name = "CPython",
    .versions = PYTHON_VERSIONS,
    .recognise = recognise,
    .forget = forget,
    .note_thread = note_thread,
    .read_call = read_call,
    .is_running = is_running,
    .read_threads = read_threads,
};
