/* GoogleTest keeps the running test in its one UnitTestImpl. The offsets differ between versions
 * and C++ libraries, so each object is recognised by how it is tied to another: the UnitTestImpl
 * and its UnitTest point at each other, and the current TestInfo has the name of the current
 * TestSuite, whose pointer comes just before its own. */
#include <string.h>

#include "src/runtimes/native/runner.h"
#include "src/runtimes/native/source.h"

#define PART_SIZE (TEST_NAME_SIZE / 2)

/* How a std::string is laid out. Its size tells the two apart. */
typedef enum {
    STRING_OF_LIBCXX = 24,
    STRING_OF_LIBSTDCXX = 32
} StringLayout;

static bool read_string(Peek *memory, uint64_t address, StringLayout layout, char text[PART_SIZE]) {
    uint64_t words[3];

    if (peek_bytes(memory, address, words, sizeof words) < 0)
        return false;
    uint64_t start = words[0], length = words[1];
    if (layout == STRING_OF_LIBCXX) {
        bool is_long = words[0] & 1;
        start = is_long ? words[2] : address + 1;
        length = is_long ? words[1] : (words[0] & 0xff) >> 1;
    }
    return length > 0 && length < PART_SIZE && peek_bytes(memory, start, text, length + 1) == 0 &&
           strnlen(text, length + 1) == length;
}

/* A TestSuite starts with a table of virtual functions and its name, and a TestInfo with the
 * suite's name and its own. */
static bool read_name(Peek *memory, uint64_t suite, uint64_t info, StringLayout layout,
                      Test *test) {
    char suite_name[PART_SIZE], repeated[PART_SIZE], name[PART_SIZE];

    if (!read_string(memory, info, layout, repeated) ||
        !read_string(memory, suite + 8, layout, suite_name) || strcmp(suite_name, repeated) != 0 ||
        !read_string(memory, info + layout, layout, name))
        return false;
    test_set(test, TEST_RUNNING, "%s.%s", suite_name, name);
    return true;
}

static void read_current_test(Peek *memory, uint64_t implementation, Test *test) {
    uint64_t words[56];

    if (peek_bytes(memory, implementation, words, sizeof words) < 0)
        return;
    for (size_t i = 0; i + 1 < COUNT_OF(words); i++)
        if (runner_may_be_pointer(words[i]) && runner_may_be_pointer(words[i + 1]) &&
            (read_name(memory, words[i], words[i + 1], STRING_OF_LIBSTDCXX, test) ||
             read_name(memory, words[i], words[i + 1], STRING_OF_LIBCXX, test))) {
            test->handle = implementation;
            return;
        }
}

/* A UnitTest is a table of virtual functions, a mutex with its owner, and then that pointer. */
static bool try_implementation(Peek *memory, uint64_t candidate, Test *test) {
    uint64_t parent, back;

    if (peek_bytes(memory, candidate + 8, &parent, sizeof parent) < 0 ||
        !runner_may_be_pointer(parent) || peek_bytes(memory, parent + 64, &back, sizeof back) < 0 ||
        back != candidate)
        return false;
    read_current_test(memory, candidate, test);
    return test->name[0];
}

static void read_test(const Program *program, const Thread *thread, const Walk *walk, Test *test) {
    (void)thread;
    runner_search_frames(program->memory, walk, try_implementation, test);
}

static bool is_running(Peek *memory, const Test *test) {
    Test now = {0};

    read_current_test(memory, test->handle, &now);
    return string_equal(now.name, test->name);
}

static void resolve(const CodePlace *places, size_t count, Reading *reading) {
    /* Outside any test, a SetUp or TearDown is that of an Environment. */
    static const struct {
        const char *ending;
        Phase in_test, outside;
    } methods[] = {
        {"8TestBodyEv", PHASE_UNKNOWN, PHASE_UNKNOWN},
        {"10CreateTestEv", PHASE_SETUP, PHASE_SETUP},
        {"5SetUpEv", PHASE_SETUP, PHASE_SHARED_SETUP},
        {"8TearDownEv", PHASE_TEARDOWN, PHASE_SHARED_TEARDOWN},
        {"_TestD0Ev", PHASE_TEARDOWN, PHASE_TEARDOWN},
        {"14SetUpTestSuiteEv", PHASE_UNKNOWN, PHASE_SHARED_SETUP},
        {"13SetUpTestCaseEv", PHASE_UNKNOWN, PHASE_SHARED_SETUP},
        {"17TearDownTestSuiteEv", PHASE_UNKNOWN, PHASE_SHARED_TEARDOWN},
        {"16TearDownTestCaseEv", PHASE_UNKNOWN, PHASE_SHARED_TEARDOWN},
    };
    Test *test = &reading->test;

    while (count > 0) {
        const char *symbol = source_symbol(places[--count]);
        for (size_t i = 0; i < COUNT_OF(methods); i++)
            if (string_ends_with(symbol, methods[i].ending)) {
                test->phase = test->name[0] ? methods[i].in_test : methods[i].outside;
                return;
            }
    }
}

const Runner gtest_runner = {read_test, is_running, resolve};
