#include "src/runtimes/scripts.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/path.h"

#define WORDS_MAX 32

/* Each starts one process for each test. A script comes after its interpreter. */
static const char *const runners[] = {"prove", "ctest", "yath"};

/* So do these, but only for their command `test`. Others run the project's generators. */
static const char *const build_tools[] = {"meson", "meson.py"};

/* automake starts one of these for each test, and tells it the test's name. */
static const char *const automake_drivers[] = {"test-driver", "tap-driver.sh"};

/* bats starts this for each file. Its variables name the tests, but not the hooks of a whole file.
 */
static const char *const bats_drivers[] = {"bats-exec-file"};

/* Where no runner is known, a script of one of these interpreters is a test if its name says so. */
static const char *const interpreters[] = {"sh", "bash", "dash", "ash", "ksh", "zsh", "perl"};

/* Only tests have names like these, whatever the rest of the name is: t5801-remote-helpers.sh. */
static const char *const certain_names[] = {"t[0-9][0-9][0-9]*.sh", "*.t", "*.test", "*.bats"};

/* These are tests too. */
static const char *const likely_names[] = {"test[-_]*.sh", "*[-_]test.sh", "*.test.sh"};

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

static bool is_named_like_a_test(const char *path) {
    return IS_NAMED(path, certain_names) ||
           (IS_NAMED(path, likely_names) && !IS_NAMED(path, helper_names));
}

/* The options of a shell or of perl whose value is the next word: "-eo pipefail", "-I lib". */
static bool takes_a_value(const char *option) {
    return string_equal(option, "-I") ||
           (strspn(option, "-euxo") == strlen(option) && string_ends_with(option, "o"));
}

/* What an interpreter with this command line would run, or NULL. */
static const char *first_operand(const Words *words) {
    for (size_t i = 1; i < words->count; i++) {
        if (string_equal(words->items[i], "-c"))
            return NULL;
        if (words->items[i][0] != '-')
            return words->items[i];
        i += takes_a_value(words->items[i]);
    }
    return NULL;
}

/* Whether "test" follows directly on `tool`, which points into the words. */
static bool is_test_command(const Words *words, const char *tool) {
    for (size_t i = 1; i < words->count; i++)
        if (words->items[i] > tool)
            return string_equal(words->items[i], "test");
    return false;
}

static bool is_runner(const CommandLine *command) {
    Words words = split(command);

    if (words.count == 0)
        return false;
    const char *program = path_name(words.items[0]);
    bool is_interpreter = string_after(program, "perl") || string_after(program, "python");
    const char *tool = is_interpreter ? first_operand(&words) : program;
    return IS_NAMED(tool, runners) ||
           (IS_NAMED(tool, build_tools) && is_test_command(&words, tool));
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

/* Names the test after the first file of the project's among the words that `suits`. */
static bool name_after_first(const Program *program, const Words *words,
                             bool (*suits)(const char *word), Test *test) {
    for (size_t i = 0; i < words->count; i++) {
        const char *word = words->items[i];
        bool may_be_file = i == 0 ? strchr(word, '/') != NULL : word[0] != '-';
        if (may_be_file && (!suits || suits(word)) && name_after(program, word, true, test))
            return true;
    }
    return false;
}

/* A runner also starts programs of the system for its own ends, as meson starts ninja. Those are
 * not given a file of the project's. It may start each test through a wrapper of the project's, as
 * in `prove --exec ./run-one t/a.t`, so a file that is named like a test comes first. */
static bool name_started_test(const Program *program, const Words *words, Test *test) {
    return name_after_first(program, words, is_named_like_a_test, test) ||
           name_after_first(program, words, NULL, test);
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
    if (IS_NAMED(script, bats_drivers))
        return name_after_first(program, &words, is_named_like_a_test, test);
    return !is_in_script && is_named_like_a_test(script) && name_after(program, script, true, test);
}
