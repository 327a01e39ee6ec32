/* Flags beat variables, and those beat the config files. But flags and variables also say which
 * files to read, and with whose rights. So they are applied twice: first alone, to choose the
 * files, and then on top of what the files say. */
#include "src/options/load.h"

#include <stdlib.h>
#include <unistd.h>

#include "src/options/checks.h"
#include "src/options/config.h"
#include "src/options/flags.h"
#include "src/options/layers.h"
#include "src/options/settings.h"
#include "src/options/value.h"
#include "src/options/variables.h"

static bool reads_histories(const Options *options) {
    return options->all || options->prune;
}

static bool is_missing(const char *path) {
    return access(path, F_OK) < 0 && errno == ENOENT;
}

/* The repository's config file, allocated, or NULL. `given` has the variables and flags applied. */
static char *choose_config(const Options *given, const Settings *flags) {
    bool named_by_flag = settings_find(flags, option_find("config"));
    bool declined_by_flag = settings_find(flags, option_find("no-config"));
    char *found = NULL;

    if (given->no_config && (!named_by_flag || declined_by_flag))
        return NULL;
    /* A named file that is missing is no mistake for `allow`, which creates it. */
    if (given->config && given->command == COMMAND_ALLOW && is_missing(given->config))
        return NULL;
    if (given->config)
        return string_copy(given->config);
    if (!config_find(&found))
        release_memory(&found);
    return found;
}

static int check_arguments(const Options *options, Error *error) {
    const CommandSpec *command = &command_table[options->command];
    const char *fault = NULL;

    if (options->all && options->prune)
        fault = "give --all or --prune, not both";
    else if (options->json && options->markdown)
        fault = "give --json or --markdown, not both";
    else if (reads_histories(options))
        fault = options->process ? "--process goes with a single GLOB" : NULL;
    else if (command->needs_suite && !options->suite)
        fault = "--suite is missing";
    else if (options->command == COMMAND_RUN && !options->payload[0])
        return FAIL(error, EINVAL,
                    "the command is missing; try `nsrun make test`, or see nsrun -h");
    else if (options->operands.count < command->least_operands)
        fault = "an argument is missing";
    else if (options->operands.count > command->most_operands)
        fault = "too many arguments";
    if (!fault)
        return 0;
    return FAIL(error, EINVAL, "%s; usage: nsrun %s%s%s", fault, command->name ? command->name : "",
                command->name ? " " : "", command->synopsis);
}

/* The gate sees what is left in another TMPDIR only if that is a private /tmp. */
static int check_tmpdir(const Options *options, Error *error) {
    for (size_t i = 0; !(options->private_areas & PRIVATE_TMP) && i < options->env.count; i++)
        if (assigned_tmpdir(options->env.items[i]))
            return FAIL(error, EINVAL, "--env %s needs a private /tmp; add --private tmp",
                        options->env.items[i]);
    return 0;
}

/* Only --blame can tell one worker, or one run of a fixture, from another. */
static bool debt_needs_blame(const Options *options) {
    bool needs = false;
    Error unused;
    Debt debt;

    for (DebtKey key = 0; key < DEBT_KEY_COUNT; key++)
        for (size_t i = 0; i < options->debts[key].count; i++) {
            if (debt_parse(key, options->debts[key].items[i], &debt, &unused) == 0)
                needs |= debt.scope == DEBT_OF_WORKER || debt.scope == DEBT_OF_SHARED_CODE;
            debt_free(&debt);
        }
    return needs;
}

static void apply_implications(Options *options) {
    const Setting *base = settings_find(&options->settings, option_find("base"));
    const char *outer_token = getenv("NSRUN_TOKEN");

    options->nested = options->command == COMMAND_RUN && outer_token && *outer_token;
    /* A nested run keeps its root in the outer scratch, which the outer run is sure to remove. */
    if (options->nested && base && !string_equal(base->origin, "--base"))
        release_memory(&options->base);
    if (options->outside_gate == GATE_ENFORCE)
        options->blame = true;
    if (!options->blame)
        options->outside_gate = GATE_OFF;
    /* This comes after the outside gate is settled, since nobody asked to hear of leaks there. */
    if (!options_origin(options, "blame") && debt_needs_blame(options))
        options->blame = true;
    if (options->isolate)
        options->private_areas |= PRIVATE_TMP | PRIVATE_SHM | PRIVATE_IPC | PRIVATE_PID;
    if (options->write.count > 0 || options->read.count > 0 || options->socket_roots.count > 0)
        options->confine = true;
}

static int merge(const Settings *flags, Options *options, Error *error) {
    AUTO_FREE char *config = NULL;
    Settings outside = {0};
    Options given;
    bool flags_only = command_table[options->command].flags_only ||
                      settings_find(flags, option_find("help")) ||
                      settings_find(flags, option_find("version"));

    if (!flags_only)
        variables_read(&outside, &options->warnings);
    settings_extend(&outside, flags);

    options_init(&given, options->command);
    int r = settings_apply(&outside, &given, error);
    /* To add one line, `allow` needs no setting. It reads the file itself, under its lock. */
    bool edits = options->command == COMMAND_ALLOW;
    if (r == 0 && !flags_only && (!edits || reads_histories(&given))) {
        config = choose_config(&given, flags);
        r = layers_read(config, &given, &outside, options, error);
    }
    options_free(&given);

    settings_extend(&options->settings, &outside);
    settings_free(&outside);
    if (r == 0)
        r = settings_apply(&options->settings, options, error);
    if (!edits) {
        free(options->config);
        options->config = config ? string_copy(config) : NULL;
    }
    return r;
}

static void name_the_suite(const char *command, Settings *flags) {
    const OptionSpec *suite = option_find("suite");

    if (command && !settings_find(flags, suite)) {
        AUTO_FREE char *label = suite_label_for(command);
        settings_add(flags, suite, label, "the command");
    }
}

int options_load(Options *options, char **argv, Error *error) {
    Settings flags = {0};

    options_init(options, flags_command(argv));
    int r = flags_read(argv, options, &flags, error);
    if (r == 0 && options->command == COMMAND_RUN)
        name_the_suite(options->payload[0], &flags);
    if (r == 0)
        r = merge(&flags, options, error);
    settings_free(&flags);
    if (r < 0 || options->help || options->version)
        return r;
    apply_implications(options);
    r = check_arguments(options, error);
    return r < 0 ? r : check_tmpdir(options, error);
}
