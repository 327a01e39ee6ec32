#include "src/run/allowed.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/map.h"
#include "src/toolchains/presets.h"

/* A preset for those who move from lisa-scratch-run.sh. Naming prefixes replaces it. */
#define PRESET_PREFIX "lisa-"

/* A private HOME starts empty, so programs have to make these before they can use them. */
static const char *const xdg_directories[] = {"~/.cache/", "~/.config/", "~/.local/share/",
                                              "~/.local/state/"};

static void add_prefixes(const char *list, Strings *patterns) {
    AUTO_FREE char *copy = string_copy(list);
    for (char *rest = copy, *prefix; (prefix = strsep(&rest, ","));) {
        AUTO_TEXT Text glob = {0};
        prefix += strspn(prefix, " ");
        if (!*prefix)
            continue;
        escape_glob(&glob, prefix);
        text_add(&glob, "*");
        strings_add(patterns, glob.data);
    }
}

static void drop_repeats(Strings *strings) {
    StringSet seen = {0};
    size_t kept = 0;

    for (size_t i = 0; i < strings->count; i++)
        if (string_set_add(&seen, strings->items[i]))
            strings->items[kept++] = strings->items[i];
        else
            free(strings->items[i]);
    strings->count = kept;
    string_set_free(&seen);
}

static void add_presets(const Plan *plan, Strings *patterns) {
    const Options *options = plan->options;

    if (!options->registered_prefixes)
        add_prefixes(PRESET_PREFIX, patterns);
    presets_list_temporary(&plan->toolchains, plan->account ? plan->account->uid : getuid(),
                           patterns);
    if (options->private_areas || options->blame)
        presets_list_stores(options, plan->directory, patterns);
}

void allowed_list_files(const Plan *plan, Strings *patterns) {
    const Options *options = plan->options;

    for (size_t i = 0; i < options->allow.count; i++)
        strings_add(patterns, options->allow.items[i]);
    if (options->registered_prefixes)
        add_prefixes(options->registered_prefixes, patterns);
    if (!options->no_presets)
        add_presets(plan, patterns);
    for (size_t i = 0; options->private_areas & PRIVATE_HOME && i < COUNT_OF(xdg_directories); i++)
        strings_add(patterns, xdg_directories[i]);
    drop_repeats(patterns);
}

void allowed_list_processes(const Plan *plan, Strings *patterns) {
    const Strings *named = &plan->options->allow_processes;

    for (size_t i = 0; i < named->count; i++)
        strings_add(patterns, named->items[i]);
    for (size_t i = 0; i < plan->daemons.count; i++)
        strings_add(patterns, plan->daemons.items[i]);
}
