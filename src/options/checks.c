#include "src/options/checks.h"

#include <string.h>

#include "base/random.h"
#include "cgroup/property.h"
#include "ns/rlimit.h"
#include "src/options/options.h"

static bool consists_of(const char *value, const char *alphabet, size_t least, size_t most) {
    size_t length = strspn(value, alphabet);
    return !value[length] && length >= least && length <= most;
}

bool suite_label_is_valid(const char *label) {
    return consists_of(label, ALPHANUMERIC "._-", 1, SUITE_LABEL_MAX);
}

int check_label(const char *value, Error *error) {
    return suite_label_is_valid(value) ? 0 : FAIL(error, EINVAL, "use 1 to 64 of A-Za-z0-9._-");
}

int check_glob(const char *value, Error *error) {
    if (strchr(value, '/'))
        return FAIL(error, EINVAL, "a pattern matches one name, so leave the directory out");
    return 0;
}

int check_rlimit(const char *value, Error *error) {
    ResourceLimit limit;
    return rlimit_parse(value, &limit, error);
}

int check_slice(const char *value, Error *error) {
    if (!consists_of(value, ALPHANUMERIC ":._-\\", 1, 240))
        return FAIL(error, EINVAL, "use a slice's name, such as nsrun.slice");
    return 0;
}

int check_property(const char *value, Error *error) {
    UnitProperty property;
    return unit_property_parse(value, &property, error);
}

int check_variable_name(const char *value, Error *error) {
    if (strchr(value, '='))
        return FAIL(error, EINVAL, "give the name alone, or set a value with --env");
    return 0;
}

int check_assignment(const char *value, Error *error) {
    static const char *const reserved[] = {
        "TMPDIR=", "TMP=", "TEMP=", "NSRUN_TOKEN=", "NSRUN_ROOT="};

    if (value[0] == '=' || !strchr(value, '='))
        return FAIL(error, EINVAL, "use NAME=VALUE, or hand a variable on with --keep-env");
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        if (string_after(value, reserved[i]))
            return FAIL(error, EINVAL, "nsrun sets it; use --base to move the scratch");
    return 0;
}

int check_sha256(const char *value, Error *error) {
    if (!consists_of(value, HEX_DIGITS "ABCDEF", 64, 64))
        return FAIL(error, EINVAL, "use the 64 hex digits that sha256sum prints");
    return 0;
}
