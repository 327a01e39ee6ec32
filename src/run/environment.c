#include "src/run/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "src/options/table.h"

static bool is_handed_on(const Options *options, const char *name) {
    static const char *const basic[] = {"PATH", "HOME", "USER", "LOGNAME",
                                        "TERM", "TZ",   "LANG", "LANGUAGE"};

    if (!options->clear_env || string_after(name, "LC_") ||
        strings_contain(&options->keep_env, name))
        return true;
    for (size_t i = 0; i < COUNT_OF(basic); i++)
        if (string_equal(name, basic[i]))
            return true;
    return false;
}

const char *environment_get(const Options *options, const char *name) {
    const char *value = is_handed_on(options, name) ? getenv(name) : NULL;
    for (size_t i = 0; i < options->env.count; i++) {
        const char *rest = string_after(options->env.items[i], name);
        if (rest && *rest == '=')
            value = rest + 1;
    }
    return value && *value ? value : NULL;
}

static void add_x_socket(const char *display, Strings *paths) {
    const char *local = string_after(display, "unix:");
    const char *number = local ? local : string_after(display, ":");
    if (!number)
        return;
    AUTO_FREE char *path = string_format("/tmp/.X11-unix/X%.*s", (int)strcspn(number, "."), number);
    strings_add(paths, path);
}

static void add_jobserver(const char *flags, Strings *paths) {
    static const char flag[] = "--jobserver-auth=fifo:";
    for (const char *at = flags; (at = strstr(at, flag));) {
        at += strlen(flag);
        AUTO_FREE char *path = must_have(strndup(at, strcspn(at, " ")));
        strings_add(paths, path);
    }
}

void environment_named_paths(const Options *options, Strings *read, Strings *written) {
    AUTO_FREE char *command =
        path_find_command(options->payload[0], environment_get(options, "PATH"));
    const char *value;

    if (command)
        strings_add(read, command);
    if ((value = environment_get(options, "XAUTHORITY")))
        strings_add(read, value);
    if ((value = environment_get(options, "SSH_AUTH_SOCK")))
        strings_add(written, value);
    if ((value = environment_get(options, "DISPLAY")))
        add_x_socket(value, written);
    if ((value = environment_get(options, "MAKEFLAGS")))
        add_jobserver(value, written);
}

void environment_list_names(Strings *names) {
    for (char **entry = environ; entry && *entry; entry++) {
        AUTO_FREE char *name = must_have(strndup(*entry, strcspn(*entry, "=")));
        strings_add(names, name);
    }
}

static void withhold(const Options *options) {
    Strings names = {0};

    if (options->clear_env)
        environment_list_names(&names);
    for (size_t i = 0; i < names.count; i++)
        if (!is_handed_on(options, names.items[i]))
            unsetenv(names.items[i]);
    strings_free(&names);

    if (!option_variables_may_be_set())
        return;
    /* A run inside this one would write over our outputs, or take our command's terms for its own.
     */
    for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++) {
        if (!(spec->traits & OPTION_WITHHELD))
            continue;
        AUTO_FREE char *name = option_variable(spec, false);
        AUTO_FREE char *legacy_name = option_variable(spec, true);
        unsetenv(name);
        if (spec->traits & OPTION_LEGACY)
            unsetenv(legacy_name);
    }
}

void environment_set_path(const char *name, const char *root, const char *within) {
    AUTO_FREE char *path = path_join(root, within);
    setenv(name, path, 1);
}

void environment_apply(const Options *options, const Outcome *outcome, const char *root) {
    const char *const own[][2] = {
        {"NSRUN_SUITE", options->suite},
        {"NSRUN_TOKEN", outcome->token},
        {"NSRUN_ROOT", root},
        {"NSRUN_CONTAINMENT_USED", containment_names[outcome->containment]},
        {"NSRUN_SCRATCH_USED", scratch_names[outcome->scratch]},
        {"LISA_SCRATCH_SUITE", options->suite},
        {"LISA_SCRATCH_TOKEN", outcome->token},
        {"LISA_SCRATCH_ROOT", root},
    };

    withhold(options);
    for (size_t i = 0; i < options->env.count; i++)
        putenv(options->env.items[i]);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        setenv(own[i][0], own[i][1], 1);
    environment_set_path("TMPDIR", root, ROOT_TMP);
    environment_set_path("TMP", root, ROOT_TMP);
    environment_set_path("TEMP", root, ROOT_TMP);
}
