/* At each call the stack is unwound to its return addresses, and the test is read from the runner's
 * data. Those addresses are the deferred bytes. They become files and lines only in the errand. */
#include "src/runtimes/native/native.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/process_detail.h"
#include "src/runtimes/native/runner.h"
#include "src/runtimes/native/source.h"

#ifdef __x86_64__
#define CAN_UNWIND true
#else
#define CAN_UNWIND false
#endif

/* A test's handle is the runner's own, with the runner's Landmark in these bits. */
#define HANDLE_LANDMARK UINT64_C(7)

typedef struct {
    Unwinder *unwinder;
    bool is_fork;
} State;

/* The deferred bytes are as much of this as is filled. */
typedef struct {
    Landmark runner;
    CodePlace places[WALK_FRAMES_MAX];
} Trace;

static const Runner *runner_at(Landmark landmark) {
    switch (landmark) {
    case LANDMARK_LIBTEST:
        return &libtest_runner;
    case LANDMARK_GTEST:
        return &gtest_runner;
    case LANDMARK_CHECK:
        return &check_runner;
    default:
        return NULL;
    }
}

/* Most programs that a suite starts are the system's or a toolchain's, and the path says so. A test
 * program can be anywhere else, since a build directory need not be in the project. */
static bool is_installed(const Project *project, const char *path) {
    static const char *const tops[] = {"/usr", "/bin", "/sbin", "/lib", "/nix/store", "/snap"};
    char file[PATH_MAX];

    if (!string_equal(project->root, "/") && project_owns(project, path, file))
        return false;
    for (size_t i = 0; i < COUNT_OF(tops); i++)
        if (path_beneath(path, tops[i]))
            return true;
    return strstr(path, "/.rustup/") || strstr(path, "/.cargo/bin/");
}

/* Each payload starts as a copy of nsrun, whose stack is no part of the suite's. */
static bool is_nsrun(const char *path) {
    AUTO_FREE char *own = realpath("/proc/self/exe", NULL);
    return own && string_equal(own, path);
}

static Recognition recognise(const Program *program, void **state, Error *why) {
    char path[PATH_MAX], own[PATH_MAX];
    Process facts;

    if (!program_read_link(program, "exe", path) || is_installed(program->project, path) ||
        is_nsrun(path))
        return PROGRAM_FOREIGN;
    if (elfutils_load(why) < 0)
        return project_owns(program->project, path, own) ? PROGRAM_UNREADABLE : PROGRAM_FOREIGN;

    AUTO_CLOSE int file = openat(program->dir, "exe", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const Binary *executable = file < 0 ? NULL : binary_obtain(file, path, true);
    if (!executable || (!executable->has_lines && !executable->has_runner))
        return PROGRAM_FOREIGN;
    if (!CAN_UNWIND) {
        error_set(why, "stacks of machine code can be read only on x86-64");
        return executable->has_runner ? PROGRAM_UNREADABLE : PROGRAM_FOREIGN;
    }
    State *process = must_have(calloc(1, sizeof *process));
    process->unwinder = unwinder_new(executable);
    process->is_fork = process_read_stat(program->pid, &facts) < 0 || facts.is_fork;
    *state = process;
    return PROGRAM_READABLE;
}

static void forget(void *state) {
    State *process = state;

    unwinder_free(process->unwinder);
    free(process);
}

static void defer_places(const Walk *walk, Reading *reading) {
    Trace trace;

    trace.runner = walk->runner.landmark;
    memcpy(trace.places, walk->places, walk->count * sizeof(CodePlace));
    if (walk->count > 0)
        text_add_bytes(&reading->deferred, &trace,
                       offsetof(Trace, places) + walk->count * sizeof(CodePlace));
}

/* Returns the landmarks that it passed, as a Walk has them. */
static unsigned read_thread(State *process, const Program *program, const Thread *thread,
                            Reading *reading) {
    Registers registers;
    Walk walk;

    if (!thread_read_registers(thread, &registers))
        return 0;
    unwinder_walk(process->unwinder, program, &registers, &walk);
    defer_places(&walk, reading);
    const Runner *runner = runner_at(walk.runner.landmark);
    if (runner) {
        runner->read_test(program, thread, &walk, &reading->test);
        if (reading->test.handle)
            reading->test.handle |= walk.runner.landmark;
        /* Check forks for each test. Otherwise a child has only a copy of what its parent ran. */
        if (process->is_fork && runner != &check_runner && reading->test.state == TEST_RUNNING)
            reading->test.state = TEST_INHERITED;
    }
    return walk.passed;
}

static void read_call(void *state, const Program *program, const Thread *thread, Reading *reading) {
    read_thread(state, program, thread, reading);
}

static bool is_running(void *state, const Program *program, const Test *test) {
    const Runner *runner = runner_at(test->handle & HANDLE_LANDMARK);
    Test own = *test;

    (void)state;
    own.handle &= ~HANDLE_LANDMARK;
    return !runner || runner->is_running(program->memory, &own);
}

static void read_threads(void *state, const Program *program, const Thread *threads, size_t count,
                         ThreadVisitor visit, void *context) {
    for (size_t i = 0; i < count; i++) {
        char name[THREAD_NAME_SIZE];
        Reading reading = {0};

        unsigned passed = read_thread(state, program, &threads[i], &reading);
        bool is_exiting = passed & 1U << LANDMARK_EXIT && !reading.test.handle;
        thread_read_name(&threads[i], name);
        visit(name, is_exiting ? THREAD_EXITING : THREAD_AT_WORK, &reading, context);
        text_free(&reading.deferred);
    }
}

static void resolve(const Project *project, const void *deferred, size_t size, Reading *reading) {
    Trace trace;

    if (size < offsetof(Trace, places) || size > sizeof trace)
        return;
    memcpy(&trace, deferred, size);
    size_t count = (size - offsetof(Trace, places)) / sizeof(CodePlace);
    for (size_t i = 0; i < count && reading->stack.count < STACK_FRAMES_MAX; i++)
        source_add_frames(trace.places[i], project, reading);
    const Runner *runner = runner_at(trace.runner);
    if (runner)
        runner->resolve(trace.places, count, reading);
}

const Runtime native_runtime = {
    .name = "Rust, C and C++",
    .versions = "on x86-64, with debug information for lines",
    .recognise = recognise,
    .forget = forget,
    .read_call = read_call,
    .is_running = is_running,
    .read_threads = read_threads,
    .resolve = resolve,
};
