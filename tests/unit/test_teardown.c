/* The teardown as gc calls it: over given Resources, with no run around them. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/path.h"
#include "src/teardown/filters.h"
#include "src/teardown/teardown.h"
#include "tests/unit/unit.h"

#define ROOT_NAME ROOT_PREFIX "abcdef"

static char base_path[32], *root_path;
static int base;
static ResourceRecord record;
static const Strings no_patterns;
static Outcome *outcome;

static bool exists(const char *name) {
    return faccessat(base, name, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
}

static void make_root(void) {
    Error error;

    format_into(base_path, sizeof base_path, "/tmp/nsrun-unit.XXXXXX");
    base = dir_open_at(AT_FDCWD, mkdtemp(base_path));
    root_path = path_join(base_path, ROOT_NAME);
    record = (ResourceRecord){CONTAINMENT_SUBREAPER, SCRATCH_DIR};
    outcome = outcome_new(&no_patterns);

    Resources resources = resources_new(&record, base, root_path);
    ck_assert_int_eq(root_create(&resources.root, &error), 0);
    ck_assert_int_eq(mkdirat(resources.root.tmp, "leak", 0700), 0);
    ck_assert_int_eq(symlinkat("../../../bystander", resources.root.tmp, "leak/link"), 0);
    ck_assert_int_eq(fchmodat(resources.root.tmp, "leak", 0, 0), 0);
    ck_assert_int_eq(mkdirat(base, "bystander", 0700), 0);
    resources_close(&resources);
}

/* The base can be removed only if the root is gone, and nothing else was. */
static void remove_base(void) {
    ck_assert_int_eq(unlinkat(base, "bystander", AT_REMOVEDIR), 0);
    ck_assert_int_eq(rmdir(base_path), 0);
    release_fd(&base);
    release_memory(&root_path);
    outcome_free(outcome);
}

static void tear_down(void) {
    Resources resources = resources_new(&record, base, root_path);
    outcome->problem_count = 0;
    teardown_abandoned(&resources, SECOND, outcome);
}

START_TEST(the_record_is_enough_and_a_second_call_does_no_harm) {
    for (int call = 0; call < 2; call++) {
        tear_down();
        ck_assert(outcome->cleanup_proven && !exists(ROOT_NAME));
        ck_assert_uint_eq(outcome->problem_count, 0);
    }
}
END_TEST

START_TEST(a_removal_that_had_begun_is_finished) {
    Resources resources = resources_new(&record, base, root_path);

    root_reopen(&resources.root);
    root_begin_removal(&resources.root);
    resources_close(&resources);
    tear_down();
    ck_assert(outcome->cleanup_proven && !exists(ROOT_NAME));
}
END_TEST

START_TEST(another_directory_under_the_roots_name_is_left_alone) {
    ck_assert_int_eq(renameat(base, ROOT_NAME, base, "moved"), 0);
    ck_assert_int_eq(mkdirat(base, ROOT_NAME, 0700), 0);
    tear_down();
    ck_assert(!outcome->cleanup_proven && exists(ROOT_NAME) && exists("moved/tmp/leak"));
    ck_assert_uint_eq(outcome->problem_count, 1);

    ck_assert_int_eq(renameat(base, "moved", base, ROOT_NAME), 0);
    tear_down();
    ck_assert(outcome->cleanup_proven);
}
END_TEST

/* A filter that exits between the census and the look at its input shows no pipe any more. */
START_TEST(a_leftover_that_has_exited_since_the_census_is_spared) {
    Filters filters = {&(Streams){.outputs = -1}};
    ProcessList spared = {0};
    Process leftover;

    pid_t pid = fork();
    if (pid == 0)
        _exit(pause());
    ck_assert_int_gt(pid, 0);
    ck_assert_int_eq(process_read_local(pid, &leftover), 0);
    kill(pid, SIGKILL);
    ck_assert_int_eq(waitpid(pid, NULL, 0), pid);

    filters_find(&filters, &(ProcessList){&leftover, 1}, &spared);
    ck_assert_uint_eq(spared.count, 1);
    process_list_free(&spared);
    tear_down(); /* the fixture's root */
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, make_root, remove_base);
    tcase_add_test(tests, the_record_is_enough_and_a_second_call_does_no_harm);
    tcase_add_test(tests, a_removal_that_had_begun_is_finished);
    tcase_add_test(tests, another_directory_under_the_roots_name_is_left_alone);
    tcase_add_test(tests, a_leftover_that_has_exited_since_the_census_is_spared);
}
