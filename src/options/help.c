#include "src/options/help.h"

#include "src/options/table.h"

#define FLAG_COLUMN 26

static void add_option(const OptionSpec *spec, Text *out) {
    AUTO_TEXT Text flag = {0};
    text_format(&flag, "--%s ", spec->name);
    option_add_placeholder(spec, &flag);

    if (flag.length >= FLAG_COLUMN)
        text_format(out, "  %s\n  %*s", flag.data, FLAG_COLUMN, "");
    else
        text_format(out, "  %-*s", FLAG_COLUMN, flag.data);
    text_add(out, spec->help);
    if (spec->default_value)
        text_format(out, " (default: %s)", spec->default_value);
    text_add(out, option_adds_up(spec) ? "; repeatable\n" : "\n");
}

static bool is_flag_of(const OptionSpec *spec, Command command) {
    return option_applies(spec, command) && !(spec->traits & OPTION_NO_FLAG);
}

static void add_run_options(Text *out) {
    const OptionSpec *const end = option_table + option_count;

    for (const OptionSpec *option = option_table; option < end; option++) {
        if (option->heading)
            text_format(out, "\n%s:\n", option->heading);
        if (is_flag_of(option, COMMAND_RUN) && !(option->traits & OPTION_RARE))
            add_option(option, out);
    }
    text_add(out, "\nSeldom needed:\n");
    for (const OptionSpec *option = option_table; option < end; option++)
        if (option->traits & OPTION_RARE)
            add_option(option, out);
}

static void add_commands(Text *out) {
    text_add(out, "\nOther commands, each with its own --help:\n");
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++)
        text_format(out, "  %-*s%s\n", FLAG_COLUMN, command_table[command].name,
                    command_table[command].help);
    text_add(out, "\nA run's options can also be set as NSRUN_TIMEOUT=20m in the environment, or "
                  "as\ntimeout = 20m in .nsrun.conf. See nsrun(1).\n");
}

static void add_brief_help(Text *out) {
    text_add(out,
             "\nExamples:\n"
             "  nsrun pytest -x                     fail if the suite leaves a file in TMPDIR\n"
             "  nsrun --blame npm test              and name the test and line of each leak\n"
             "  nsrun --timeout 10m --memory 2G make check\n"
             "  nsrun doctor                        see what works on this host\n"
             "\nCommon options:\n");
    for (const OptionSpec *option = option_table; option < option_table + option_count; option++)
        if (option->traits & OPTION_COMMON)
            add_option(option, out);
    text_add(out, "\nCommands:");
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++)
        text_format(out, " %s", command_table[command].name);
    text_add(out, "\nExit status: the command's own, or 65 for a leak and 124 for a timeout.\n"
                  "`nsrun --help` lists every option, and nsrun(1) explains them.\n");
}

void help_write(Command command, bool brief, Text *out) {
    const CommandSpec *spec = &command_table[command];
    bool is_run = command == COMMAND_RUN;

    text_format(out, "Usage: nsrun %s%s%s\n%s.\n%s", is_run ? "" : spec->name, is_run ? "" : " ",
                spec->synopsis, spec->help, is_run ? "" : "\n");
    if (is_run && brief) {
        add_brief_help(out);
    } else if (is_run) {
        add_run_options(out);
        add_commands(out);
    } else {
        for (size_t i = 0; i < option_count; i++)
            if (is_flag_of(&option_table[i], command))
                add_option(&option_table[i], out);
    }
}

int help_write_topic(const char *topic, Text *out, Error *error) {
    Command command = topic ? command_find(topic) : COMMAND_RUN;

    if (topic && command == COMMAND_RUN && !string_equal(topic, "run")) {
        const char *like = command_name_like(topic);
        if (like)
            return FAIL(error, EINVAL, "no command '%s'; the nearest is %s", topic, like);
        return FAIL(error, EINVAL, "no command '%s'; `nsrun help` lists them", topic);
    }
    help_write(command, false, out);
    return 0;
}
