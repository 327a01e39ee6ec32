/* The limits are read from the kernel and not from systemd, so they count whoever has set them, and
 * no manager has to answer. */
#include "cgroup/caller_limits.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "base/quantity.h"

/* Where systemd mounts the v2 hierarchy on a hybrid host, beside one directory for each v1 one. */
#define HYBRID_MOUNT "/cgroup/unified/"
/* A v1 memory controller shows "no limit" as a number near 2^63. */
#define BEYOND_ANY_MEMORY (UINT64_C(1) << 62)

typedef struct {
    CallerLimits *limits;
    int failure; /* the first, other than a file that is missing */
} Reading;

/* The file's first line. It is empty if the cgroup lacks that controller. */
static const char *read_line(Reading *reading, const char *cgroup, const char *file, Text *text) {
    AUTO_FREE char *path = path_join(cgroup, file);

    int r = file_read_at(AT_FDCWD, path, 1 << 16, text);
    if (r < 0 && r != -ENOENT && reading->failure == 0)
        reading->failure = r;
    if (r < 0 || !text->data)
        return "";
    text->data[strcspn(text->data, "\n")] = '\0';
    return text->data;
}

static uint64_t read_limit(Reading *reading, const char *cgroup, const char *file) {
    AUTO_TEXT Text text = {0};
    uint64_t value;

    bool is_number = parse_number(read_line(reading, cgroup, file, &text), &value);
    return is_number && value < BEYOND_ANY_MEMORY ? value : NO_LIMIT;
}

static void tighten(uint64_t *limit, uint64_t value) {
    if (value < *limit)
        *limit = value;
}

static void tighten_cpu(CallerLimits *limits, uint64_t quota, uint64_t period) {
    if (quota != NO_LIMIT && period != NO_LIMIT && period > 0)
        tighten(&limits->cpu_permille, quota * 1000 / period);
}

static void read_v2(Reading *reading, const char *cgroup) {
    CallerLimits *limits = reading->limits;
    AUTO_TEXT Text cpu = {0}, cpus = {0}, io = {0};
    uint64_t quota, period;

    tighten(&limits->memory_max, read_limit(reading, cgroup, "memory.max"));
    tighten(&limits->memory_high, read_limit(reading, cgroup, "memory.high"));
    tighten(&limits->swap_max, read_limit(reading, cgroup, "memory.swap.max"));
    tighten(&limits->tasks, read_limit(reading, cgroup, "pids.max"));

    const char *both = read_line(reading, cgroup, "cpu.max", &cpu), *second = strchr(both, ' ');
    if (second && parse_keyed_number(both, "", &quota) && parse_number(second + 1, &period))
        tighten_cpu(limits, quota, period);
    /* The walk goes upwards, and the innermost set is the one that counts. */
    if (!limits->allowed_cpus[0])
        format_into(limits->allowed_cpus, sizeof limits->allowed_cpus, "%s",
                    read_line(reading, cgroup, "cpuset.cpus", &cpus));
    if (*read_line(reading, cgroup, "io.max", &io))
        limits->limits_io = true;
}

/* systemd gives a unit the same path in each hierarchy. */
static uint64_t read_v1_limit(Reading *reading, const char *cgroup, const char *file) {
    const char *mount = strstr(cgroup, HYBRID_MOUNT);
    AUTO_FREE char *twin =
        string_format("%.*s/cgroup/%.*s/%s", (int)(mount - cgroup), cgroup, (int)strcspn(file, "."),
                      file, mount + strlen(HYBRID_MOUNT));
    return read_limit(reading, twin, file);
}

static void read_v1(Reading *reading, const char *cgroup) {
    CallerLimits *limits = reading->limits;

    if (!string_ends_with(cgroup, ".service") && !string_ends_with(cgroup, ".scope") &&
        !string_ends_with(cgroup, ".slice"))
        return;
    tighten(&limits->memory_max, read_v1_limit(reading, cgroup, "memory.limit_in_bytes"));
    tighten(&limits->tasks, read_v1_limit(reading, cgroup, "pids.max"));
    tighten_cpu(limits, read_v1_limit(reading, cgroup, "cpu.cfs_quota_us"),
                read_v1_limit(reading, cgroup, "cpu.cfs_period_us"));
}

/* Whether the new scope will be beneath this cgroup too. */
static bool is_above_scope(const char *cgroup, uid_t uid, const char *slice) {
    AUTO_FREE char *user_slice = string_format("user-%u.slice", uid);
    AUTO_FREE char *user_manager = string_format("user@%u.service", uid);
    const char *name = path_name(cgroup);

    if (uid == 0)
        return !strstr(cgroup, "/user@") && string_equal(name, slice ? slice : "system.slice");
    return string_equal(name, "user.slice") || string_equal(name, user_slice) ||
           string_equal(name, user_manager) ||
           (strstr(cgroup, user_manager) && string_equal(name, slice ? slice : "app.slice"));
}

/* The top of the hierarchy has limits if it is a container's, and those are never left. */
static bool is_top(Reading *reading, const char *cgroup) {
    AUTO_FREE char *above = string_format("%s/../cgroup.procs", cgroup);

    if (access(above, F_OK) == 0)
        return string_equal(cgroup, "/");
    if (errno != ENOENT && reading->failure == 0)
        reading->failure = negative_errno();
    return true;
}

int caller_limits_read(const char *own, uid_t uid, const char *slice, CallerLimits *limits,
                       Error *error) {
    AUTO_FREE char *cgroup = string_copy(own);
    Reading reading = {limits};

    *limits = (CallerLimits){NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT, NO_LIMIT};
    while (!is_above_scope(cgroup, uid, slice) && !is_top(&reading, cgroup)) {
        limits->is_hybrid = strstr(cgroup, HYBRID_MOUNT);
        if (limits->is_hybrid)
            read_v1(&reading, cgroup);
        else
            read_v2(&reading, cgroup);
        char *parent = path_parent(cgroup);
        free(cgroup);
        cgroup = parent;
    }
    if (reading.failure < 0)
        return FAIL(error, reading.failure,
                    "cannot read the limits of %s: %m; use another --containment", own);
    return 0;
}

bool caller_limits_are_deliberate(const CallerLimits *limits) {
    return limits->memory_max != NO_LIMIT || limits->memory_high != NO_LIMIT ||
           limits->swap_max != NO_LIMIT || limits->cpu_permille != NO_LIMIT ||
           limits->allowed_cpus[0] || limits->limits_io;
}

void caller_limits_list_properties(const CallerLimits *limits, Strings *properties) {
    const struct {
        const char *name;
        uint64_t value;
    } counts[] = {{"MemoryMax", limits->memory_max},
                  {"MemoryHigh", limits->memory_high},
                  {"MemorySwapMax", limits->swap_max},
                  {"TasksMax", limits->tasks}};
    char property[sizeof limits->allowed_cpus + 32];

    for (size_t i = 0; i < COUNT_OF(counts); i++)
        if (counts[i].value != NO_LIMIT) {
            format_into(property, sizeof property, "%s=%" PRIu64, counts[i].name, counts[i].value);
            strings_add(properties, property);
        }
    if (limits->cpu_permille != NO_LIMIT) {
        format_into(property, sizeof property, "CPUQuota=%" PRIu64 ".%" PRIu64 "%%",
                    limits->cpu_permille / 10, limits->cpu_permille % 10);
        strings_add(properties, property);
    }
    if (limits->allowed_cpus[0]) {
        format_into(property, sizeof property, "AllowedCPUs=%s", limits->allowed_cpus);
        strings_add(properties, property);
    }
}
