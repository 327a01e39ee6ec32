/* The agent gives a test's name, and the stack of each call that it announces. Any other stack is
 * read from outside. That also shows which file a runner is in, for a hang without --blame. */
#include "src/runtimes/ruby/ruby.h"

#include <stdlib.h>
#include <string.h>

#include "base/process_detail.h"
#include "src/runtimes/agents/inbox.h"
#include "src/runtimes/ruby/frames.h"

typedef struct {
    Inbox *inbox;
    const RubyLayout *layout; /* NULL until it is found */
} Ruby;

/* A method of a runner that calls the suite's code. */
typedef struct {
    const char *file, *method;
    const char *callee; /* how the name of the called method starts; "" for any */
    Phase phase;        /* PHASE_UNKNOWN for the test itself */
} Caller;

/* The first that fits the innermost such frame counts. */
static const Caller callers[] = {
    {"/minitest/test.rb", "run", "setup", PHASE_SETUP},
    {"/minitest/test.rb", "run", "before_setup", PHASE_SETUP},
    {"/minitest/test.rb", "run", "after_setup", PHASE_SETUP},
    {"/minitest/test.rb", "run", "teardown", PHASE_TEARDOWN},
    {"/minitest/test.rb", "run", "before_teardown", PHASE_TEARDOWN},
    {"/minitest/test.rb", "run", "after_teardown", PHASE_TEARDOWN},
    {"/minitest/test.rb", "run", ""},
    {"/minitest/spec.rb", "before", "", PHASE_SETUP},
    {"/minitest/spec.rb", "after", "", PHASE_TEARDOWN},
    {"/test/unit/testcase.rb", "run_test", ""},
    {"/test/unit/fixture.rb", "run_setup", "", PHASE_SETUP},
    {"/test/unit/fixture.rb", "run_teardown", "", PHASE_TEARDOWN},
    {"/rspec/core/example.rb", "run_before_example", "", PHASE_SETUP},
    {"/rspec/core/example.rb", "run_after_example", "", PHASE_TEARDOWN},
    {"/rspec/core/example.rb", "run", ""},
    {"/rspec/core/example_group.rb", "run_before_context_hooks", "", PHASE_SHARED_SETUP},
    {"/rspec/core/example_group.rb", "run_after_context_hooks", "", PHASE_SHARED_TEARDOWN},
};

typedef struct {
    const Project *project;
    Reading *reading;
    bool has_met_runner;
    RubyFrame callee; /* the frame before */
} Walk;

static void look_for_runner(Walk *walk, const RubyFrame *frame) {
    Test *test = &walk->reading->test;
    char file[PATH_MAX];

    for (const Caller *caller = callers; caller < callers + COUNT_OF(callers); caller++) {
        if (!string_ends_with(frame->path, caller->file) ||
            !string_equal(frame->method, caller->method) ||
            !string_after(walk->callee.method, caller->callee))
            continue;
        walk->has_met_runner = true;
        test->phase = caller->phase;
        /* A hook is often written in another file than the test. */
        if (caller->phase == PHASE_UNKNOWN && project_owns(walk->project, walk->callee.path, file))
            test_set(test, TEST_FILE, "%s", file);
        return;
    }
}

static void add_frame(const RubyFrame *frame, void *context) {
    Walk *walk = context;
    const char *function = *frame->method == '<' ? "" : frame->method;

    if (*frame->path == '/')
        reading_add_frame(walk->reading, walk->project, frame->path, frame->line, function);
    if (!walk->has_met_runner)
        look_for_runner(walk, frame);
    walk->callee = *frame;
    if (*frame->path != '/')
        walk->callee.path[0] = '\0';
}

void ruby_read_from_outside(void *state, const Program *program, const Thread *thread,
                            Reading *reading) {
    Ruby *ruby = state;

    if (!ruby->layout)
        ruby->layout = ruby_find_layout(program);
    if (ruby->layout)
        ruby_visit_frames(ruby->layout, program, thread, add_frame,
                          &(Walk){program->project, reading});
}

static Recognition recognise(const Program *program, void **state, Error *why) {
    (void)why;
    if (!agent_suits(&ruby_agent, program))
        return PROGRAM_FOREIGN;
    Ruby *ruby = must_have(malloc(sizeof *ruby));
    *ruby = (Ruby){inbox_new(true)};
    *state = ruby;
    return PROGRAM_READABLE;
}

static void forget(void *state) {
    inbox_forget(((Ruby *)state)->inbox);
    free(state);
}

static void take_note(void *state, const Thread *thread, const char *text) {
    inbox_take_note(((Ruby *)state)->inbox, thread, text);
}

/* A stack cannot tell whether it is a forked child's stale copy, so it names no file here. */
static void read_call(void *state, const Program *program, const Thread *thread, Reading *reading) {
    Reading outside = {0};

    inbox_read_call(((Ruby *)state)->inbox, program, thread, reading);
    if (reading->stack.count > 0 || !thread->path)
        return;
    ruby_read_from_outside(state, program, thread, &outside);
    reading->stack = outside.stack;
}

static bool is_running(void *state, const Program *program, const Test *test) {
    return inbox_is_running(((Ruby *)state)->inbox, program, test);
}

static void read_threads(void *state, const Program *program, const Thread *threads, size_t count,
                         ThreadVisitor visit, void *context) {
    const Ruby *ruby = state;
    Process process;

    bool is_fork = process_read_stat(program->pid, &process) < 0 || process.is_fork;
    for (const Thread *thread = threads; thread < threads + count; thread++) {
        Reading reading = {0};
        ruby_read_from_outside(state, program, thread, &reading);
        if (!inbox_read_test(ruby->inbox, thread->id, &reading.test) &&
            (is_fork || ruby->inbox->has_seen_test))
            reading.test = (Test){TEST_UNSAID};
        visit("", THREAD_AT_WORK, &reading, context);
    }
}

const Runtime ruby_runtime = {
    .name = "Ruby",
    .versions = "3.0 and later",
    .agent = &ruby_agent,
    .recognise = recognise,
    .forget = forget,
    .take_note = take_note,
    .read_call = read_call,
    .is_running = is_running,
    .read_threads = read_threads,
};
