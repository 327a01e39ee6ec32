/* Each test and subtest has a goroutine of its own, whose first argument is the testing.T.
 *
 * Any other goroutine is a helper. It works for the test that started it, but only while that test
 * runs alone, since other tests may use it too, as they do a pool or a server. A function literal
 * that the test itself starts with `go` is the test's own code, and counts for as long as the test
 * runs. Before 1.21 a goroutine does not record its parent, so only those can be named. */
#include "src/runtimes/go/tests.h"

#include <string.h>

#define ANCESTORS_MAX 8

/* A helper's test is sought among this many goroutines, so that no call waits for long. */
#define SEARCHED_MAX 4096

#define NESTING_MAX 64
#define MAIN_FRAME_SIZE_MAX 4096
#define WORD sizeof(uint64_t)

static bool flag(const GoLook *look, uint64_t test, size_t offset) {
    uint8_t value;
    return test && offset && peek_bytes(look->memory, test + offset, &value, 1) == 0 && value == 1;
}

static bool read_name(const GoLook *look, uint64_t test, char name[TEST_NAME_SIZE]) {
    return module_read_string(look->memory, test + look->layout->name, name, TEST_NAME_SIZE);
}

static bool field_starts_with(const GoLook *look, uint64_t test, size_t offset, const char *start) {
    char text[16];
    return module_read_string(look->memory, test + offset, text, sizeof text) &&
           string_after(text, start);
}

/* The testing.common of a goroutine that the package testing started for one; or 0. Its strings
 * show that this is no stray pointer. */
static uint64_t own_test(const GoLook *look, uint64_t goroutine) {
    const GoLayout *layout = look->layout;
    const Site *start = go_site(look, go_field(look, goroutine, layout->start_pc));

    if (!start->is_go || !string_after(start->function, "testing.") ||
        goroutine_status(look, goroutine) == GOROUTINE_GONE)
        return 0;
    uint64_t test = unwind_base_argument(look, goroutine);
    bool is_test = test && (field_starts_with(look, test, layout->runner, "testing.") ||
                            field_starts_with(look, test, layout->name, "Fuzz") ||
                            field_starts_with(look, test, layout->name, "Benchmark"));
    return is_test ? test : 0;
}

/* After t.Parallel, a test is paused until its parent's function has returned. */
static bool is_under_way(const GoLook *look, uint64_t test) {
    const GoLayout *layout = look->layout;

    return !flag(look, test, layout->is_done) &&
           (!flag(look, test, layout->is_parallel) ||
            flag(look, go_field(look, test, layout->parent), layout->has_returned));
}

static bool runs_alone(const GoLook *look, uint64_t test) {
    for (int depth = 0; test && depth < NESTING_MAX; depth++) {
        if (flag(look, test, look->layout->is_parallel))
            return false;
        test = go_field(look, test, look->layout->parent);
    }
    return !test;
}

static bool set_running(const GoLook *look, uint64_t handle, Test *test) {
    char name[TEST_NAME_SIZE];

    if (!handle || !read_name(look, handle, name))
        return false;
    test_set(test, TEST_RUNNING, "%s", name);
    test->handle = handle;
    return true;
}

static uint64_t find_by_id(const GoLook *look, uint64_t id) {
    for (size_t i = 0, count = goroutines_count(look); id && i < count && i < SEARCHED_MAX; i++) {
        uint64_t goroutine = goroutines_at(look, i);
        if (go_field(look, goroutine, look->layout->id) == id)
            return goroutine;
    }
    return 0;
}

/* The test of the nearest ancestor that has one. A dead ancestor tells its own parent until its
 * record is used again. */
static uint64_t starting_test(const GoLook *look, uint64_t goroutine) {
    for (int depth = 0; look->layout->parent_id && goroutine && depth < ANCESTORS_MAX; depth++) {
        goroutine = find_by_id(look, go_field(look, goroutine, look->layout->parent_id));
        uint64_t test = own_test(look, goroutine);
        if (test)
            return test;
    }
    return 0;
}

/* Whether the goroutine's function is written within that top-level test, as TestUpload.func1 is.
 * `name` may be that of a subtest. */
static bool is_written_in(const char *function, const char *name) {
    size_t length = strcspn(name, "/");
    return strncmp(function, name, length) == 0 && function[length] == '.';
}

static uint64_t enclosing_test(const GoLook *look, const char *function) {
    char name[TEST_NAME_SIZE];

    if (!string_after(function, "Test"))
        return 0;
    for (size_t i = 0, count = goroutines_count(look); i < count && i < SEARCHED_MAX; i++) {
        uint64_t test = own_test(look, goroutines_at(look, i));
        if (test && read_name(look, test, name) && !strchr(name, '/') &&
            is_written_in(function, name))
            return test;
    }
    return 0;
}

static uint64_t helped_test(const GoLook *look, uint64_t goroutine) {
    const Site *start = go_site(look, go_field(look, goroutine, look->layout->start_pc));
    char function[FUNCTION_NAME_SIZE], name[TEST_NAME_SIZE];

    format_into(function, sizeof function, "%s",
                start->is_go ? sites_short_name(start->function) : "");
    uint64_t test = starting_test(look, goroutine);
    if (test &&
        (runs_alone(look, test) || (read_name(look, test, name) && is_written_in(function, name))))
        return test;
    return enclosing_test(look, function);
}

/* The generated main function keeps its testing.M, which counts the calls of m.Run. That starts
 * with an interface whose method table is in the program, and with the list of tests. */
static Phase phase_of_test_main(const GoLook *look, const Trace *trace) {
    const Module *module = &look->process->module;
    struct {
        uint64_t methods, dependencies;
        Slice tests, benchmarks;
    } start;

    for (uint64_t at = 0; at < trace->main_frame_size && at < MAIN_FRAME_SIZE_MAX; at += WORD) {
        uint64_t candidate = go_field(look, trace->main_frame, at);
        if (!candidate || peek_bytes(look->memory, candidate, &start, sizeof start) < 0 ||
            start.methods < module->types || start.methods >= module->tables.bss ||
            start.tests.length != start.tests.capacity || start.tests.start < module->types ||
            start.benchmarks.length != start.benchmarks.capacity ||
            start.benchmarks.start < module->types)
            continue;
        return go_field(look, candidate, look->layout->runs) ? PHASE_SHARED_TEARDOWN
                                                             : PHASE_SHARED_SETUP;
    }
    return PHASE_UNKNOWN;
}

bool tests_identify_own(const GoLook *look, uint64_t goroutine, const Trace *trace, Test *test) {
    test->phase = trace->phase;
    if (!look->layout->runner)
        return false;
    if (goroutine == goroutines_at(look, 0)) {
        if (trace->example[0])
            test_set(test, TEST_RUNNING, "%s", trace->example);
        else if (trace->main_frame && !trace->is_in_testing_run)
            test->phase = phase_of_test_main(look, trace);
        return trace->example[0];
    }
    return set_running(look, own_test(look, goroutine), test);
}

void tests_identify_helper(const GoLook *look, uint64_t goroutine, Test *test) {
    uint64_t helped = look->layout->runner ? helped_test(look, goroutine) : 0;

    if (helped && is_under_way(look, helped))
        set_running(look, helped, test);
}

bool tests_is_running(const GoLook *look, const Test *test) {
    char name[TEST_NAME_SIZE];
    Trace trace = {0};

    if (test->handle)
        return read_name(look, test->handle, name) && string_equal(name, test->name) &&
               is_under_way(look, test->handle);
    unwind_goroutine(look, goroutines_at(look, 0), NULL, &trace);
    return string_equal(trace.example, test->name);
}
