/* The one table behind flags, variables, config keys, --help and shell completions. */
#pragma once

#include "src/options/options.h"

#define VARIABLE_PREFIX "NSRUN_"
#define LEGACY_VARIABLE_PREFIX "LISA_SCRATCH_"

typedef enum {
    VALUE_SWITCH,       /* bool; the flag needs no value */
    VALUE_BIT,          /* bool; the flag needs a value */
    VALUE_CHOICE,       /* an enum: the index in `choices` */
    VALUE_CHOICE_SET,   /* unsigned: a bit for each of `choices`; adds up */
    VALUE_TEXT,         /* char * */
    VALUE_TEXTS,        /* Strings; adds up */
    VALUE_MILLISECONDS, /* Usec */
    VALUE_DURATION,     /* Usec */
    VALUE_SIZE,         /* uint64_t */
    VALUE_COUNT,        /* uint64_t */
    VALUE_THOUSANDTHS,  /* uint64_t */
    VALUE_DESCRIPTOR,   /* int */
    VALUE_SIGNAL,       /* int */
    VALUE_MODE,         /* unsigned */
} ValueKind;

enum {
    OPTION_LEGACY = 1 << 0,       /* also read from LISA_SCRATCH_<NAME> */
    OPTION_WITHHELD = 1 << 1,     /* its variables are withheld from the payload */
    OPTION_PATH = 1 << 2,         /* in a config file, relative to that file */
    OPTION_SECRET = 1 << 3,       /* what follows "=" in its value is never shown */
    OPTION_MAY_BE_EMPTY = 1 << 4, /* an empty value means something */
    OPTION_NO_FLAG = 1 << 5,
    OPTION_NO_VARIABLE = 1 << 6,
    OPTION_NO_KEY = 1 << 7,
    OPTION_STREAM = 1 << 8, /* a value of "-" is a standard stream, not a path */
    OPTION_COMMON = 1 << 9, /* listed by -h */
    OPTION_RARE = 1 << 10,  /* listed at the end of --help, and not under its heading */
};

typedef struct OptionSpec {
    const char *name;
    const char *placeholder; /* NULL for a switch or a choice */
    const char *help;
    ValueKind kind;
    size_t offset;
    const char *default_value;
    unsigned traits;
    unsigned commands; /* a bit for each Command that takes it; 0: a run alone */
    const char *const *choices;
    int (*check)(const char *value, Error *error);
    const char *heading; /* in --help, from this option on */
} OptionSpec;

typedef struct {
    const char *name; /* NULL for a run */
    const char *synopsis;
    const char *help;
    size_t least_operands, most_operands;
    bool needs_suite;
    bool flags_only; /* neither the environment nor the config file applies */
} CommandSpec;

extern const OptionSpec option_table[];
extern const size_t option_count;
extern const CommandSpec command_table[COMMAND_COUNT];

bool option_applies(const OptionSpec *spec, Command command);
bool option_adds_up(const OptionSpec *spec);
const OptionSpec *option_find(const char *name);

/* The command of that name, or COMMAND_RUN. */
Command command_find(const char *name);

/* The option most like `name` among those that `command` takes and that lack `unwanted_traits`. */
const OptionSpec *option_nearest(const char *name, Command command, unsigned unwanted_traits);

/* False, as it mostly is, saves spelling out every name. */
bool option_variables_may_be_set(void);

/* NSRUN_DRAIN_MS, or with `legacy` LISA_SCRATCH_DRAIN_MS. Allocated. */
char *option_variable(const OptionSpec *spec, bool legacy);

/* Adds "DIR" or "auto|tmpfs|dir". */
void option_add_placeholder(const OptionSpec *spec, Text *out);
