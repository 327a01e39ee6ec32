#include "src/options/settings.h"

#include <stdlib.h>

#include "src/options/value.h"

void settings_add(Settings *settings, const OptionSpec *spec, const char *value,
                  const char *origin) {
    settings->items = array_grow(settings->items, settings->count, sizeof *settings->items);
    settings->items[settings->count++] = (Setting){spec, string_copy(value), string_copy(origin)};
}

void settings_extend(Settings *settings, const Settings *more) {
    for (size_t i = 0; i < more->count; i++)
        settings_add(settings, more->items[i].spec, more->items[i].value, more->items[i].origin);
}

const Setting *settings_find(const Settings *settings, const OptionSpec *spec) {
    for (size_t i = settings->count; i-- > 0;)
        if (settings->items[i].spec == spec)
            return &settings->items[i];
    return NULL;
}

int settings_apply(const Settings *settings, Options *options, Error *error) {
    for (size_t i = 0; i < settings->count; i++) {
        const Setting *setting = &settings->items[i];
        if (option_applies(setting->spec, options->command) &&
            option_set(options, setting->spec, setting->value, setting->origin, error) < 0)
            return -EINVAL;
    }
    return 0;
}

void settings_free(Settings *settings) {
    for (size_t i = 0; i < settings->count; i++) {
        free(settings->items[i].value);
        free(settings->items[i].origin);
    }
    free(settings->items);
    *settings = (Settings){0};
}
