#include "src/runtimes/announcement.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/fd.h"

#define ENVIRONMENT_SIZE_MAX ((size_t)8 << 20)
#define ENVIRONMENT_COUNT_MAX 65536

/* The start of an entry that is this long tells which variable it is. */
#define ENTRY_START_SIZE 24

typedef enum {
    NSRUN_TEST,
    NSRUN_PARENT_TEST,
    PYTEST_CURRENT_TEST,
    NEXTEST_TEST_NAME,
    NEXTEST_BINARY_ID,
    BATS_TEST_NAME,
    BATS_TEST_FILENAME,
    VARIABLE_COUNT
} Variable;

static const char *const variable_names[] = {
    [NSRUN_TEST] = "NSRUN_TEST",
    [NSRUN_PARENT_TEST] = "NSRUN_PARENT_TEST",
    [PYTEST_CURRENT_TEST] = "PYTEST_CURRENT_TEST",
    [NEXTEST_TEST_NAME] = "NEXTEST_TEST_NAME",
    [NEXTEST_BINARY_ID] = "NEXTEST_BINARY_ID",
    [BATS_TEST_NAME] = "BATS_TEST_NAME",
    [BATS_TEST_FILENAME] = "BATS_TEST_FILENAME",
};

/* Those of the variables that one environment has. */
typedef struct {
    bool is_set[VARIABLE_COUNT];
    char of[VARIABLE_COUNT][TEST_NAME_SIZE];
} Values;

/* Returns VARIABLE_COUNT for an entry that is about no test. */
static Variable variable_of(const char *entry) {
    Variable variable = 0;
    for (; variable < VARIABLE_COUNT; variable++) {
        const char *name = variable_names[variable];
        const char *rest = entry[0] == name[0] ? string_after(entry, name) : NULL;
        if (rest && *rest == '=')
            break;
    }
    return variable;
}

static void take_entry(Values *values, const char *entry) {
    Variable variable = variable_of(entry);
    if (variable == VARIABLE_COUNT || values->is_set[variable])
        return;

    /* If nsrun has the same value, a test of an outer suite started it. That is no test of this
     * suite, unless the caller has said so with NSRUN_TEST. */
    const char *value = strchr(entry, '=') + 1, *own = getenv(variable_names[variable]);
    if (variable != NSRUN_TEST && own && string_equal(value, own))
        return;
    values->is_set[variable] = true;
    format_into(values->of[variable], sizeof values->of[variable], "%s", value);
}

/* NULL if it is unset or empty. */
static char *value_of(Values *values, Variable variable) {
    return values->is_set[variable] && values->of[variable][0] ? values->of[variable] : NULL;
}

/* pytest's value is the test's id, followed by its phase in parentheses. */
static void name_pytest(char *value, Test *test) {
    static const struct {
        const char *suffix;
        Phase phase;
    } phases[] = {
        {" (setup)", PHASE_SETUP}, {" (call)", PHASE_UNKNOWN}, {" (teardown)", PHASE_TEARDOWN}};

    for (size_t i = 0; i < COUNT_OF(phases); i++)
        if (string_ends_with(value, phases[i].suffix)) {
            value[strlen(value) - strlen(phases[i].suffix)] = '\0';
            test->phase = phases[i].phase;
            break;
        }
    test_set(test, TEST_RUNNING, "%s", value);
}

/* bats makes a shell function's name of a test's description: "test_", and then the description
 * with "_" for each space and "-XX" for other odd bytes. It exports the description too, but that
 * reaches `environ` later than the function's name does. */
static void unmangle_bats(char *name) {
    const char *from = string_after(name, "test_");

    if (!from)
        return;
    for (; *from; name++) {
        if (*from == '-' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            *name = (char)strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += strlen("-XX");
        } else {
            *name = (char)(*from == '_' ? ' ' : *from);
            from++;
        }
    }
    *name = '\0';
}

static void name_bats(char *function, const char *path, const Project *project, Test *test) {
    char file[PATH_MAX];

    unmangle_bats(function);
    if (path && project_owns(project, path, file))
        path = file;
    test_set(test, TEST_RUNNING, "%s%s%s", path ? path : "", path ? "::" : "", function);
}

/* Two crates may have tests of the same name. */
static void name_nextest(const char *name, const char *binary, Test *test) {
    test_set(test, TEST_RUNNING, "%s%s%s", binary ? binary : "", binary ? "::" : "", name);
}

static void announce(Values *values, const Project *project, Announcement *announcement) {
    Test *test = &announcement->test;
    char *value;

    *announcement = (Announcement){.setter = SET_BY_SUITE};
    if ((value = value_of(values, NSRUN_TEST))) {
        test_set(test, TEST_RUNNING, "%s", value);
    } else if ((value = value_of(values, NSRUN_PARENT_TEST))) {
        test_set(test, TEST_INHERITED, "%s", value);
    } else if ((value = value_of(values, PYTEST_CURRENT_TEST))) {
        announcement->setter = SET_IN_THE_RUNNER;
        name_pytest(value, test);
    } else if ((value = value_of(values, NEXTEST_TEST_NAME))) {
        announcement->setter = SET_FOR_THE_PROCESS;
        name_nextest(value, value_of(values, NEXTEST_BINARY_ID), test);
    } else if ((value = value_of(values, BATS_TEST_NAME))) {
        announcement->setter = SET_IN_THE_RUNNER;
        name_bats(value, value_of(values, BATS_TEST_FILENAME), project, test);
    } else if (values->is_set[NSRUN_TEST]) {
        test->state = TEST_NONE;
    }
}

static uint64_t find_environ(const Program *program) {
    if (!program->is_static)
        return symbol_in_process(program->memory, &program->executable, "environ");
    AUTO_CLOSE int file = openat(program->dir, "exe", O_RDONLY | O_CLOEXEC);
    return file < 0 ? 0 : symbol_in_file(file, &program->executable, "__environ");
}

void announcement_prepare(TestVariables *variables, const Image *image, const Program *program) {
    AUTO_TEXT Text entries = {0};
    Values values;

    *variables = (TestVariables){0};
    memset(values.is_set, 0, sizeof values.is_set);
    (void)file_read_at(program->dir, "environ", ENVIRONMENT_SIZE_MAX, &entries);
    for (size_t at = 0; at < entries.length; at += strlen(entries.data + at) + 1)
        take_entry(&values, entries.data + at);
    announce(&values, program->project, &variables->at_exec);
    if (variables->at_exec.setter == SET_IN_THE_RUNNER)
        variables->at_exec.test.state = TEST_INHERITED;
    if (!image->random_at)
        return;

    if (!memchr(values.is_set, true, sizeof values.is_set)) {
        variables->plain_end = image->environment_end;
        variables->plain_start = image->environment_end - entries.length;
    }
    variables->environ_at = find_environ(program);
    variables->stale_at =
        symbol_in_executable(program->memory, &program->executable, "array_needs_making");
}

static bool take_live_entry(Values *values, Peek *memory, uintptr_t address) {
    char entry[ENTRY_START_SIZE + TEST_NAME_SIZE];

    int r = peek_string(memory, address, entry, ENTRY_START_SIZE);
    if (r == -ENAMETOOLONG && variable_of(entry) != VARIABLE_COUNT)
        r = peek_string(memory, address, entry, sizeof entry);
    if (r < 0 && r != -ENAMETOOLONG)
        return false;
    take_entry(values, entry);
    return true;
}

/* `list` is the value of `environ`. Returns whether all of it could be read. */
static bool take_live_entries(Values *values, const TestVariables *variables, Peek *memory,
                              uintptr_t list) {
    uintptr_t addresses[64];

    for (size_t done = 0, count; done < ENVIRONMENT_COUNT_MAX; done += count) {
        uintptr_t at = list + done * sizeof *addresses;
        /* The list may end at the end of this block, and the next need not be mapped. */
        count = MIN(COUNT_OF(addresses), (PEEK_BLOCK - at % PEEK_BLOCK) / sizeof *addresses);
        if (count == 0 || peek_bytes(memory, at, addresses, count * sizeof *addresses) < 0)
            return false;
        for (size_t i = 0; i < count; i++) {
            if (!addresses[i])
                return true;
            bool is_plain =
                addresses[i] >= variables->plain_start && addresses[i] < variables->plain_end;
            if (!is_plain && !take_live_entry(values, memory, addresses[i]))
                return false;
        }
    }
    return false;
}

/* bash rebuilds `environ` only when it starts a program, so it may name the test before. */
static bool is_stale(const TestVariables *variables, Peek *memory) {
    int flag;
    return variables->stale_at &&
           (peek_bytes(memory, variables->stale_at, &flag, sizeof flag) < 0 || flag);
}

bool announcement_read(const TestVariables *variables, const Program *program, Announcement *now) {
    Peek *memory = program->memory;
    uintptr_t list = 0;
    Values values;

    if (!variables->environ_at ||
        peek_bytes(memory, variables->environ_at, &list, sizeof list) < 0 || !list) {
        *now = variables->at_exec;
        return false;
    }
    memset(values.is_set, 0, sizeof values.is_set);
    bool is_whole = take_live_entries(&values, variables, memory, list);
    announce(&values, program->project, now);
    if (is_whole && string_equal(now->test.name, variables->at_exec.test.name) &&
        (now->test.name[0] || now->test.state == variables->at_exec.test.state)) {
        *now = variables->at_exec;
        return false;
    }
    if (!is_whole || (value_of(&values, NSRUN_TEST) && is_stale(variables, memory)))
        *now = (Announcement){{TEST_NONE}, SET_BY_SUITE};
    return true;
}
