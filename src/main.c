/* Reads the options and picks the command. */
#include <sysexits.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/fd.h"
#include "src/adopt/adopt.h"
#include "src/commands/runs.h"
#include "src/doctor/doctor.h"
#include "src/doctor/probe.h"
#include "src/options/completions.h"
#include "src/options/help.h"
#include "src/options/load.h"
#include "src/supervisor/supervisor.h"

static const char *operand(const Options *options) {
    return options->operands.count > 0 ? options->operands.items[0] : NULL;
}

static int compose(const Options *options, Text *text, Error *error) {
    if (options->help)
        help_write(options->command, options->brief_help, text);
    else if (options->version)
        text_add(text, "nsrun " NSRUN_VERSION "\n");
    else if (options->command == COMMAND_HELP)
        return help_write_topic(operand(options), text, error);
    else
        return completions_write(operand(options), text, error);
    return 0;
}

/* The help, the version or a completion script. */
static int print_text(const Options *options) {
    AUTO_TEXT Text text = {0};
    Error error;

    if (compose(options, &text, &error) < 0) {
        say("%s", error.text);
        return EX_USAGE;
    }
    int r = fd_write_all(STDOUT_FILENO, text.data, text.length);
    if (r < 0) {
        errno_select(r);
        say("cannot write to stdout: %m");
    }
    return r < 0 ? EX_IOERR : EX_OK;
}

static int dispatch(const Options *options) {
    if (options->help || options->version)
        return print_text(options);
    switch (options->command) {
    case COMMAND_RUN:
        supervisor_run(options);
    case COMMAND_DOCTOR:
        return command_doctor(options);
    case COMMAND_PS:
        return command_ps(options);
    case COMMAND_STOP:
        return command_stop(options);
    case COMMAND_GC:
        return command_gc(options);
    case COMMAND_REVIEW:
        return command_review(options);
    case COMMAND_ALLOW:
        return command_allow(options);
    case COMMAND_DECLINE:
        return command_decline(options);
    case COMMAND_COMPLETIONS:
    case COMMAND_HELP:
        return print_text(options);
    default:
        return EX_USAGE;
    }
}

int main(int argc, char **argv) {
    Options options;
    Error error;
    int status = EX_USAGE;

    fd_plug_standard();
    if (argc > 1 && string_equal(argv[1], PROBE_ARGUMENT))
        probe_main(argv + 2);
    int r = options_load(&options, argv, &error);
    for (size_t i = 0; i < options.warnings.count; i++)
        say("%s", options.warnings.items[i]);
    if (r < 0)
        say("%s", error.text);
    else
        status = dispatch(&options);
    options_free(&options);
    return status;
}
