#include "src/options/value.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "src/options/signals.h"

_Static_assert(sizeof(Gate) == sizeof(unsigned), "choices are stored through an unsigned");

static void *field_of(Options *options, const OptionSpec *spec) {
    return (char *)options + spec->offset;
}

static int find_choice(const OptionSpec *spec, const char *word, unsigned *index, Error *error) {
    AUTO_TEXT Text choices = {0};
    for (unsigned i = 0; spec->choices[i]; i++) {
        if (strcasecmp(spec->choices[i], word) == 0) {
            *index = i;
            return 0;
        }
        if (i > 0)
            text_add(&choices, spec->choices[i + 1] ? ", " : " or ");
        text_add(&choices, spec->choices[i]);
    }
    return FAIL(error, EINVAL, "use %s", text_string(&choices));
}

static int add_choices(const OptionSpec *spec, const char *value, unsigned *set, Error *error) {
    AUTO_FREE char *copy = string_copy(value);
    for (char *rest = copy, *word; (word = strsep(&rest, ", "));) {
        unsigned index = 0;
        if (!*word)
            continue;
        int r = find_choice(spec, word, &index, error);
        if (r < 0)
            return r;
        *set |= 1U << index;
    }
    return 0;
}

bool parse_switch(const char *text, bool *on) {
    static const char *const words[] = {"0", "1", "no", "yes", "false", "true", "off", "on"};

    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(text, words[i]) == 0) {
            *on = i % 2 == 1;
            return true;
        }
    return false;
}

static bool parse_milliseconds(const char *text, Usec *duration) {
    bool has_unit = text[strspn(text, "0123456789. ")];
    uint64_t number;

    if (has_unit)
        return parse_duration(text, duration) && *duration / MSEC <= UINT32_MAX;
    if (!parse_number(text, &number) || number > UINT32_MAX)
        return false;
    *duration = (Usec)number * MSEC;
    return true;
}

static int set_number(ValueKind kind, const char *value, void *field, Error *error) {
    uint64_t number;

    switch (kind) {
    case VALUE_MILLISECONDS:
        if (!parse_milliseconds(value, field))
            return FAIL(error, EINVAL,
                        "use whole milliseconds, such as 500, or a duration such as 1.5s");
        return 0;
    case VALUE_DURATION:
        if (!parse_duration(value, field))
            return FAIL(error, EINVAL, "use a duration such as 500ms, 90s, 2m30s or 1.5h");
        return 0;
    case VALUE_DESCRIPTOR:
        if (!parse_number(value, &number) || number > INT_MAX)
            return FAIL(error, EINVAL, "use the number of an open descriptor");
        *(int *)field = (int)number;
        return 0;
    case VALUE_SIZE:
        if (!parse_size(value, &number) || number == 0)
            return FAIL(error, EINVAL, "use a size above 0, such as 512M or 2GiB");
        break;
    case VALUE_THOUSANDTHS:
        if (!parse_decimal(value, 1000, &number) || number < 10 || number > INT_MAX)
            return FAIL(error, EINVAL, "use a number of at least 0.01, such as 2 or 0.5");
        break;
    default:
        if (!parse_number(value, &number) || number == 0 || number > INT_MAX)
            return FAIL(error, EINVAL, "use a whole number from 1 to %d", INT_MAX);
    }
    *(uint64_t *)field = number;
    return 0;
}

static int set_mode(const char *value, unsigned *mode, Error *error) {
    unsigned long number = strtoul(value, NULL, 8);

    if (value[strspn(value, "01234567")] || number > 01777 || (number & 0700) != 0700)
        return FAIL(error, EINVAL,
                    "use an octal mode that leaves the owner every right, such as 1777 or 770");
    *mode = (unsigned)number;
    return 0;
}

static int set_field(const OptionSpec *spec, const char *value, void *field, Error *error) {
    if (!*value && !(spec->traits & OPTION_MAY_BE_EMPTY))
        return FAIL(error, EINVAL, "give a value, or leave the setting out");
    if (spec->check && spec->check(value, error) < 0)
        return -EINVAL;

    switch (spec->kind) {
    case VALUE_SWITCH:
    case VALUE_BIT:
        return parse_switch(value, field)
                   ? 0
                   : FAIL(error, EINVAL, "use yes or no, true or false, or 1 or 0");
    case VALUE_CHOICE:
        return find_choice(spec, value, field, error);
    case VALUE_CHOICE_SET:
        return add_choices(spec, value, field, error);
    case VALUE_SIGNAL:
        if (!parse_signal(value, field))
            return FAIL(error, EINVAL, "use a signal's name or number, such as INT, SIGQUIT or 6");
        return 0;
    case VALUE_MODE:
        return set_mode(value, field, error);
    case VALUE_TEXT:
        release_memory(field);
        *(char **)field = string_copy(value);
        return 0;
    case VALUE_TEXTS:
        strings_add(field, value);
        return 0;
    default:
        return set_number(spec->kind, value, field, error);
    }
}

char *option_shown_value(const OptionSpec *spec, const char *value) {
    const char *equals = spec->traits & OPTION_SECRET ? strchr(value, '=') : NULL;
    return equals ? string_format("%.*s=...", (int)(equals - value), value) : string_copy(value);
}

int option_set(Options *options, const OptionSpec *spec, const char *value, const char *origin,
               Error *error) {
    int r = set_field(spec, value, field_of(options, spec), error);
    if (r < 0) {
        AUTO_FREE char *shown = option_shown_value(spec, value);
        return FAIL(error, r, "%s: bad value '%s' for %s; %s", origin, shown, spec->name,
                    error->text);
    }
    return 0;
}

void option_release(Options *options, const OptionSpec *spec) {
    if (spec->kind == VALUE_TEXT)
        release_memory(field_of(options, spec));
    else if (spec->kind == VALUE_TEXTS)
        strings_free(field_of(options, spec));
}
