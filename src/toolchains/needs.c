#include "src/toolchains/needs.h"

#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/path.h"
#include "src/options/payload_variables.h"

#define SETTINGS_SIZE_MAX ((size_t)1 << 20)
#define PLAIN_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._+-"

/* A history counts too: `review --check` and `allow --prune` take a leak that is missing from it
 * for one that was fixed. */
static bool cache_could_hide_a_leak(const Options *options) {
    return options->leak_gate == GATE_ENFORCE || options->process_gate == GATE_ENFORCE ||
           options->outside_gate == GATE_ENFORCE || options->history;
}

/* The JVM, xargs and a shell all split a list of options. They agree on quotes, but not on
 * backslashes, so a single quote is itself written in double quotes. */
static char *quote(const char *path) {
    if (!path[strspn(path, PLAIN_CHARACTERS)])
        return string_copy(path);
    AUTO_FREE char *inside = word_fill((Word){path, strlen(path)}, "'", "'\"'\"'");
    return string_format("'%s'", inside);
}

/* The tool itself goes on without a file that it cannot read. */
static void read_settings(const Need *need, const NeedsInput *input, Strings *lines) {
    const char *named = environment_get(input->options, need->file_variable);
    AUTO_TEXT Text text = {0};

    if (!named && !input->config_home)
        return;
    AUTO_FREE char *path = named ? string_copy(named) : path_join(input->config_home, need->file);
    if (file_read_at(AT_FDCWD, path, SETTINGS_SIZE_MAX, &text) < 0)
        return;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));)
        strings_add(lines, line);
}

/* What the tool would see without this need, allocated; or NULL. */
static char *value_so_far(const Needs *needs, const Need *need, const NeedsInput *input) {
    const char *value = assignments_find(&needs->entries, need->variable);
    Strings lines = {0};

    if (!value)
        value = environment_get(input->options, need->variable);
    if (!value && need->file) {
        read_settings(need, input, &lines);
        value = assignments_find(&lines, need->variable);
    }
    char *copy = value && *value ? string_copy(value) : NULL;
    strings_free(&lines);
    return copy;
}

static char *make_entry(const Need *need, const char *ours, const char *theirs) {
    if (!theirs || need->join == JOIN_REPLACE)
        return string_format("%s=%s", need->variable, ours);
    if (need->join == JOIN_BEFORE)
        return string_format("%s=%s %s", need->variable, ours, theirs);
    return string_format("%s=%s %s", need->variable, theirs, ours);
}

static void meet(Needs *needs, const Recognised *by, const Need *need, const NeedsInput *input) {
    if (environment_assigned(input->options, need->variable) ||
        (need->skips_cache && !cache_could_hide_a_leak(input->options)))
        return;
    AUTO_FREE char *theirs = value_so_far(needs, need, input);
    if (need->only_against && !(theirs && strstr(theirs, need->only_against)))
        return;

    AUTO_FREE char *tmpdir = quote(input->tmpdir);
    AUTO_FREE char *ours = word_fill((Word){need->value, strlen(need->value)}, "{tmpdir}", tmpdir);
    AUTO_FREE char *entry = make_entry(need, ours, theirs);
    AUTO_FREE char *explanation =
        string_format("%s %s %s (for %s, recognised by %s)", need->variable,
                      need->join == JOIN_REPLACE ? "=" : "+=", ours, by->toolchain->name, by->sign);
    strings_add(&needs->entries, entry);
    strings_add(&needs->explanations, explanation);
}

Needs needs_gather(const Toolchains *recognised, const NeedsInput *input) {
    Needs needs = {0};

    for (size_t i = 0; i < recognised->count; i++) {
        const Recognised *by = &recognised->items[i];
        for (size_t k = 0; k < NEEDS_MAX && by->toolchain->needs[k].variable; k++)
            meet(&needs, by, &by->toolchain->needs[k], input);
        if (by->toolchain->passed_prefix)
            strings_add(&needs.passed_prefixes, by->toolchain->passed_prefix);
    }
    return needs;
}
