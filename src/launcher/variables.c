/* All changes are gathered first and made in one pass, since each setenv or unsetenv would search
 * the whole environment. A later change wins over an earlier one. */
#include "src/launcher/variables.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/path.h"
#include "src/options/table.h"
#include "src/run/environment.h"
#include "src/runtimes/agents/agent.h"

typedef struct {
    char *name;
    char *entry; /* NAME=VALUE, or NULL to unset it */
} Change;

static char *name_in(const char *entry) {
    return must_have(strndup(entry, strcspn(entry, "=")));
}

/* A `value` of NULL unsets it. */
static void set(Map *changes, const char *name, const char *value) {
    Change *change = map_obtain(changes, name, sizeof *change);
    free(change->entry);
    change->entry = value ? string_format("%s=%s", name, value) : NULL;
}

static void set_path(Map *changes, const char *name, const char *dir, const char *within) {
    AUTO_FREE char *path = path_join(dir, within);
    set(changes, name, path);
}

/* A run inside this one would otherwise write over our outputs, and apply our --until and
 * --pin-sha256 to its own command. */
static void withhold_options(Map *changes) {
    if (!option_variables_may_be_set())
        return;
    for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++) {
        if (!(spec->traits & OPTION_WITHHELD))
            continue;
        AUTO_FREE char *name = option_variable(spec, false);
        AUTO_FREE char *legacy_name = option_variable(spec, true);
        set(changes, name, NULL);
        if (spec->traits & OPTION_LEGACY)
            set(changes, legacy_name, NULL);
    }
}

static void set_account(Map *changes, const Plan *plan) {
    set(changes, "HOME", plan->account->home);
    set(changes, "USER", plan->account->name);
    set(changes, "LOGNAME", plan->account->name);
    if (!environment_runtime_dir(plan->options, plan->account))
        set(changes, "XDG_RUNTIME_DIR", NULL);
}

static void set_private_home(Map *changes, const Plan *plan) {
    static const char *const directories[][2] = {
        {"XDG_CONFIG_HOME", ".config"},
        {"XDG_CACHE_HOME", ".cache"},
        {"XDG_DATA_HOME", ".local/share"},
        {"XDG_STATE_HOME", ".local/state"},
    };
    const Options *options = plan->options;
    const char *real_home = plan->account ? plan->account->home : getenv("HOME");

    set(changes, "HOME", plan->home);
    for (size_t i = 0; i < COUNT_OF(directories); i++)
        set_path(changes, directories[i][0], plan->home, directories[i][1]);
    /* X clients would look for their cookie in the empty home. */
    if (real_home && environment_get(options, "DISPLAY") && !environment_get(options, "XAUTHORITY"))
        set_path(changes, "XAUTHORITY", real_home, ".Xauthority");
}

static void set_display(Map *changes, const LaunchSpec *spec) {
    AUTO_FREE char *name = string_format(":%d", spec->display_number);

    set(changes, "DISPLAY", name);
    set_path(changes, "XAUTHORITY", spec->plan->root, ROOT_XAUTHORITY);
    set(changes, "WAYLAND_DISPLAY", NULL);
    set(changes, "WAYLAND_SOCKET", NULL);
    /* Qt and Electron choose their back end by it. */
    const char *session = environment_get(spec->plan->options, "XDG_SESSION_TYPE");
    if (session && string_equal(session, "wayland"))
        set(changes, "XDG_SESSION_TYPE", "x11");
}

/* Naming a private /tmp as TMPDIR moves TMP and TEMP along, unless they are named too. */
static void set_tmpdir(Map *changes, const Plan *plan) {
    AUTO_FREE char *path = plan_tmpdir(plan);

    set(changes, "TMPDIR", path);
    set(changes, "TMP", path);
    set(changes, "TEMP", path);
}

/* libuv 1.45 to 1.48, and so Node 20.3 to 20.11, would do its file operations through an io_uring,
 * where --blame cannot see them. */
static void set_for_blame(Map *changes, const Options *options) {
    if (!environment_get(options, "UV_USE_IO_URING"))
        set(changes, "UV_USE_IO_URING", "0");
}

static void set_entries(Map *changes, const Strings *entries) {
    for (size_t i = 0; i < entries->count; i++) {
        AUTO_FREE char *name = name_in(entries->items[i]);
        set(changes, name, entries->items[i] + strlen(name) + 1);
    }
}

static void set_own(Map *changes, const LaunchSpec *spec) {
    const Plan *plan = spec->plan;
    const char *const own[][2] = {
        {"NSRUN_SUITE", plan->options->suite},
        {"NSRUN_TOKEN", plan->token},
        {"NSRUN_ROOT", plan->root},
        {"NSRUN_CONTAINMENT_USED", containment_names[spec->containment]},
        {"NSRUN_SCRATCH_USED", scratch_names[spec->scratch]},
        {"LISA_SCRATCH_SUITE", plan->options->suite},
        {"LISA_SCRATCH_TOKEN", plan->token},
        {"LISA_SCRATCH_ROOT", plan->root},
    };

    for (size_t i = 0; i < COUNT_OF(own); i++)
        set(changes, own[i][0], own[i][1]);
    if (plan->runtime_dir)
        set_path(changes, "XDG_RUNTIME_DIR", plan->root, ROOT_RUNTIME);
}

static char **append(char **entries, size_t *count, char *entry) {
    entries = array_grow(entries, *count, sizeof *entries);
    entries[(*count)++] = entry;
    return entries;
}

static void replace_environment(const Options *options, const Map *changes) {
    StringSet kept = {0};
    char **entries = NULL;
    size_t count = 0;

    for (size_t i = 0; i < options->keep_env.count; i++)
        string_set_add(&kept, options->keep_env.items[i]);
    for (char **entry = environ; entry && *entry; entry++) {
        AUTO_FREE char *name = name_in(*entry);
        if (!map_find(changes, name) &&
            (!options->clear_env || environment_is_basic(name) || string_set_has(&kept, name)))
            entries = append(entries, &count, *entry);
    }
    for (size_t i = 0; i < changes->count; i++) {
        const Change *change = changes->items[i];
        if (change->entry)
            entries = append(entries, &count, change->entry);
    }
    environ = append(entries, &count, NULL);
    string_set_free(&kept);
}

static void set_agent_spares(Map *changes, const Strings *prefixes) {
    set(changes, AGENT_SPARE, agent_spare_value());
    for (size_t i = 0; i < prefixes->count; i++) {
        AUTO_FREE char *name = string_format("%s" AGENT_SPARE, prefixes->items[i]);
        set(changes, name, agent_spare_value());
    }
}

void variables_apply(const LaunchSpec *spec) {
    const Plan *plan = spec->plan;
    Map changes = {0};

    withhold_options(&changes);
    if (plan->account)
        set_account(&changes, plan);
    if (plan->home)
        set_private_home(&changes, plan);
    if (plan->options->blame)
        set_for_blame(&changes, plan->options);
    set_tmpdir(&changes, plan);
    set_entries(&changes, &plan->needs.entries);
    set_entries(&changes, &plan->options->env);
    set_own(&changes, spec);
    if (plan->options->blame)
        set_agent_spares(&changes, &plan->needs.passed_prefixes);
    if (plan->display)
        set_display(&changes, spec);
    replace_environment(plan->options, &changes);
    map_free(&changes, NULL);
}
