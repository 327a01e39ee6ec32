#include "src/adopt/command.h"

#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/random.h"
#include "src/options/debt.h"

#define DIGITS "0123456789"
#define TEXT_MAX 200

/* These part the names in one argument, as in -k 'a or b' and -run '^(A|B)$'. */
#define WORD_SEPARATORS " ,|()^$"

/* The NUL after each word keeps "a b" apart from "ab". */
static CommandHash hash_word(CommandHash hash, const char *word, size_t length) {
    return hash_bytes(hash_bytes(hash, word, length), "", 1);
}

CommandHash hash_pair(CommandHash a, CommandHash b) {
    return hash_word(hash_word(HASH_START, hash_name(a).text, sizeof(HashName) - 1),
                     hash_name(b).text, sizeof(HashName) - 1);
}

HashName hash_name(CommandHash hash) {
    HashName name = {""};

    for (size_t i = sizeof name.text - 1; i-- > 0; hash >>= 4)
        name.text[i] = HEX_DIGITS[hash & 0xf];
    return name;
}

/* `go test` builds each test in a new directory, such as /tmp/go-build123/b001. */
static const char *after_go_build_directory(const char *argument) {
    const char *at = strstr(argument, "/go-build");

    if (at) {
        at += strlen("/go-build");
        at = string_after(at + strspn(at, DIGITS), "/b");
    }
    return at ? at + strspn(at, DIGITS) : argument;
}

/* A checkout has another path on each machine. */
static const char *within_repository(const char *path, const json_t *report) {
    const char *repository = record_string(report, "repository");
    const char *rest = repository ? path_beneath(path, repository) : NULL;
    return rest ? rest : path;
}

/* Lists the arguments without what differs between machines and builds, and returns their hash.
 * `report`, which names the repository, may be NULL. */
static CommandHash read_arguments(const json_t *list, const json_t *report, Strings *arguments) {
    CommandHash hash = HASH_START;

    for (size_t i = 0; i < jansson.json_array_size(list); i++) {
        const char *word = jansson.json_string_value(jansson.json_array_get(list, i));
        word = after_go_build_directory(within_repository(word ? word : "", report));
        strings_add(arguments, word);
        arguments->items[i][length_without_cargo_hash(word)] = '\0';
        hash = hash_word(hash, arguments->items[i], strlen(arguments->items[i]));
    }
    return hash;
}

CommandHash hash_arguments(const json_t *report) {
    Strings arguments = {0};
    CommandHash hash = read_arguments(record_member(report, "command"), NULL, &arguments);

    strings_free(&arguments);
    return hash;
}

static char *describe(const json_t *report) {
    const char *directory = record_string(report, "directory");
    const char *repository = record_string(report, "repository");
    AUTO_TEXT Text text = {0};
    Strings arguments = {0};

    record_list(report, "command", &arguments);
    for (size_t i = 0; i < arguments.count; i++) {
        text_add(&text, i > 0 ? " " : "");
        escape_shell(&text, arguments.items[i]);
    }
    strings_free(&arguments);
    if (directory && repository && !string_equal(directory, repository))
        text_format(&text, " (in %s)", within_repository(directory, report));
    return string_format("%.*s%s", TEXT_MAX, text_string(&text),
                         text.length > TEXT_MAX ? "..." : "");
}

static bool speaks_of_shards(const char *option) {
    static const char *const words[] = {"shard", "group", "split", "partition", "chunk", "node"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(option, words[i]))
            return true;
    return false;
}

static bool is_number(const char *at, size_t length) {
    return strspn(at, DIGITS) >= length;
}

static void add_word(PastCommand *command, StringSet *seen, CommandWord word) {
    if (!string_set_add(seen, hash_name(word.hash).text))
        return;
    command->words = array_grow(command->words, command->word_count, sizeof(CommandWord));
    command->words[command->word_count++] = word;
    command->selection += word.hash;
}

/* `option` is the one that `value` follows, or "". */
static void add_value(PastCommand *command, StringSet *seen, const char *option,
                      const char *value) {
    if (speaks_of_shards(option)) {
        /* Of 2/8 only the 2 counts, so that the number of shards may grow. */
        const char *slash = strchr(value, '/');
        size_t length = slash && is_number(slash + 1, strlen(slash + 1)) ? (size_t)(slash - value)
                                                                         : strlen(value);
        CommandHash hash = hash_word(HASH_START, option, strlen(option));
        add_word(command, seen, (CommandWord){hash_word(hash, value, length), true});
        return;
    }
    /* What -k 'not a' names is the very thing that it does not run. */
    if (strstr(value, "not ")) {
        add_word(command, seen, (CommandWord){hash_word(HASH_START, value, strlen(value)), true});
        return;
    }
    for (size_t length; *(value += strspn(value, WORD_SEPARATORS)); value += length) {
        length = strcspn(value, WORD_SEPARATORS);
        bool is_numeric = is_number(value, length);
        if (!(is_numeric && *option) && !string_after(value, "or "))
            add_word(command, seen,
                     (CommandWord){hash_word(HASH_START, value, length),
                                   !is_numeric && !string_after(option, "--")});
    }
}

/* The arguments are cut at their `=`. */
static void classify(PastCommand *command, const Strings *arguments) {
    const char *option = "";
    StringSet seen = {0};

    command->family = HASH_START;
    for (size_t i = 0; i < arguments->count; i++) {
        char *argument = arguments->items[i];
        bool is_option = argument[0] == '-';
        char *equals = is_option ? strchr(argument, '=') : NULL;
        if (equals)
            *equals = '\0';
        /* What follows -c is a script, and no list of tests. */
        if (i == 0 || is_option || string_equal(option, "-c"))
            command->family = hash_word(command->family, argument, strlen(argument));
        else
            add_value(command, &seen, option, argument);
        if (equals)
            add_value(command, &seen, argument, equals + 1);
        option = is_option && !equals && !string_equal(argument, "--") ? argument : "";
    }
    command->selection =
        hash_pair(hash_pair(command->family, command->directory), command->selection);
    string_set_free(&seen);
}

const PastCommand *past_command_obtain(Map *commands, const json_t *report) {
    const char *directory = record_string(report, "directory");
    Strings arguments = {0};

    CommandHash hash = read_arguments(record_member(report, "command"), report, &arguments);
    directory = directory ? within_repository(directory, report) : NULL;
    CommandHash exact = directory ? hash_word(~hash, directory, strlen(directory)) : hash;

    PastCommand *command = map_obtain(commands, hash_name(exact).text, sizeof *command);
    if (!command->text) {
        command->text = describe(report);
        command->program = debt_program_name(arguments.count > 0 ? arguments.items[0] : "");
        command->exact = exact;
        command->directory = directory ? hash_word(HASH_START, directory, strlen(directory)) : 0;
        classify(command, &arguments);
    }
    strings_free(&arguments);
    return command;
}

static void release_command(void *item) {
    PastCommand *command = item;

    free(command->text);
    free(command->program);
    free(command->words);
}

void past_commands_free(Map *commands) {
    map_free(commands, release_command);
}
