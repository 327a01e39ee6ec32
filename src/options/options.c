#include "src/options/options.h"

#include <stdlib.h>

#include "base/escape.h"
#include "src/options/settings.h"
#include "src/options/value.h"

void options_init(Options *options, Command command) {
    Error unused;
    *options = (Options){.command = command, .report_fd = -1};
    for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++)
        if (spec->default_value)
            (void)option_set(options, spec, spec->default_value, "default", &unused);
}

void options_free(Options *options) {
    for (const OptionSpec *spec = option_table; spec < option_table + option_count; spec++)
        option_release(options, spec);
    settings_free(&options->settings);
    strings_free(&options->operands);
    strings_free(&options->warnings);
}

bool options_show_usage(const Options *options) {
    return options->report || options->history || options->report_fd >= 0 || options->verbose;
}

const char *options_origin(const Options *options, const char *name) {
    const Setting *setting = settings_find(&options->settings, option_find(name));
    return setting ? setting->origin : NULL;
}

void options_describe(const Options *options, Text *out) {
    const Settings all = options->settings;
    AUTO_FREE size_t *last = must_have(calloc(option_count, sizeof *last));

    for (size_t i = 0; i < all.count; i++)
        last[all.items[i].spec - option_table] = i;
    for (size_t i = 0; i < all.count; i++) {
        const Setting *setting = &all.items[i];
        if (!option_adds_up(setting->spec) && last[setting->spec - option_table] != i)
            continue;
        AUTO_FREE char *shown = option_shown_value(setting->spec, setting->value);
        message_add(out, "%s = %s (from %s)", setting->spec->name, shown, setting->origin);
    }
}
