/* Most settings also take an empty value, which unsets them. Where systemd's spelling does not fit
 * a size or a duration, that of nsrun's own options is tried. */
#include "cgroup/property.h"

#include <string.h>

#include "base/escape.h"
#include "base/quantity.h"

#define WHOLE_SHARE 10000
#define WEIGHT_MAX 10000
#define WEIGHT_IDLE 0

typedef struct {
    bool (*parse)(const char *value, UnitProperty *property);
    PropertyType type;
    PropertyShape shape;
    const char *example;
} Syntax;

static bool set_no_limit(UnitProperty *property) {
    property->number = UINT64_MAX;
    property->shape = SHOWN_NOWHERE;
    return true;
}

static bool means_no_limit(const char *value) {
    return !*value || string_equal(value, "infinity");
}

static bool take_share(const char *value, UnitProperty *property) {
    uint64_t share;
    if (!unit_value_share(value, &share) || share > WHOLE_SHARE)
        return false;
    property->type = PROPERTY_SHARE;
    property->number = share * UINT32_MAX / WHOLE_SHARE;
    return true;
}

static bool take_count(const char *value, UnitProperty *property) {
    return unit_value_count(value, &property->number) || parse_number(value, &property->number);
}

static bool take_bytes(const char *value, UnitProperty *property) {
    if (means_no_limit(value))
        return set_no_limit(property);
    return unit_value_size(value, 1024, &property->number) ||
           parse_size(value, &property->number) || take_share(value, property);
}

/* A protection such as MemoryMin is the reverse of a limit: 0 sets none, and infinity sets the
 * most. So it is for 0 that the kernel need show nothing. */
static bool take_protection(const char *value, UnitProperty *property) {
    bool valid = take_bytes(*value ? value : "0", property);
    property->shape = property->number > 0 ? SHOWN_AS_BYTES : SHOWN_NOWHERE;
    return valid;
}

static bool take_tasks(const char *value, UnitProperty *property) {
    if (means_no_limit(value))
        return set_no_limit(property);
    return take_count(value, property) || take_share(value, property);
}

static bool take_weight(const char *value, UnitProperty *property) {
    if (!*value)
        return set_no_limit(property);
    return take_count(value, property) && property->number >= 1 && property->number <= WEIGHT_MAX;
}

static bool take_cpu_weight(const char *value, UnitProperty *property) {
    if (!string_equal(value, "idle"))
        return take_weight(value, property);
    property->number = WEIGHT_IDLE;
    property->shape = SHOWN_AS_FLAG;
    property->file = "cpu.idle";
    return true;
}

/* The manager takes microseconds per second. */
static bool take_quota(const char *value, UnitProperty *property) {
    uint64_t share;
    if (!*value)
        return set_no_limit(property);
    if (!unit_value_share(value, &share) || share == 0)
        return false;
    property->number = share * SECOND / WHOLE_SHARE;
    return true;
}

static bool take_time(const char *value, UnitProperty *property) {
    Usec duration;
    if (string_equal(value, "infinity"))
        return set_no_limit(property);
    if (unit_value_time(value, &property->number))
        return true;
    if (!parse_duration(value, &duration))
        return false;
    property->number = (uint64_t)duration;
    return true;
}

static bool take_period(const char *value, UnitProperty *property) {
    return *value ? take_time(value, property) : set_no_limit(property);
}

static bool take_boolean(const char *value, UnitProperty *property) {
    bool on = false;
    bool valid = unit_value_boolean(value, &on);
    property->number = on;
    return valid;
}

static bool take_text(const char *value, UnitProperty *property) {
    AUTO_TEXT Text text = {0};
    escape_line(&text, value);
    format_into(property->text, sizeof property->text, "%s", text_string(&text));
    return text.length < sizeof property->text;
}

static bool take_set(const char *value, UnitProperty *property) {
    static const IndexSet empty;
    bool valid = unit_value_set(value, &property->set);
    if (memcmp(&property->set, &empty, sizeof empty) == 0)
        property->shape = SHOWN_NOWHERE;
    return valid;
}

static bool take_device_rate(const char *value, UnitProperty *property) {
    AUTO_FREE char *device = string_copy(value);
    char *rate = device;

    if (!*value)
        return set_no_limit(property);
    strsep(&rate, " ");
    if (!rate || device[0] != '/' || !take_text(device, property))
        return false;
    if (string_equal(rate, "infinity"))
        return set_no_limit(property);
    return unit_value_size(rate, 1000, &property->number);
}

/* clang-format off */
static const Syntax
    bytes      = {take_bytes,       PROPERTY_NUMBER,  SHOWN_AS_BYTES,  "512M, 25% or infinity"},
    protection = {take_protection,  PROPERTY_NUMBER,  SHOWN_AS_BYTES,  "512M, 25% or infinity"},
    tasks      = {take_tasks,       PROPERTY_NUMBER,  SHOWN_AS_TASKS,  "500, 25% or infinity"},
    weight     = {take_weight,      PROPERTY_NUMBER,  SHOWN_AS_NUMBER, "1 to 10000"},
    cpu_weight = {take_cpu_weight,  PROPERTY_NUMBER,  SHOWN_AS_NUMBER, "1 to 10000, or idle"},
    quota      = {take_quota,       PROPERTY_NUMBER,  SHOWN_AS_QUOTA,  "50%"},
    period     = {take_period,      PROPERTY_NUMBER,  SHOWN_NOWHERE,   "10ms"},
    span       = {take_time,        PROPERTY_NUMBER,  SHOWN_NOWHERE,   "90s, 1h 30min or infinity"},
    boolean    = {take_boolean,     PROPERTY_BOOLEAN, SHOWN_NOWHERE,   "yes or no"},
    line       = {take_text,        PROPERTY_TEXT,    SHOWN_NOWHERE,   "a line of text, under 4K"},
    indices    = {take_set,         PROPERTY_SET,     SHOWN_AS_SET,    "0-3,8"},
    rate       = {take_device_rate, PROPERTY_DEVICE,  SHOWN_AS_RATE,   "'/dev/sda 5M'"};
/* clang-format on */

static const struct {
    const char *name;
    const Syntax *syntax;
    const char *file, *key;
    const char *bus_name; /* where it differs */
} known[] = {
    {"MemoryMin", &protection, "memory.min"},
    {"MemoryLow", &protection, "memory.low"},
    {"MemoryHigh", &bytes, "memory.high"},
    {"MemoryMax", &bytes, "memory.max"},
    {"MemorySwapMax", &bytes, "memory.swap.max"},
    {"MemoryZSwapMax", &bytes, "memory.zswap.max"},
    {"TasksMax", &tasks, "pids.max"},
    {"CPUWeight", &cpu_weight, "cpu.weight"},
    {"CPUQuota", &quota, "cpu.max", .bus_name = "CPUQuotaPerSecUSec"},
    {"CPUQuotaPeriodSec", &period, .bus_name = "CPUQuotaPeriodUSec"},
    {"AllowedCPUs", &indices, "cpuset.cpus.effective"},
    {"AllowedMemoryNodes", &indices, "cpuset.mems.effective"},
    {"IOWeight", &weight, "io.weight", "default"},
    {"IOReadBandwidthMax", &rate, "io.max", "rbps"},
    {"IOWriteBandwidthMax", &rate, "io.max", "wbps"},
    {"IOReadIOPSMax", &rate, "io.max", "riops"},
    {"IOWriteIOPSMax", &rate, "io.max", "wiops"},
    {"CPUAccounting", &boolean},
    {"MemoryAccounting", &boolean},
    {"TasksAccounting", &boolean},
    {"IOAccounting", &boolean},
    {"IPAccounting", &boolean},
    {"RuntimeMaxSec", &span, .bus_name = "RuntimeMaxUSec"},
    {"TimeoutStopSec", &span, .bus_name = "TimeoutStopUSec"},
    {"Description", &line},
};

int unit_property_parse(const char *assignment, UnitProperty *property, Error *error) {
    AUTO_FREE char *name = string_copy(assignment);
    char *value = name;
    strsep(&value, "=");

    for (size_t i = 0; value && i < COUNT_OF(known); i++) {
        const Syntax *syntax = known[i].syntax;
        if (!string_equal(name, known[i].name))
            continue;
        *property = (UnitProperty){
            .name = known[i].bus_name ? known[i].bus_name : known[i].name,
            .type = syntax->type,
            .shape = syntax->shape,
            .file = known[i].file,
            .key = known[i].key ? known[i].key : "",
        };
        if (!syntax->parse(value, property))
            return FAIL(error, EINVAL, "%s takes a value like %s", name, syntax->example);
        return 0;
    }
    return FAIL(error, EINVAL,
                "use NAME=VALUE with a setting that nsrun(1) lists, such as MemoryHigh=1G");
}
