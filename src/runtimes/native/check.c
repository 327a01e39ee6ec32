/* Check keeps suites, test cases, tests and fixtures in lists, and each list has a cursor. While it
 * runs, those cursors tell where it is: one that it has passed is at its list's end. A test's own
 * process is forked from the runner's, and has a copy. The layouts are those of Check 0.13 and
 * later. */
#include <sys/syscall.h>
#include <time.h>

#include "src/runtimes/native/runner.h"

#define PART_SIZE (TEST_NAME_SIZE / 3)

#define PEEK(memory, address, variable)                                                            \
    (peek_bytes(memory, address, &(variable), sizeof(variable)) == 0)

typedef struct {
    uint32_t count, room;
    int32_t cursor, last;
    uint64_t items;
} List;

typedef struct {
    uint64_t suites, statistics, results, log_files[3];
    uint64_t logs; /* 0 unless it is running */
} SuiteRunner;

typedef struct {
    uint64_t name, cases;
} Suite;

typedef struct {
    uint64_t name;
    struct timespec timeout;
    uint64_t tests, shared_setups, shared_teardowns, setups, teardowns;
} Case;

/* Returns false if it is no list. `item` gets 0 if the cursor is at the end. */
static bool read_cursor(Peek *memory, uint64_t address, uint64_t *item) {
    List list;

    *item = 0;
    if (!runner_may_be_pointer(address) || !PEEK(memory, address, list) || list.room == 0 ||
        list.count > list.room || list.last != (int64_t)list.count - 1 ||
        !runner_may_be_pointer(list.items))
        return false;
    return list.cursor < 0 || list.cursor > list.last ||
           PEEK(memory, list.items + (uint64_t)list.cursor * 8, *item);
}

static bool read_part(Peek *memory, uint64_t address, char part[PART_SIZE]) {
    return peek_string(memory, address, part, PART_SIZE) == 0;
}

static bool try_runner(Peek *memory, uint64_t candidate, Test *test) {
    char suite_name[PART_SIZE], case_name[PART_SIZE], name[PART_SIZE];
    uint64_t item, current, shared_setup, setup, described, name_at;
    SuiteRunner runner;
    Suite suite;
    Case test_case;

    if (!PEEK(memory, candidate, runner) || !read_cursor(memory, runner.logs, &item) ||
        !read_cursor(memory, runner.suites, &item) || !PEEK(memory, item, suite) ||
        !read_cursor(memory, suite.cases, &item) || !PEEK(memory, item, test_case) ||
        !read_cursor(memory, test_case.tests, &current) ||
        !read_cursor(memory, test_case.shared_setups, &shared_setup) ||
        !read_cursor(memory, test_case.setups, &setup) ||
        !read_part(memory, suite.name, suite_name) || !read_part(memory, test_case.name, case_name))
        return false;

    test->handle = candidate;
    if (shared_setup || !current) {
        test->phase = shared_setup ? PHASE_SHARED_SETUP : PHASE_SHARED_TEARDOWN;
        test_set(test, TEST_FILE, "%s:%s", suite_name, case_name);
    } else if (PEEK(memory, current, described) && PEEK(memory, described, name_at) &&
               read_part(memory, name_at, name)) {
        test->phase = setup ? PHASE_SETUP : PHASE_UNKNOWN;
        test_set(test, TEST_RUNNING, "%s:%s:%s", suite_name, case_name, name);
    }
    return true;
}

/* Check opens its logs before it has set the cursors. As a stripped library it does not name that
 * function, but then the suite's own code is in another binary, to which it has not yet come. */
static bool has_begun(const Walk *walk) {
    uint32_t runner = walk->runner.binary->number;

    if (walk->passed & 1U << LANDMARK_CHECK_LOGGING)
        return false;
    for (size_t i = 0; i < walk->runner.binary->landmark_count; i++)
        if (walk->runner.binary->landmarks[i].landmark == LANDMARK_CHECK_LOGGING)
            return true;
    for (size_t i = 0; i < walk->count; i++)
        if (walk->places[i].binary != runner && walk->places[i].binary != walk->places[0].binary)
            return true;
    return false;
}

/* It is then the child that is in the test. */
static bool waits_for_test(const Walk *walk) {
    return walk->call == SYS_wait4 && walk->count == 1;
}

static void read_test(const Program *program, const Thread *thread, const Walk *walk, Test *test) {
    (void)thread;
    if (has_begun(walk) && !waits_for_test(walk) &&
        runner_search_frames(program->memory, walk, try_runner, test) &&
        test->state == TEST_RUNNING && walk->passed & 1U << LANDMARK_CHECK_TEARDOWN)
        test->phase = PHASE_TEARDOWN;
}

static bool is_running(Peek *memory, const Test *test) {
    Test now = {0};

    try_runner(memory, test->handle, &now);
    return string_equal(now.name, test->name);
}

/* A Check that was built without optimisation waits for a test's process in a frame of its own. Its
 * cursor is then still on a fixture that only the child has run. */
static void resolve(const CodePlace *places, size_t count, Reading *reading) {
    (void)places;
    (void)count;
    if (reading->test.phase == PHASE_SETUP && reading->stack.count == 0)
        reading->test.phase = PHASE_UNKNOWN;
}

const Runner check_runner = {read_test, is_running, resolve};
