#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/walk.h"
#include "cgroup/caller_limits.h"
#include "tests/unit/unit.h"

#define SESSION "cgroup/user.slice/user-1000.slice/session-1.scope"

static char top[] = "/tmp/limits.XXXXXX";

/* Plain files stand in for the kernel's. Every directory beneath `top` looks like a cgroup. */
static void put(const char *cgroup, const char *file, const char *content) {
    AUTO_FREE char *directory = path_join(top, cgroup), *path = path_join(directory, file);
    AUTO_TEXT Text text = {0};

    ck_assert_int_eq(path_make_directories(directory, 0700), 0);
    text_format(&text, "%s\n", content);
    ck_assert_int_eq(file_create_at(AT_FDCWD, path, 0600, &text), 0);
    while (!string_equal(directory, top)) {
        AUTO_FREE char *child = directory, *procs = path_join(child, "cgroup.procs");
        (void)file_create_at(AT_FDCWD, procs, 0600, &text);
        directory = path_parent(child);
    }
}

static void expect(const char *own, uid_t uid, const char *slice, const char *expected) {
    AUTO_FREE char *path = path_join(top, own);
    AUTO_TEXT Text joined = {0};
    Strings properties = {0};
    CallerLimits limits;
    Error error;

    ck_assert_int_eq(caller_limits_read(path, uid, slice, &limits, &error), 0);
    caller_limits_list_properties(&limits, &properties);
    for (size_t i = 0; i < properties.count; i++)
        text_format(&joined, "%s%s", i > 0 ? " " : "", properties.items[i]);
    ck_assert_str_eq(text_string(&joined), expected);
    strings_free(&properties);
}

static void make_top(void) {
    format_into(top, sizeof top, "/tmp/limits.XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(top));
}

static void remove_top(void) {
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, top);
    AUTO_TEXT Text left = {0};

    ck_assert_int_eq(walk_remove_contents(dir, NULL, &left), 0);
    ck_assert_int_eq(rmdir(top), 0);
}

START_TEST(the_tightest_of_the_cgroups_that_are_left_counts) {
    put("cgroup", "memory.max", "1");
    put("cgroup/ci.slice", "memory.max", "2000");
    put("cgroup/ci.slice", "cpu.max", "max 100000");
    put("cgroup/ci.slice/a.service", "memory.max", "3000");
    put("cgroup/ci.slice/a.service", "pids.max", "max");
    put("cgroup/ci.slice/a.service", "cpu.max", "2500 20000");
    expect("cgroup/ci.slice/a.service", 0, NULL, "MemoryMax=2000 CPUQuota=12.5%");
    expect("cgroup/ci.slice/a.service", 0, "ci.slice", "MemoryMax=3000 CPUQuota=12.5%");
}
END_TEST

START_TEST(only_root_leaves_the_slice_of_a_login) {
    put("cgroup/user.slice/user-1000.slice", "memory.high", "4096");
    put(SESSION, "pids.max", "max");
    expect(SESSION, 1000, NULL, "");
    expect(SESSION, 0, NULL, "MemoryHigh=4096");
}
END_TEST

START_TEST(a_hybrid_host_has_them_in_other_hierarchies) {
    put("cgroup/unified/system.slice/a.service", "cgroup.type", "domain");
    put("cgroup/memory/system.slice/a.service", "memory.limit_in_bytes", "9223372036854771712");
    put("cgroup/pids/system.slice/a.service", "pids.max", "77");
    put("cgroup/cpu/system.slice/a.service", "cpu.cfs_quota_us", "-1");
    put("cgroup/cpu/system.slice/a.service", "cpu.cfs_period_us", "100000");
    expect("cgroup/unified/system.slice/a.service", 0, NULL, "TasksMax=77");

    put("cgroup/memory/system.slice", "memory.limit_in_bytes", "8192");
    expect("cgroup/unified/system.slice/a.service", 0, "b.slice", "MemoryMax=8192 TasksMax=77");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, make_top, remove_top);
    tcase_add_test(tests, the_tightest_of_the_cgroups_that_are_left_counts);
    tcase_add_test(tests, only_root_leaves_the_slice_of_a_login);
    tcase_add_test(tests, a_hybrid_host_has_them_in_other_hierarchies);
}
