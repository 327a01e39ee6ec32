#include "src/runtimes/scripts.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"

#define WORDS_MAX 32

/* Each starts one process for each test. A script comes after its interpreter. */
static const char *const runners[] = {"prove", "ctest", "meson", "meson.py", "yath"};

/* automake starts one of these for each test, and tells it the test's name. */
static const char *const automake_drivers[] = {"test-driver", "tap-driver.sh"};

/* Where no runner is known, a script of one of these interpreters is a test if its name says so. */
static const char *const interpreters[] = {"sh", "bash", "dash", "ash", "ksh", "zsh", "perl"};
static const char *const test_names[] = {
    "t[0-9][0-9][0-9]*.sh", "*.t", "*.test", "test[-_]*.sh", "*[-_]test.sh", "*.test.sh",
};

/* But not if the name says that it runs tests, or serves them. */
static const char *const helper_names[] = {
    "run[-_]*",   "*[-_]run.*",    "*runner*", "*[-_]all.*",   "*[-_]lib[-_.]*", "*helper*",
    "*[-_]util*", "*[-_]common.*", "*driver*", "*[-_]suite.*", "*wrapper*",      "ci[-_]*",
};

typedef struct {
    size_t count;
    const char *items[WORDS_MAX];
} Words;

static Words split(const CommandLine *command) {
    Words words = {0};

    for (size_t at = 0; at < command->length && words.count < WORDS_MAX;) {
        size_t length = strnlen(command->bytes + at, command->length - at);
        if (at + length < command->length)
            words.items[words.count++] = command->bytes + at;
        at += length + 1;
    }
    return words;
}

#define IS_NAMED(path, patterns) is_named(path, patterns, COUNT_OF(patterns))

static bool is_named(const char *path, const char *const *patterns, size_t count) {
    for (size_t i = 0; path && i < count; i++)
        if (fnmatch(patterns[i], path_name(path), 0) == 0)
            return true;
    return false;
}

/* What an interpreter with this command line would run, or NULL. */
static const char *first_operand(const Words *words) {
    for (size_t i = 1; i < words->count; i++) {
        if (string_equal(words->items[i], "-c"))
            return NULL;
        if (words->items[i][0] != '-')
            return words->items[i];
    }
    return NULL;
}

static bool is_runner(const CommandLine *command) {
    Words words = split(command);

    if (words.count == 0)
        return false;
    const char *program = path_name(words.items[0]);
    bool is_interpreter = string_after(program, "perl") || string_after(program, "python");
    return IS_NAMED(is_interpreter ? first_operand(&words) : program, runners);
}

/* Names the test after `word` if that is a path in the project. */
static bool name_after(const Program *program, const char *word, bool must_exist, Test *test) {
    char directory[PATH_MAX], file[PATH_MAX];
    struct stat status;

    if (!program_read_link(program, "cwd", directory))
        return false;
    AUTO_FREE char *path = path_join(directory, word);
    if (!project_owns(program->project, path, file) ||
        (must_exist && (stat(path, &status) < 0 || !S_ISREG(status.st_mode))))
        return false;
    test_set(test, TEST_FILE, "%s", file);
    return true;
}

/* In a build beside the source, the script is not in the working directory. */
static bool name_automake_test(const Program *program, const Words *words, Test *test) {
    for (size_t i = 1; i + 1 < words->count; i++)
        if (string_equal(words->items[i], "--test-name")) {
            if (!name_after(program, words->items[i + 1], false, test))
                test_set(test, TEST_FILE, "%s", words->items[i + 1]);
            return true;
        }
    return false;
}

/* A runner also starts programs of the system for its own ends, as meson starts ninja. Those are
 * not given a file of the project's. */
static bool name_started_test(const Program *program, const Words *words, Test *test) {
    const char *first = words->items[0];

    if (strchr(first, '/') && name_after(program, first, true, test))
        return true;
    for (size_t i = 1; i < words->count; i++)
        if (words->items[i][0] != '-' && name_after(program, words->items[i], true, test))
            return true;
    return false;
}

bool scripts_name_test(const Program *program, const CommandLine *command,
                       const CommandLine *starter, bool is_in_script, Test *test) {
    Words words = split(command);

    *test = (Test){0};
    if (words.count == 0 || is_runner(command))
        return false;
    if (starter && is_runner(starter))
        return name_started_test(program, &words, test);

    const char *script = IS_NAMED(words.items[0], interpreters) ? first_operand(&words) : NULL;
    if (IS_NAMED(script, automake_drivers))
        return name_automake_test(program, &words, test);
    return !is_in_script && IS_NAMED(script, test_names) && !IS_NAMED(script, helper_names) &&
           name_after(program, script, true, test);
}
