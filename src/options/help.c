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

static void add_commands(Text *out) {
    text_add(out, "\nOther commands, each with its own --help:\n");
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++)
        text_format(out, "  %-*s%s\n", FLAG_COLUMN, command_table[command].name,
                    command_table[command].help);
    text_add(out, "\nA run's options can also be set as NSRUN_DRAIN_MS=500 in the environment, or "
                  "as\ndrain-ms = 500 in .nsrun.conf. See nsrun(1).\n");
}

void help_write(Command command, Text *out) {
    const CommandSpec *spec = &command_table[command];
    bool is_run = command == COMMAND_RUN;

    text_format(out, "Usage: nsrun %s%s%s\n%s.\n%s", is_run ? "" : spec->name, is_run ? "" : " ",
                spec->synopsis, spec->help, is_run ? "" : "\n");
    for (const OptionSpec *option = option_table; option < option_table + option_count; option++) {
        if (is_run && option->heading)
            text_format(out, "\n%s:\n", option->heading);
        if (option_applies(option, command) && !(option->traits & OPTION_NO_FLAG))
            add_option(option, out);
    }
    if (is_run)
        add_commands(out);
}
