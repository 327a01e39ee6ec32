#include "src/options/payload_variables.h"

#include <stdlib.h>

bool environment_is_basic(const char *name) {
    static const char *const basic[] = {"PATH", "HOME", "USER", "LOGNAME",
                                        "TERM", "TZ",   "LANG", "LANGUAGE"};

    if (string_after(name, "LC_"))
        return true;
    for (size_t i = 0; i < COUNT_OF(basic); i++)
        if (string_equal(name, basic[i]))
            return true;
    return false;
}

const char *assignments_find(const Strings *assignments, const char *name) {
    for (size_t i = assignments->count; i-- > 0;) {
        const char *rest = string_after(assignments->items[i], name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

const char *environment_assigned(const Options *options, const char *name) {
    return assignments_find(&options->env, name);
}

const char *environment_get(const Options *options, const char *name) {
    const char *value = environment_assigned(options, name);
    if (!value && (!options->clear_env || environment_is_basic(name) ||
                   strings_contain(&options->keep_env, name)))
        value = getenv(name);
    return value && *value ? value : NULL;
}
