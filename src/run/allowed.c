#include "src/run/allowed.h"

#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "base/map.h"
#include "src/toolchains/presets.h"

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

void allowed_list(const Options *options, uid_t uid, Strings *patterns) {
    bool private_home = options->private_areas & PRIVATE_HOME;

    for (size_t i = 0; i < options->allow.count; i++)
        strings_add(patterns, options->allow.items[i]);
    add_prefixes(options->registered_prefixes, patterns);
    if (!options->no_presets)
        presets_list(uid, patterns);
    if (!options->no_presets && (private_home || options->blame))
        presets_list_home(patterns);
    for (size_t i = 0; private_home && i < COUNT_OF(xdg_directories); i++)
        strings_add(patterns, xdg_directories[i]);
    drop_repeats(patterns);
}
