#include "src/blame/records.h"
#include "tests/unit/unit.h"

#define STARTED (1000 * SECOND)

static const FileId here = {1, 1};
static const FileState nothing;
static Records records;
static CallOrigin *tests_a, *tests_b;

static CallOrigin *in_test(const char *name) {
    Reading reading = {0};
    test_set(&reading.test, TEST_RUNNING, "%s", name);
    return call_origin_new(&(CallFacts){.pid = 1, .reading = &reading, .is_announced = true});
}

static void set_up(void) {
    records = (Records){.started = STARTED};
    tests_a = in_test("a");
    tests_b = in_test("b");
}

static void tear_down(void) {
    records_free(&records);
    ck_assert_uint_eq(tests_a->holders, 1);
    ck_assert_uint_eq(tests_b->holders, 1);
    call_origin_drop(&tests_a);
    call_origin_drop(&tests_b);
}

static FileState old_file(uint64_t inode) {
    return (FileState){S_IFREG, .id = {1, inode}, .size = 5, .born = 1, .modified = 1};
}

static FileState new_file(uint64_t inode) {
    uint64_t time = STARTED * 1000 + inode;
    return (FileState){S_IFREG, .id = {1, inode}, .born = time, .modified = time};
}

static FileState written(FileState state, uint64_t size) {
    state.size = size;
    state.modified++;
    return state;
}

static Entry entry(const char *name, FileState state) {
    return (Entry){here, "/here", .name = name, .state = state};
}

/* As the hook does it. */
static void call(Act act, const char *name, FileState found, CallOrigin *caller) {
    Entry at = entry(name, found);
    Interest interest = records_interest(&records, &at, act);
    if (interest != INTEREST_NONE)
        records_note(&records, &at, act, interest == INTEREST_IN_CALLER ? caller : NULL);
}

static void move(const char *from, FileState moved, const char *to, FileState found,
                 CallOrigin *mover) {
    Entry source = entry(from, moved), target = entry(to, found);
    records_rename(&records, &source, &target, mover);
}

static const Record *record(const char *name) {
    return directory_record(records_directory(&records, here), name);
}

static const CallOrigin *culprit(const char *name, FileState now) {
    return record_culprit(record(name), &now);
}

static void settle_all(bool is_gone) {
    Strings names = records_take_removed(&records, here, false);
    for (size_t i = 0; i < names.count; i++)
        records_settle(&records, here, names.items[i], is_gone);
    strings_free(&names);
}

START_TEST(a_new_file_is_its_makers_whoever_writes_or_moves_it) {
    call(ACT_MAKE, "x", nothing, tests_a);
    call(ACT_MAKE, "x", new_file(2), tests_b);
    call(ACT_WRITE, "x", new_file(2), tests_b);
    ck_assert_ptr_eq(culprit("x", written(new_file(2), 9)), tests_a);
    move("x", new_file(2), "y", nothing, tests_b);
    ck_assert_ptr_eq(culprit("y", new_file(2)), tests_a);
    ck_assert_ptr_null(record("y")->before);
}
END_TEST

START_TEST(a_call_that_failed_moves_no_blame) {
    call(ACT_MAKE, "x", nothing, tests_a);
    call(ACT_MAKE, "y", nothing, tests_b);
    call(ACT_REMOVE, "x", new_file(2), tests_b);
    move("y", new_file(3), "x", new_file(2), tests_b);
    ck_assert_ptr_eq(culprit("x", new_file(2)), tests_a);
    ck_assert_ptr_eq(culprit("y", new_file(3)), tests_b);
    ck_assert_ptr_eq(culprit("x", new_file(3)), tests_b);
}
END_TEST

START_TEST(a_strangers_file_is_nobodys_even_with_the_same_inode) {
    FileState strangers = new_file(2);
    strangers.born++;

    call(ACT_MAKE, "x", nothing, tests_a);
    call(ACT_REMOVE, "x", new_file(2), tests_a);
    ck_assert_ptr_null(culprit("x", strangers));
    call(ACT_REMOVE, "theirs", new_file(3), tests_a);
    call(ACT_WRITE, "old", old_file(4), tests_a);
    ck_assert_ptr_null(record("theirs"));
    ck_assert_ptr_null(culprit("old", nothing));
}
END_TEST

START_TEST(a_creation_that_a_removal_overtakes_is_seen) {
    call(ACT_MAKE, "x", nothing, tests_a);
    call(ACT_REMOVE, "x", new_file(2), tests_a);
    call(ACT_MAKE, "x", new_file(2), tests_b);
    ck_assert_ptr_eq(culprit("x", new_file(3)), tests_b);
}
END_TEST

START_TEST(two_tests_that_race_for_a_name_are_not_named) {
    call(ACT_MAKE, "x", nothing, tests_a);
    call(ACT_MAKE, "x", nothing, tests_b);
    ck_assert_str_eq(culprit("x", new_file(2))->test, "");
}
END_TEST

START_TEST(the_first_state_of_an_old_name_is_kept) {
    call(ACT_REMOVE, "x", old_file(2), tests_a);
    settle_all(true);
    ck_assert_ptr_eq(culprit("x", nothing), tests_a);
    call(ACT_MAKE, "x", nothing, tests_b);
    ck_assert_ptr_eq(culprit("x", new_file(3)), tests_b);
    ck_assert_ptr_eq(culprit("x", nothing), tests_a);
    ck_assert_uint_eq(record("x")->before->id.inode, 2);
}
END_TEST

START_TEST(the_writer_whose_change_stays_is_blamed) {
    FileState spoilt = written(old_file(2), 9), restored = written(old_file(3), 5);

    call(ACT_WRITE, "x", old_file(2), tests_a);
    call(ACT_WRITE, "x", spoilt, tests_b);
    ck_assert_ptr_eq(culprit("x", written(spoilt, 9)), tests_a);

    call(ACT_WRITE, "y", old_file(3), tests_a);
    call(ACT_WRITE, "y", restored, tests_b);
    ck_assert_ptr_eq(culprit("y", restored), tests_a);
    ck_assert_ptr_eq(culprit("y", written(restored, 9)), tests_b);
}
END_TEST

START_TEST(a_name_is_forgotten_only_once_it_is_seen_to_be_gone) {
    call(ACT_MAKE, "x", nothing, tests_a);
    call(ACT_REMOVE, "x", new_file(2), tests_a);
    settle_all(false);
    ck_assert_ptr_eq(culprit("x", new_file(2)), tests_a);

    for (uint64_t i = 0; i < 1000; i++) {
        AUTO_FREE char *name = string_format("%u", (unsigned)i);
        settle_all(true);
        call(ACT_MAKE, name, nothing, tests_a);
        call(ACT_REMOVE, name, new_file(3), tests_a);
        ck_assert_uint_le(records.count, 3);
    }
    settle_all(true);
    ck_assert_ptr_null(records.directories);
}
END_TEST

START_TEST(a_name_that_is_made_again_while_it_is_looked_at_is_kept) {
    call(ACT_MAKE, "x", nothing, tests_a);
    call(ACT_REMOVE, "x", new_file(2), tests_a);
    Strings names = records_take_removed(&records, here, false);
    call(ACT_MAKE, "x", nothing, tests_b);
    records_settle(&records, here, names.items[0], true);
    ck_assert_ptr_eq(culprit("x", new_file(3)), tests_b);
    strings_free(&names);
}
END_TEST

START_TEST(at_the_limit_known_names_are_still_followed) {
    call(ACT_MAKE, "x", nothing, tests_a);
    records.count = RECORDS_MAX;
    call(ACT_REMOVE, "x", new_file(2), tests_a);
    ck_assert(!records.full);
    call(ACT_MAKE, "y", nothing, tests_a);
    ck_assert(records.full);
    ck_assert_ptr_null(record("y"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_new_file_is_its_makers_whoever_writes_or_moves_it);
    tcase_add_test(tests, a_call_that_failed_moves_no_blame);
    tcase_add_test(tests, a_strangers_file_is_nobodys_even_with_the_same_inode);
    tcase_add_test(tests, a_creation_that_a_removal_overtakes_is_seen);
    tcase_add_test(tests, two_tests_that_race_for_a_name_are_not_named);
    tcase_add_test(tests, the_first_state_of_an_old_name_is_kept);
    tcase_add_test(tests, the_writer_whose_change_stays_is_blamed);
    tcase_add_test(tests, a_name_is_forgotten_only_once_it_is_seen_to_be_gone);
    tcase_add_test(tests, a_name_that_is_made_again_while_it_is_looked_at_is_kept);
    tcase_add_test(tests, at_the_limit_known_names_are_still_followed);
}
