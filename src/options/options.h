/* What the caller asked for: flags, environment and config file merged. Constant once made. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "src/options/debt.h"

#define SUITE_LABEL_MAX 64
#define SUITE_LABEL_RULE "1 to 64 of A-Za-z0-9._-:/@+"

typedef enum {
    COMMAND_RUN,
    COMMAND_DOCTOR,
    COMMAND_PS,
    COMMAND_STOP,
    COMMAND_GC,
    COMMAND_REVIEW,
    COMMAND_ALLOW,
    COMMAND_DECLINE,
    COMMAND_COMPLETIONS,
    COMMAND_HELP,
    COMMAND_COUNT
} Command;

typedef enum {
    CONTAINMENT_AUTO,
    CONTAINMENT_SCOPE,
    CONTAINMENT_CGROUP,
    CONTAINMENT_SUBREAPER
} Containment;

typedef enum {
    SCRATCH_AUTO,
    SCRATCH_TMPFS,
    SCRATCH_DIR
} Scratch;

typedef enum {
    GATE_ENFORCE,
    GATE_REPORT,
    GATE_OFF
} Gate;

typedef enum {
    DISPLAY_NONE,
    DISPLAY_AUTO,
    DISPLAY_XVFB
} Display;

enum {
    PRIVATE_TMP = 1 << 0,
    PRIVATE_SHM = 1 << 1,
    PRIVATE_IPC = 1 << 2,
    PRIVATE_PID = 1 << 3,
    PRIVATE_NET = 1 << 4,
    PRIVATE_HOME = 1 << 5,
};

/* In the order of their enums, and ended by NULL. */
extern const char *const containment_names[],
    *const scratch_names[], *const gate_names[], *const display_names[], *const private_names[];

/* One value that was given, and where. */
typedef struct {
    const struct OptionSpec *spec;
    char *value;
    char *origin; /* "--timeout", "NSRUN_TIMEOUT" or "FILE:LINE" */
} Setting;

typedef struct {
    Setting *items;
    size_t count;
} Settings;

/* A limit or duration of 0 was not asked for; so was a string that is NULL. */
typedef struct {
    Command command;
    char *suite;
    char **payload;   /* within argv, and ended by NULL */
    Strings operands; /* of the other commands */
    bool brief_help;  /* with `help`: it was asked for as -h */
    bool help, version, verbose, json, dry_run, strict;
    bool all, prune; /* allow: the operands are histories, and the suite may be NULL */
    bool process;    /* allow and decline: the pattern is for a process */
    bool markdown;   /* review: write a job summary */
    bool check;      /* review: fail on an open finding */
    char *reason;

    char *config; /* the file that was named or found; for `allow`, only one that was named */
    char *defaults;
    bool no_config;

    bool nested; /* inside another run */
    char *base;
    Containment containment;
    Scratch scratch;
    Gate leak_gate, process_gate;
    char *registered_prefixes;
    bool blame;
    Gate outside_gate; /* GATE_OFF without `blame` */
    Strings allow, allow_processes;
    Strings debts[DEBT_KEY_COUNT], debt_commands; /* values that debt.h can parse */
    bool no_presets;
    Usec settle, drain, arm_timeout, gate_timeout;
    bool inherit_stdin, allow_nested, authority_refuse;
    char *trace;

    Usec timeout;
    int timeout_signal;
    char *on_timeout;
    Usec on_timeout_limit;
    uint64_t memory, pids, millicpus, tmp_size, tmp_inodes;
    Strings rlimits, properties;
    char *slice;
    char *keep, *report, *junit, *history;
    int report_fd; /* -1 if not asked for */

    char *user; /* NAME or NAME:GROUP, each of which may be a number */
    unsigned tmp_mode;
    unsigned private_areas;
    bool isolate, confine, clear_env, runtime_dir;
    Strings bind, write, read, socket_roots, never_write, keep_env, env;
    Display display;
    char *until, *pin_sha256;

    Settings settings; /* from the weakest to the strongest */
    Strings warnings;  /* about input that was left unused */
} Options;

/* Sets every option to its default. */
void options_init(Options *options, Command command);
void options_free(Options *options);

/* Whether anyone will see what the run used. */
bool options_show_usage(const Options *options);

/* Where the option `name` got its value, as Setting has it, or NULL if it was not given. */
const char *options_origin(const Options *options, const char *name);

/* Adds a message for each setting in force, with its origin. */
void options_describe(const Options *options, Text *out);

/* The name of the command, such as "doctor", of which `word` looks like a misspelling, or NULL. */
const char *command_name_like(const char *word);

/* A label may hold slashes and be "..", so it is no file name. */
bool suite_label_is_valid(const char *label);
