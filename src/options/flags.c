#include "src/options/flags.h"

#include <string.h>

#include "src/options/settings.h"

Command flags_command(char **argv) {
    for (Command command = COMMAND_DOCTOR; argv[0] && argv[1] && command < COMMAND_COUNT; command++)
        if (string_equal(argv[1], command_table[command].name))
            return command;
    return COMMAND_RUN;
}

static bool is_bit(const char *argument) {
    return argument && (string_equal(argument, "0") || string_equal(argument, "1"));
}

/* Returns how many arguments the flag took. */
static int read_flag(char **arguments, Command command, Settings *flags, Error *error) {
    const char *argument = string_equal(arguments[0], "-h") ? "--help" : arguments[0];
    const char *equals = strchrnul(argument, '='), *next = arguments[1];
    AUTO_FREE char *flag = must_have(strndup(argument, (size_t)(equals - argument)));
    const char *name = flag + strspn(flag, "-");
    const OptionSpec *spec = name == flag + 2 ? option_find(name) : NULL;

    if (!spec || !option_applies(spec, command) || spec->traits & OPTION_NO_FLAG)
        return FAIL(error, EINVAL, "unknown option '%s'; the nearest is --%s, and --help lists all",
                    flag, option_nearest(name, command, OPTION_NO_FLAG)->name);
    if (*equals) {
        settings_add(flags, spec, equals + 1, flag);
        return 1;
    }
    if (spec->kind == VALUE_SWITCH && !(command == COMMAND_RUN && is_bit(next))) {
        settings_add(flags, spec, "1", flag);
        return 1;
    }
    if (!next || string_equal(next, "--")) {
        AUTO_TEXT Text placeholder = {0};
        option_add_placeholder(spec, &placeholder);
        return FAIL(error, EINVAL, "%s needs a value; write %s %s", flag, flag,
                    text_string(&placeholder));
    }
    settings_add(flags, spec, next, flag);
    return 2;
}

static int refuse_stray(const char *argument, bool is_first, Error *error) {
    if (is_first)
        return FAIL(error, EINVAL,
                    "unknown command '%s'; run a suite with `nsrun --suite LABEL -- COMMAND`, or "
                    "see --help",
                    argument);
    /* It may be the rest of an --env value. */
    return FAIL(error, EINVAL, "unexpected argument '%.*s'; put -- before the command",
                (int)strcspn(argument, "="), argument);
}

int flags_read(char **argv, Options *options, Settings *flags, Error *error) {
    bool is_run = options->command == COMMAND_RUN;
    char **at = argv + (argv[0] != NULL) + !is_run;

    while (*at && !string_equal(*at, "--")) {
        int taken = 1;
        if ((*at)[0] == '-' && (*at)[1])
            taken = read_flag(at, options->command, flags, error);
        else if (is_run)
            taken = refuse_stray(*at, at == argv + 1, error);
        else
            strings_add(&options->operands, *at);
        if (taken < 0)
            return taken;
        at += taken;
    }
    at += *at != NULL;
    options->payload = at;
    for (; !is_run && *at; at++)
        strings_add(&options->operands, *at);
    return 0;
}
