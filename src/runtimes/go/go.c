/* A kernel thread leads to its runtime.m, and that to the goroutine that it is running. The way is
 * through memory alone, so it also works while the goroutine is in C. */
#include "src/runtimes/go/go.h"

#include <stdlib.h>

#include "src/runtimes/go/tests.h"

#define KNOWN_THREADS 61

/* C code can make calls before Go's runtime has started. */
#define LOCATE_ATTEMPTS 16

typedef struct {
    pid_t id, own_id; /* as nsrun counts, and as the process does */
    uint64_t thread;  /* its runtime.m, or 0 */
} KnownThread;

typedef struct {
    GoProcess process;
    int locate_attempts;
    KnownThread known[KNOWN_THREADS];
} State;

static Recognition recognise(const Program *program, void **result, Error *why) {
    Module module;
    GoLayout layout;

    Recognition recognition = module_identify(program, &module, why);
    if (recognition != PROGRAM_READABLE)
        return recognition;
    if (!go_layout_read(program->memory, &module, &layout)) {
        error_set(why, "this build of Go 1.%u does not describe its goroutines", module.minor);
        return PROGRAM_UNREADABLE;
    }
    State *state = must_have(calloc(1, sizeof *state));
    state->process.module = module;
    state->process.layout = layout;
    *result = state;
    return PROGRAM_READABLE;
}

static void forget(void *opaque) {
    State *state = opaque;

    sites_free(&state->process.sites);
    free(state);
}

/* Until the list of goroutines has been found, the look sees none. */
static GoLook begin_look(State *state, const Program *program) {
    GoLook look = {&state->process, program, program->memory, &state->process.layout};

    if (!state->process.all_at && state->locate_attempts < LOCATE_ATTEMPTS) {
        state->locate_attempts++;
        goroutines_locate(&look);
    }
    return look;
}

static uint64_t goroutine_on(State *state, const GoLook *look, const Thread *thread) {
    KnownThread *known = &state->known[(size_t)thread->id % KNOWN_THREADS];

    if (known->id != thread->id)
        *known = (KnownThread){thread->id, program_own_id(thread->id)};
    if (!known->thread ||
        go_field(look, known->thread, look->layout->thread_id) != (uint64_t)known->own_id)
        known->thread = goroutines_find_thread(look, known->own_id);
    return go_field(look, known->thread, look->layout->current_goroutine);
}

static void read_call(void *state, const Program *program, const Thread *thread, Reading *reading) {
    GoLook look = begin_look(state, program);
    uint64_t goroutine = goroutine_on(state, &look, thread);
    Trace trace = {0};

    if (!goroutine)
        return;
    unwind_goroutine(&look, goroutine, thread, &trace);
    reading->stack = trace.stack;
    if (!tests_identify_own(&look, goroutine, &trace, &reading->test))
        tests_identify_helper(&look, goroutine, &reading->test);
    /* The test that started a shared goroutine has nothing to do with its later work. */
    if (reading->test.name[0] || reading->stack.count == 0)
        unwind_add_go_statement(&look, goroutine, &reading->stack);
}

static bool is_running(void *state, const Program *program, const Test *test) {
    GoLook look = begin_look(state, program);
    return tests_is_running(&look, test);
}

/* The kernel's threads, and what the process calls each. */
typedef struct {
    const Thread *items;
    pid_t *own_ids; /* 0 until one is needed */
    size_t count;
} Threads;

static const Thread *thread_under(const GoLook *look, uint64_t goroutine, const Threads *threads) {
    uint64_t thread = go_field(look, goroutine, look->layout->thread);
    uint64_t own_id = go_field(look, thread, look->layout->thread_id);

    if (goroutine_status(look, goroutine) != GOROUTINE_ON_THREAD)
        return NULL;
    for (size_t i = 0; own_id && i < threads->count; i++) {
        if (!threads->own_ids[i])
            threads->own_ids[i] = program_own_id(threads->items[i].id);
        if ((uint64_t)threads->own_ids[i] == own_id)
            return &threads->items[i];
    }
    return NULL;
}

/* A Go program exits without waiting for its goroutines, so none of them holds the exit. */
static void read_threads(void *state, const Program *program, const Thread *items, size_t count,
                         ThreadVisitor visit, void *context) {
    GoLook look = begin_look(state, program);
    AUTO_FREE pid_t *own_ids = must_have(calloc(count + 1, sizeof *own_ids));
    Threads threads = {items, own_ids, count};

    for (size_t i = 0, total = goroutines_count(&look); i < total; i++) {
        uint64_t goroutine = goroutines_at(&look, i);
        if (goroutine_status(&look, goroutine) == GOROUTINE_GONE)
            continue;
        Trace trace = {0};
        unwind_goroutine(&look, goroutine, thread_under(&look, goroutine, &threads), &trace);
        unwind_add_go_statement(&look, goroutine, &trace.stack);
        Reading reading = {.stack = trace.stack};
        bool is_test = tests_identify_own(&look, goroutine, &trace, &reading.test);
        bool is_idle = trace.waits_for_testing || (!is_test && trace.stack.count == 0);
        if (is_idle)
            reading.test = (Test){TEST_NONE};

        char name[32];
        format_into(name, sizeof name, "goroutine %llu",
                    (unsigned long long)go_field(&look, goroutine, look.layout->id));
        visit(name, is_idle ? THREAD_IDLE : THREAD_AT_WORK, &reading, context);
    }
}

const Runtime go_runtime = {
    .name = "Go",
    .versions = GO_VERSIONS,
    .restarts_calls = true,
    .recognise = recognise,
    .forget = forget,
    .read_call = read_call,
    .is_running = is_running,
    .read_threads = read_threads,
};
