#include "cgroup/property.h"

#include <string.h>
#include <strings.h>

#include "base/escape.h"
#include "base/quantity.h"

typedef struct {
    bool (*parse)(char *value, UnitProperty *property);
    const char *example;
} Syntax;

static bool parse_infinity(const char *value, UnitProperty *property) {
    property->number = UINT64_MAX;
    return string_equal(value, "infinity");
}

/* In hundredths of a percent. */
static bool parse_percent(char *value, uint64_t *number) {
    if (!string_ends_with(value, "%"))
        return false;
    value[strlen(value) - 1] = '\0';
    return parse_decimal(value, 100, number) && *number <= INT32_MAX;
}

static bool parse_share(char *value, UnitProperty *property) {
    if (!parse_percent(value, &property->number) || property->number > 10000)
        return false;
    property->type = PROPERTY_SHARE;
    property->number = property->number * UINT32_MAX / 10000;
    size_t length = strlen(property->name);
    format_into(property->name + length, sizeof property->name - length, "Scale");
    return true;
}

static bool parse_bytes(char *value, UnitProperty *property) {
    return parse_infinity(value, property) || parse_size(value, &property->number) ||
           parse_share(value, property);
}

static bool parse_tasks(char *value, UnitProperty *property) {
    return parse_infinity(value, property) || parse_number(value, &property->number) ||
           parse_share(value, property);
}

static bool parse_weight(char *value, UnitProperty *property) {
    return parse_number(value, &property->number) && property->number >= 1 &&
           property->number <= 10000;
}

static bool parse_quota(char *value, UnitProperty *property) {
    bool valid = parse_percent(value, &property->number) && property->number > 0;
    property->number *= 100;
    return valid;
}

static bool parse_time(char *value, UnitProperty *property) {
    Usec duration;
    if (!parse_duration(value, &duration))
        return parse_infinity(value, property);
    property->number = (uint64_t)duration;
    return true;
}

static bool parse_boolean(char *value, UnitProperty *property) {
    static const char *const words[] = {"0", "1", "no", "yes", "false", "true", "off", "on"};
    property->type = PROPERTY_BOOLEAN;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasecmp(value, words[i]) == 0) {
            property->number = i % 2;
            return true;
        }
    return false;
}

static bool parse_text(char *value, UnitProperty *property) {
    AUTO_TEXT Text text = {0};
    escape_line(&text, value);
    property->type = PROPERTY_TEXT;
    format_into(property->text, sizeof property->text, "%s", text_string(&text));
    return text.length > 0 && text.length < sizeof property->text;
}

static bool parse_mask(char *value, UnitProperty *property) {
    property->type = PROPERTY_MASK;
    for (char *range; (range = strsep(&value, ", "));) {
        const char *start = strsep(&range, "-");
        uint64_t first, last;
        if (!parse_number(start, &first) || !parse_number(range ? range : start, &last) ||
            first > last || last >= sizeof property->mask * 8)
            return false;
        for (uint64_t bit = first; bit <= last; bit++)
            property->mask[bit / 8] |= (uint8_t)(1U << bit % 8);
    }
    return true;
}

/* Unlike sizes, systemd counts rates in powers of 1000. */
static bool parse_device_rate(char *value, UnitProperty *property) {
    static const char prefixes[] = "KMGT";
    char *device = strsep(&value, " ");
    if (!value || !*value || device[0] != '/' || !parse_text(device, property))
        return false;
    property->type = PROPERTY_DEVICE;

    char *last = value + strlen(value) - 1;
    const char *prefix = strchr(prefixes, *last);
    uint64_t scale = 1;
    for (const char *at = prefixes; prefix && at <= prefix; at++)
        scale *= 1000;
    if (prefix)
        *last = '\0';
    return parse_decimal(value, scale, &property->number);
}

static const Syntax bytes = {parse_bytes, "512M, 25% or infinity"};
static const Syntax tasks = {parse_tasks, "500, 25% or infinity"};
static const Syntax weight = {parse_weight, "1 to 10000"};
static const Syntax quota = {parse_quota, "50%"};
static const Syntax span = {parse_time, "90s, 5min or infinity"};
static const Syntax boolean = {parse_boolean, "yes or no"};
static const Syntax line = {parse_text, "up to 255 bytes of text"};
static const Syntax mask = {parse_mask, "0-3,8"};
static const Syntax rate = {parse_device_rate, "'/dev/sda 5M'"};

static const struct {
    const char *name;
    const Syntax *syntax;
    const char *controller;
    const char *bus_name; /* where it differs */
} known[] = {
    {"MemoryMin", &bytes, "memory", NULL},
    {"MemoryLow", &bytes, "memory", NULL},
    {"MemoryHigh", &bytes, "memory", NULL},
    {"MemoryMax", &bytes, "memory", NULL},
    {"MemorySwapMax", &bytes, "memory", NULL},
    {"MemoryZSwapMax", &bytes, "memory", NULL},
    {"TasksMax", &tasks, "pids", NULL},
    {"CPUWeight", &weight, "cpu", NULL},
    {"CPUQuota", &quota, "cpu", "CPUQuotaPerSecUSec"},
    {"CPUQuotaPeriodSec", &span, "cpu", "CPUQuotaPeriodUSec"},
    {"AllowedCPUs", &mask, "cpuset", NULL},
    {"AllowedMemoryNodes", &mask, "cpuset", NULL},
    {"IOWeight", &weight, "io", NULL},
    {"IOReadBandwidthMax", &rate, "io", NULL},
    {"IOWriteBandwidthMax", &rate, "io", NULL},
    {"IOReadIOPSMax", &rate, "io", NULL},
    {"IOWriteIOPSMax", &rate, "io", NULL},
    {"CPUAccounting", &boolean, NULL, NULL},
    {"MemoryAccounting", &boolean, NULL, NULL},
    {"TasksAccounting", &boolean, NULL, NULL},
    {"IOAccounting", &boolean, NULL, NULL},
    {"IPAccounting", &boolean, NULL, NULL},
    {"RuntimeMaxSec", &span, NULL, "RuntimeMaxUSec"},
    {"TimeoutStopSec", &span, NULL, "TimeoutStopUSec"},
    {"Description", &line, NULL, NULL},
};

int unit_property_parse(const char *assignment, UnitProperty *property, Error *error) {
    AUTO_FREE char *name = string_copy(assignment);
    char *value = name;
    strsep(&value, "=");

    for (size_t i = 0; value && i < COUNT_OF(known); i++) {
        if (!string_equal(name, known[i].name))
            continue;
        *property = (UnitProperty){.controller = known[i].controller};
        format_into(property->name, sizeof property->name, "%s",
                    known[i].bus_name ? known[i].bus_name : name);
        if (!known[i].syntax->parse(value, property))
            return FAIL(error, EINVAL, "%s takes a value like %s", name, known[i].syntax->example);
        return 0;
    }
    return FAIL(error, EINVAL,
                "use NAME=VALUE with a setting that nsrun(1) lists, such as MemoryHigh=1G");
}
