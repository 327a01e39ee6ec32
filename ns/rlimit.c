#include "ns/rlimit.h"

#include <string.h>
#include <strings.h>

#include "base/quantity.h"
#include "base/text.h"

typedef enum {
    IN_UNITS,
    IN_BYTES,
    IN_SECONDS
} Measure;

static const struct {
    const char *name;
    int resource;
    Measure measure;
} resources[] = {
    {"as", RLIMIT_AS, IN_BYTES},           {"core", RLIMIT_CORE, IN_BYTES},
    {"cpu", RLIMIT_CPU, IN_SECONDS},       {"data", RLIMIT_DATA, IN_BYTES},
    {"fsize", RLIMIT_FSIZE, IN_BYTES},     {"locks", RLIMIT_LOCKS, IN_UNITS},
    {"memlock", RLIMIT_MEMLOCK, IN_BYTES}, {"msgqueue", RLIMIT_MSGQUEUE, IN_BYTES},
    {"nice", RLIMIT_NICE, IN_UNITS},       {"nofile", RLIMIT_NOFILE, IN_UNITS},
    {"nproc", RLIMIT_NPROC, IN_UNITS},     {"rtprio", RLIMIT_RTPRIO, IN_UNITS},
    {"rttime", RLIMIT_RTTIME, IN_UNITS},   {"sigpending", RLIMIT_SIGPENDING, IN_UNITS},
    {"stack", RLIMIT_STACK, IN_BYTES},
};

static bool parse_value(const char *text, Measure measure, rlim_t *value) {
    uint64_t number = RLIM_INFINITY;
    Usec duration = 0;
    bool valid = strcasecmp(text, "unlimited") == 0 || strcasecmp(text, "infinity") == 0;

    if (!valid && measure == IN_SECONDS) {
        valid = parse_duration(text, &duration);
        number = (uint64_t)((duration + SECOND - 1) / SECOND);
    } else if (!valid) {
        valid = measure == IN_BYTES ? parse_size(text, &number) : parse_number(text, &number);
    }
    *value = number;
    return valid;
}

int rlimit_parse(const char *assignment, ResourceLimit *limit, Error *error) {
    AUTO_FREE char *name = string_copy(assignment);
    AUTO_TEXT Text known = {0};
    char *rest = name;
    strsep(&rest, "=");
    const char *soft = strsep(&rest, ":"), *hard = rest ? rest : soft;

    for (size_t i = 0; i < COUNT_OF(resources); i++) {
        text_format(&known, " %s", resources[i].name);
        if (!soft || strcasecmp(name, resources[i].name) != 0)
            continue;
        *limit = (ResourceLimit){.name = resources[i].name, .resource = resources[i].resource};
        if (!parse_value(soft, resources[i].measure, &limit->value.rlim_cur) ||
            !parse_value(hard, resources[i].measure, &limit->value.rlim_max) ||
            limit->value.rlim_cur > limit->value.rlim_max)
            return FAIL(error, EINVAL, "use a number, 'unlimited', or SOFT:HARD with SOFT <= HARD");
        return 0;
    }
    return FAIL(error, EINVAL, "use NAME=VALUE, with a NAME among%s", text_string(&known));
}

int rlimit_apply(const char *assignment, Error *error) {
    ResourceLimit limit;
    int r = rlimit_parse(assignment, &limit, error);
    if (r == 0 && setrlimit((unsigned)limit.resource, &limit.value) < 0)
        return FAIL(error, errno,
                    "cannot set the resource limit %s: %m; ask for no more than `ulimit -Ha` shows",
                    assignment);
    return r;
}
