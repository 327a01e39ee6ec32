#include "src/options/table.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "src/options/checks.h"
#include "src/options/spelling.h"

const char *const containment_names[] = {"auto", "scope", "cgroup", "subreaper", NULL};
const char *const scratch_names[] = {"auto", "tmpfs", "dir", NULL};
const char *const gate_names[] = {"enforce", "report", "off", NULL};
const char *const display_names[] = {"none", "auto", "xvfb", NULL};
const char *const private_names[] = {"tmp", "shm", "ipc", "pid", "net", "home", NULL};

#define FIELD(value_kind, field) .kind = VALUE_##value_kind, .offset = offsetof(Options, field)
#define FOR(command) (1U << COMMAND_##command)
#define FLAG_ONLY (OPTION_NO_VARIABLE | OPTION_NO_KEY)
#define KEY_ONLY (OPTION_NO_VARIABLE | OPTION_NO_FLAG)
#define OUTPUT_PATH (OPTION_WITHHELD | OPTION_PATH)
#define ON_RUNS (FOR(RUN) | FOR(PS) | FOR(STOP) | FOR(GC))
#define ON_FINDINGS (FOR(REVIEW) | FOR(ALLOW) | FOR(DECLINE))

const OptionSpec option_table[] = {
    {"suite", "LABEL", "the suite's name, by default the command's", FIELD(TEXT, suite),
     .traits = FLAG_ONLY | OPTION_COMMON, .commands = FOR(RUN) | FOR(PS) | FOR(STOP) | ON_FINDINGS,
     .check = check_label, .heading = "The run"},
    {"base", "DIR", "where the scratch goes (default: $TMPDIR, else /tmp)", FIELD(TEXT, base),
     .traits = OPTION_LEGACY | OPTION_PATH | OPTION_RARE, .commands = ON_RUNS | FOR(DOCTOR)},
    {"containment", NULL, "what holds the processes", FIELD(CHOICE, containment), "auto",
     OPTION_RARE, .commands = FOR(RUN) | FOR(DOCTOR), .choices = containment_names},
    {"scratch", NULL, "what TMPDIR is", FIELD(CHOICE, scratch), "auto",
     .commands = FOR(RUN) | FOR(DOCTOR), .choices = scratch_names, .traits = OPTION_COMMON},
    {"settle-ms", "N", "how long leftovers may take to exit", FIELD(MILLISECONDS, settle), "250",
     OPTION_RARE},
    {"drain-ms", "N", "the time from TERM to KILL", FIELD(MILLISECONDS, drain), "5000",
     OPTION_LEGACY | OPTION_RARE, FOR(RUN) | FOR(GC)},
    {"arm-timeout-ms", "N", "how long setting up may take", FIELD(MILLISECONDS, arm_timeout),
     "15000", OPTION_LEGACY | OPTION_RARE},
    {"gate-timeout-ms", "N", "how long the command may be held", FIELD(MILLISECONDS, gate_timeout),
     "300000", OPTION_LEGACY | OPTION_RARE},
    {"inherit-stdin", "yes|no", "no gives the command /dev/null", FIELD(BIT, inherit_stdin), "yes",
     OPTION_LEGACY | OPTION_RARE},
    {"user", "NAME[:GROUP]", "for root: run the command as this user", FIELD(TEXT, user),
     .traits = OPTION_WITHHELD, .commands = FOR(RUN) | FOR(DOCTOR), .check = check_user},
    {"tmp-mode", "MODE", "the permissions of TMPDIR, in octal", FIELD(MODE, tmp_mode),
     .traits = OPTION_RARE},
    {"allow-nested", NULL, "run even inside another run", FIELD(SWITCH, allow_nested)},
    {"authority-refuse", NULL, "make the authority decline", FIELD(SWITCH, authority_refuse),
     .traits = OPTION_LEGACY | OPTION_NO_FLAG | OPTION_NO_KEY},

    {"leak-gate", NULL, "what a leaked file does", FIELD(CHOICE, leak_gate), "enforce",
     OPTION_LEGACY | OPTION_COMMON, .choices = gate_names, .heading = "Leaks"},
    {"process-gate", NULL, "what a leaked process does", FIELD(CHOICE, process_gate), "report",
     .choices = gate_names, .traits = OPTION_COMMON},
    {"blame", NULL, "name the test and the line of each leak", FIELD(SWITCH, blame),
     .traits = OPTION_COMMON},
    {"outside-gate", NULL, "what a leak outside TMPDIR does", FIELD(CHOICE, outside_gate), "report",
     .choices = gate_names},
    {"allow", "GLOB", "names or paths that are no leak", FIELD(TEXTS, allow),
     .check = check_path_pattern, .traits = OPTION_COMMON},
    {"allow-process", "GLOB", "processes that are no leak", FIELD(TEXTS, allow_processes)},
    {"debt", "N GLOB", "how many new paths a run may leave", FIELD(TEXTS, debts[DEBT_NEW_PATH]),
     .traits = KEY_ONLY, .check = check_path_debt},
    {"debt-changed", "N GLOB", "how many old paths it may change",
     FIELD(TEXTS, debts[DEBT_CHANGED_PATH]), .traits = KEY_ONLY, .check = check_path_debt},
    {"debt-process", "N GLOB", "how many processes it may leave", FIELD(TEXTS, debts[DEBT_PROCESS]),
     .traits = KEY_ONLY, .check = check_process_debt},
    {DEBT_COMMAND_KEY, "HASH", "a command under which debt was recorded",
     FIELD(TEXTS, debt_commands), .traits = KEY_ONLY, .check = check_debt_command},
    {"registered-prefixes", "A,B", "prefixes of names that are no leak",
     FIELD(TEXT, registered_prefixes), .traits = OPTION_LEGACY | OPTION_MAY_BE_EMPTY | OPTION_RARE},
    {"no-presets", NULL, "drop the built-in patterns and variables", FIELD(SWITCH, no_presets)},

    {"timeout", "DUR", "say which tests hang, end them, exit 124", FIELD(DURATION, timeout),
     .heading = "Limits", .traits = OPTION_COMMON},
    {"timeout-signal", "SIG", "the first signal at a timeout", FIELD(SIGNAL, timeout_signal),
     "TERM"},
    {"on-timeout", "COMMAND", "run this at a timeout, before any signal", FIELD(TEXT, on_timeout),
     .traits = OPTION_WITHHELD},
    {"on-timeout-ms", "N", "time for --on-timeout", FIELD(MILLISECONDS, on_timeout_limit), "10000",
     OPTION_RARE},
    {"memory", "SIZE", "memory, the tmpfs included", FIELD(SIZE, memory), .traits = OPTION_COMMON},
    {"pids", "N", "processes and threads", FIELD(COUNT, pids)},
    {"cpus", "N", "CPU time, in cores; may be fractional", FIELD(THOUSANDTHS, millicpus)},
    {"tmp-size", "SIZE", "the size of the tmpfs", FIELD(SIZE, tmp_size)},
    {"tmp-inodes", "N", "files in the tmpfs", FIELD(COUNT, tmp_inodes), .traits = OPTION_RARE},
    {"rlimit", "NAME=VALUE", "a resource limit, such as nofile=1024", FIELD(TEXTS, rlimits),
     .traits = OPTION_RARE, .check = check_rlimit},
    {"slice", "NAME", "the slice of the scope", FIELD(TEXT, slice), .traits = OPTION_RARE,
     .check = check_slice},
    {"property", "K=V", "a resource setting of the scope", FIELD(TEXTS, properties),
     .traits = OPTION_RARE, .check = check_property},

    {"report", "FILE", "write a JSON report; - is stdout", FIELD(TEXT, report),
     .traits = OUTPUT_PATH | OPTION_COMMON | OPTION_STREAM, .heading = "Reports"},
    {"report-fd", "N", "write the JSON report to a descriptor", FIELD(DESCRIPTOR, report_fd),
     .traits = OPTION_WITHHELD | OPTION_RARE},
    {"history", "FILE", "the file that collects each run's report", FIELD(TEXT, history),
     .traits = OUTPUT_PATH | OPTION_COMMON | OPTION_STREAM, .commands = FOR(RUN) | ON_FINDINGS},
    {"junit", "FILE", "write the verdict and the leaks as JUnit XML", FIELD(TEXT, junit),
     .traits = OUTPUT_PATH | OPTION_STREAM},
    {"keep", "DIR", "copy the scratch there after a failure or leak", FIELD(TEXT, keep),
     .traits = OUTPUT_PATH | OPTION_COMMON},
    {"trace", "FILE", "append each step of arming and teardown", FIELD(TEXT, trace),
     .traits = OPTION_LEGACY | OUTPUT_PATH | OPTION_STREAM | OPTION_RARE},
    {"verbose", NULL, "say what was chosen and what was used", FIELD(SWITCH, verbose),
     .traits = OPTION_COMMON, .commands = FOR(RUN) | FOR(DOCTOR) | FOR(REVIEW)},

    {"private", "LIST", "any of tmp,shm,ipc,pid,net,home", FIELD(CHOICE_SET, private_areas),
     .choices = private_names, .heading = "Isolation"},
    {"isolate", NULL, "the same as --private tmp,shm,ipc,pid", FIELD(SWITCH, isolate),
     .traits = OPTION_COMMON},
    {"bind", "PATH", "keep a path visible in a private area", FIELD(TEXTS, bind),
     .traits = OPTION_PATH},
    {"confine", NULL, "write only to the working directory and scratch", FIELD(SWITCH, confine)},
    {"write", "PATH", "confine, and allow writing there", FIELD(TEXTS, write),
     .traits = OPTION_PATH},
    {"read", "PATH", "confine, and allow reading there", FIELD(TEXTS, read), .traits = OPTION_PATH},
    {"socket-root", "DIR", "confine, and allow Unix sockets there", FIELD(TEXTS, socket_roots),
     .traits = OPTION_PATH | OPTION_RARE},
    {"never-write", "PATH", "make a path read-only", FIELD(TEXTS, never_write),
     .traits = OPTION_PATH | OPTION_RARE},
    {"clear-env", NULL, "hand on only the basic variables", FIELD(SWITCH, clear_env)},
    {"keep-env", "NAME", "hand this one on as well", FIELD(TEXTS, keep_env),
     .traits = OPTION_SECRET, .check = check_variable_name},
    {"env", "K=V", "set a variable", FIELD(TEXTS, env), .traits = OPTION_SECRET,
     .check = check_assignment},
    {"runtime-dir", NULL, "a private XDG_RUNTIME_DIR", FIELD(SWITCH, runtime_dir),
     .traits = OPTION_RARE},
    {"display", NULL, "a private Xvfb; auto: if there is no display", FIELD(CHOICE, display),
     .choices = display_names},
    {"until", "TEXT", "pass and tear down once TEXT is printed", FIELD(TEXT, until),
     .traits = OPTION_WITHHELD | OPTION_RARE},
    {"pin-sha256", "HEX", "run the command only if it has this hash", FIELD(TEXT, pin_sha256),
     .traits = OPTION_WITHHELD | OPTION_RARE, .check = check_sha256},

    {"json", NULL, "print JSON", FIELD(SWITCH, json), .traits = FLAG_ONLY,
     .commands = FOR(DOCTOR) | FOR(PS) | FOR(GC) | FOR(REVIEW), .heading = "General"},
    {"markdown", NULL, "print Markdown, as for a job summary", FIELD(SWITCH, markdown),
     .traits = FLAG_ONLY, .commands = FOR(REVIEW)},
    {"dry-run", NULL, "only say what would be done", FIELD(SWITCH, dry_run), .traits = FLAG_ONLY,
     .commands = FOR(GC) | FOR(ALLOW)},
    {"strict", NULL, "fail on what could not be measured", FIELD(SWITCH, strict),
     .traits = FLAG_ONLY, .commands = FOR(DOCTOR)},
    {"check", NULL, "exit 1 if a finding is open", FIELD(SWITCH, check), .traits = FLAG_ONLY,
     .commands = FOR(REVIEW)},
    {"all", NULL, "record every open finding as known debt", FIELD(SWITCH, all),
     .traits = FLAG_ONLY, .commands = FOR(ALLOW)},
    {"prune", NULL, "lower known debt to what is still left", FIELD(SWITCH, prune),
     .traits = FLAG_ONLY, .commands = FOR(ALLOW)},
    {"process", NULL, "GLOB is for a process, not a file", FIELD(SWITCH, process),
     .traits = FLAG_ONLY, .commands = FOR(ALLOW) | FOR(DECLINE)},
    {"reason", "TEXT", "why, for whoever reads it later", FIELD(TEXT, reason), .traits = FLAG_ONLY,
     .commands = FOR(ALLOW) | FOR(DECLINE)},
    {"config", "FILE", "use this config file, not .nsrun.conf", FIELD(TEXT, config),
     .traits = OPTION_NO_KEY | OPTION_PATH, .commands = ON_RUNS | ON_FINDINGS},
    {"defaults", "FILE", "a config file that .nsrun.conf overrides", FIELD(TEXT, defaults),
     .traits = OPTION_NO_KEY | OPTION_PATH, .commands = ON_RUNS | ON_FINDINGS},
    {"no-config", NULL, "do not read .nsrun.conf", FIELD(SWITCH, no_config),
     .traits = OPTION_NO_KEY, .commands = ON_RUNS | FOR(DOCTOR) | FOR(REVIEW) | FOR(DECLINE)},
    {"help", NULL, "show this help", FIELD(SWITCH, help), .traits = FLAG_ONLY, .commands = ~0U},
    {"version", NULL, "show the version", FIELD(SWITCH, version), .traits = FLAG_ONLY},
};

const size_t option_count = COUNT_OF(option_table);

const CommandSpec command_table[COMMAND_COUNT] = {
    [COMMAND_RUN] = {NULL, "[OPTION...] [--] COMMAND [ARG...]",
                     "Run a test suite so that no process or temporary file outlives it"},
    [COMMAND_DOCTOR] = {"doctor", "[OPTION...]", "See what works on this host", .flags_only = true},
    [COMMAND_PS] = {"ps", "[OPTION...]", "List your runs, live and dead"},
    [COMMAND_STOP] = {"stop", "[OPTION...] ID... | --suite LABEL", "End live runs as TERM would",
                      .most_operands = SIZE_MAX},
    [COMMAND_GC] = {"gc", "[OPTION...]", "Finish the teardown of dead runs"},
    [COMMAND_REVIEW] = {"review", "[OPTION...] [HISTORY...]", "Show what leaks again and again",
                        .most_operands = SIZE_MAX},
    [COMMAND_ALLOW] = {"allow",
                       "[OPTION...] --suite LABEL GLOB | --all [HISTORY...] | --prune [HISTORY...]",
                       "Allow a leak in the config file", 1, 1, .needs_suite = true},
    [COMMAND_DECLINE] = {"decline", "--suite LABEL [OPTION...] GLOB",
                         "Record that a leak is a bug to fix", 1, 1, .needs_suite = true},
    [COMMAND_COMPLETIONS] = {"completions", "bash|zsh|fish", "Print a shell's completion script", 1,
                             1, .flags_only = true},
    [COMMAND_HELP] = {"help", "[COMMAND]", "List every option of a run, or of a command",
                      .most_operands = 1, .flags_only = true},
};

bool option_applies(const OptionSpec *spec, Command command) {
    return (spec->commands ? spec->commands : FOR(RUN)) & 1U << command;
}

bool option_adds_up(const OptionSpec *spec) {
    return spec->kind == VALUE_TEXTS || spec->kind == VALUE_CHOICE_SET;
}

const OptionSpec *option_find(const char *name) {
    for (size_t i = 0; i < option_count; i++)
        if (string_equal(option_table[i].name, name))
            return &option_table[i];
    return NULL;
}

Command command_find(const char *name) {
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++)
        if (string_equal(name, command_table[command].name))
            return command;
    return COMMAND_RUN;
}

const char *command_name_like(const char *word) {
    if (string_equal(word, "version"))
        return "--version";
    for (Command command = COMMAND_DOCTOR; command < COMMAND_COUNT; command++)
        if (spelling_is_close(word, command_table[command].name))
            return command_table[command].name;
    return NULL;
}

const OptionSpec *option_nearest(const char *name, Command command, unsigned unwanted_traits) {
    const OptionSpec *nearest = NULL;
    size_t least = SIZE_MAX;

    for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++) {
        if (!option_applies(spec, command) || spec->traits & unwanted_traits)
            continue;
        size_t distance = string_after(spec->name, name) ? 1 : spelling_distance(name, spec->name);
        if (distance < least) {
            least = distance;
            nearest = spec;
        }
    }
    return nearest;
}

bool option_variables_may_be_set(void) {
    for (char **entry = environ; entry && *entry; entry++)
        if (string_after(*entry, VARIABLE_PREFIX) || string_after(*entry, LEGACY_VARIABLE_PREFIX))
            return true;
    return false;
}

char *option_variable(const OptionSpec *spec, bool legacy) {
    char *variable =
        string_format("%s%s", legacy ? LEGACY_VARIABLE_PREFIX : VARIABLE_PREFIX, spec->name);
    for (char *at = variable; *at; at++)
        *at = (char)(*at == '-' ? '_' : toupper((unsigned char)*at));
    return variable;
}

void option_add_placeholder(const OptionSpec *spec, Text *out) {
    if (spec->placeholder)
        text_add(out, spec->placeholder);
    for (size_t i = 0; spec->kind == VALUE_CHOICE && spec->choices[i]; i++)
        text_format(out, "%s%s", i ? "|" : "", spec->choices[i]);
}
