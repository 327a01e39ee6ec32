#include "cgroup/resources.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/sysinfo.h>

#include "base/fd.h"
#include "base/quantity.h"

#define CPU_PERIOD_USEC 100000

static const char *const controller_names[CONTROLLER_COUNT] = {"memory", "pids", "cpu"};

ControllerNames cgroup_name_controllers(unsigned controllers) {
    ControllerNames names = {0};
    for (size_t i = 0, count = 0; i < COUNT_OF(controller_names); i++)
        if (controllers & 1U << i)
            names.items[count++] = controller_names[i];
    return names;
}

static bool lists_word(const char *list, const char *word) {
    for (const char *at = list; *at; at += strspn(at, " \n")) {
        size_t length = strcspn(at, " \n");
        if (length == strlen(word) && string_after(at, word))
            return true;
        at += length;
    }
    return false;
}

int cgroup_has_controller(int dir, const char *name) {
    AUTO_TEXT Text list = {0};
    int r = file_read_at(dir, "cgroup.controllers", 4096, &list);
    return r < 0 ? r : lists_word(list.data, name);
}

static int read_controllers(int dir, const char *file) {
    AUTO_TEXT Text list = {0};
    int controllers = 0;
    int r = file_read_at(dir, file, 4096, &list);

    for (size_t i = 0; r == 0 && i < COUNT_OF(controller_names); i++)
        if (lists_word(list.data, controller_names[i]))
            controllers |= 1 << i;
    return r < 0 ? r : controllers;
}

int cgroup_controllers_offered(int dir) {
    return read_controllers(dir, "cgroup.controllers");
}

int cgroup_controllers_enabled(int dir) {
    return read_controllers(dir, "cgroup.subtree_control");
}

unsigned cgroup_controllers_for(const CgroupLimits *limits) {
    return (limits->memory ? CONTROLLER_MEMORY : 0U) | (limits->pids ? CONTROLLER_PIDS : 0U) |
           (limits->millicpus ? CONTROLLER_CPU : 0U);
}

int cgroup_switch_controllers(int dir, unsigned controllers, bool on) {
    AUTO_TEXT Text request = {0};
    ControllerNames names = cgroup_name_controllers(controllers);
    for (const char **name = names.items; *name; name++)
        text_format(&request, "%c%s ", on ? '+' : '-', *name);
    return request.data ? file_write_at(dir, "cgroup.subtree_control", request.data) : 0;
}

static int set_limit(int dir, const char *file, uint64_t value, Error *error) {
    char text[48];
    if (string_equal(file, "cpu.max"))
        format_into(text, sizeof text, "%" PRIu64 " %d", value, CPU_PERIOD_USEC);
    else
        format_into(text, sizeof text, "%" PRIu64, value);

    int r = file_write_at(dir, file, text);
    int length = (int)strcspn(file, ".");
    if (r == -ENOENT)
        return FAIL(error, r,
                    "the cgroup has no %.*s controller; on a unified hierarchy, run under a "
                    "systemd manager or alone in a unit, with Delegate=%.*s",
                    length, file, length, file);
    return r < 0 ? FAIL(error, r, "cannot set %s to %s: %m; choose another limit", file, text) : 0;
}

/* A line of /proc/cgroups has a controller's name, the number of the v1 hierarchy that holds it or
 * else 0, a count of cgroups, and whether it is enabled. Returns all but the name, or NULL. */
static const char *find_in_kernels_table(char *table, const char *name) {
    for (char *line; (line = strsep(&table, "\n"));)
        if (string_equal(strsep(&line, "\t"), name))
            return line;
    return NULL;
}

bool machine_lacks_controller(const char *name, Error *why) {
    AUTO_CLOSE int top = dir_open_at(AT_FDCWD, "/sys/fs/cgroup");
    AUTO_TEXT Text table = {0};

    (void)file_read_at(AT_FDCWD, "/proc/cgroups", 4096, &table);
    const char *facts = find_in_kernels_table(table.data, name);
    if (facts && string_ends_with(facts, "\t0"))
        error_set(why, "this host's kernel has it switched off; boot with cgroup_enable=%s", name);
    else if (facts && !string_after(facts, "0\t"))
        error_set(why, "this host gives it to cgroup v1; boot with cgroup v2 alone "
                       "(systemd.unified_cgroup_hierarchy=1)");
    else if (top >= 0 && cgroup_has_controller(top, name) == 0)
        error_set(why, "/sys/fs/cgroup does not offer it; have it delegated to this container");
    else
        return false;
    return true;
}

bool machine_may_swap(void) {
    struct sysinfo system;
    return sysinfo(&system) < 0 || system.totalswap > 0;
}

static int limit_memory(int dir, uint64_t bytes, Error *error) {
    int r = set_limit(dir, "memory.max", bytes, error);
    if (r < 0)
        return r;
    r = set_limit(dir, "memory.swap.max", 0, error);
    if (r < 0 && r != -ENOENT)
        return r;
    if (r < 0 && machine_may_swap())
        return FAIL(error, ENOTSUP,
                    "swap is not accounted, so it would extend the memory limit; boot with "
                    "swapaccount=1, or turn swap off");
    /* A suite that lost one process at random is not worth finishing. */
    return set_limit(dir, "memory.oom.group", 1, error);
}

int cgroup_set_limits(int dir, const CgroupLimits *limits, Error *error) {
    int r = limits->memory ? limit_memory(dir, limits->memory, error) : 0;
    if (r == 0 && limits->pids)
        r = set_limit(dir, "pids.max",
                      limits->pids < TASKS_MAX_LIMIT ? limits->pids : TASKS_MAX_LIMIT, error);
    if (r == 0 && limits->millicpus)
        r = set_limit(dir, "cpu.max", limits->millicpus * CPU_PERIOD_USEC / 1000, error);
    return r;
}

static int64_t read_counter(int dir, const char *file, const char *key) {
    AUTO_TEXT Text text = {0};
    uint64_t value;
    if (dir < 0 || file_read_at(dir, file, 1 << 16, &text) < 0 ||
        !parse_keyed_number(text.data, key, &value))
        return NOT_MEASURED;
    return (int64_t)value;
}

/* Whether some cgroup above has room for fewer than `limit` tasks in this one. */
static bool has_tighter_pids_limit_above(int dir, int64_t limit) {
    int64_t own = read_counter(dir, "pids.current", ""), current;
    AUTO_CLOSE int above = dir_open_at(dir, "..");

    while ((current = read_counter(above, "pids.current", "")) != NOT_MEASURED) {
        int64_t max = read_counter(above, "pids.max", "");
        if (max != NOT_MEASURED && max - (current - own) < limit)
            return true;
        int next = dir_open_at(above, "..");
        release_fd(&above);
        above = next;
    }
    return false;
}

/* Before Linux 6.11 a refused fork counts where it was tried, whichever limit refused it. Then
 * the peak (since 6.1) and the room that is left above have to tell. */
static bool own_pids_limit_was_hit(int dir) {
    int64_t refused_here = read_counter(dir, "pids.events.local", "max");
    int64_t limit = read_counter(dir, "pids.max", "");
    int64_t peak = read_counter(dir, "pids.peak", "");

    if (limit == NOT_MEASURED || (peak != NOT_MEASURED && peak < limit))
        return false;
    if (refused_here != NOT_MEASURED)
        return refused_here > 0;
    return !has_tighter_pids_limit_above(dir, limit);
}

CgroupUsage cgroup_read_usage(int dir, bool totals) {
    int for_totals = totals ? dir : -1;
    CgroupUsage usage = {
        .cpu_usec = read_counter(for_totals, "cpu.stat", "usage_usec"),
        .memory_peak = read_counter(for_totals, "memory.peak", ""),
        .tmpfs_bytes = NOT_MEASURED,
        .oom_kills = read_counter(dir, "memory.events", "oom_kill"),
        .pids_peak = read_counter(for_totals, "pids.peak", ""),
        .forks_refused = read_counter(dir, "pids.events", "max"),
    };
    if (usage.oom_kills > 0) {
        usage.tmpfs_bytes = read_counter(dir, "memory.stat", "shmem");
        /* `oom_kill` is counted in the victim's cgroup, whichever limit was hit. `oom` is
         * counted only in the cgroup whose own limit it was. */
        usage.own_memory_limit_hit = read_counter(dir, "memory.events.local", "oom") > 0;
    }
    usage.own_pids_limit_hit = usage.forks_refused > 0 && own_pids_limit_was_hit(dir);
    return usage;
}
