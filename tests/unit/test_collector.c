/* From single leaks to a LeakSet. */
#include <string.h>

#include "src/leaks/collector.h"
#include "tests/unit/unit.h"

static Store *store;

static void open_store(void) {
    store = store_new();
}

static void close_store(void) {
    store_free(store);
}

/* A `line` of 0 gives no stack. */
static void add(Collector *collector, const char *name, const char *test, unsigned line) {
    Origin origin = {0};

    format_into(origin.test, sizeof origin.test, "%s", test);
    if (line > 0)
        stack_add(&origin.stack, (Frame){"helper.py", line, "make"});
    collector_add(collector,
                  &(Leak){name, .origin = &origin, .file.size = {.known = true, .bytes = 10}});
}

static void add_many(Collector *collector, const char *prefix, int count, const char *test,
                     unsigned line) {
    for (int i = 0; i < count; i++) {
        AUTO_FREE char *name = string_format("%s%07d", prefix, i);
        add(collector, name, test, line);
    }
}

START_TEST(all_are_counted_and_the_first_by_name_are_listed) {
    Collector *collector = collector_new(&(CollectorRules){.sort_by_name = true});
    char name[16];

    /* 7919 is prime, so this visits every number below 1000 once, out of order. */
    for (int i = 0; i < 1000; i++) {
        format_into(name, sizeof name, "%03d", i * 7919 % 1000);
        collector_add(collector, &(Leak){name});
    }
    const LeakSet *set = collector_finish(collector, store);
    ck_assert_uint_eq(set->count, 1000);
    ck_assert_uint_eq(set->listed_count, LEAKS_LISTED_MAX);
    for (size_t i = 0; i < set->listed_count; i++) {
        format_into(name, sizeof name, "%03zu", i);
        ck_assert_str_eq(set->listed[i]->name, name);
    }
}
END_TEST

START_TEST(counts_by_test_cover_the_leaks_that_are_not_listed) {
    Collector *collector = collector_new(&(CollectorRules){.sort_by_name = true});

    add_many(collector, "alpha-", 100, "few", 0);
    add_many(collector, "zulu-", 900, "many", 0);
    add(collector, "zulu-qwerty", "few", 0);
    collector_add_unnamed(collector, 2);
    const LeakSet *set = collector_finish(collector, store);

    ck_assert_uint_eq(set->by_test.count, 3);
    ck_assert_str_eq(set->by_test.items[0].test, "many");
    ck_assert_uint_eq(set->by_test.items[0].count, 900);
    ck_assert_uint_eq(set->by_test.items[1].count, 101);
    ck_assert_str_eq(set->by_test.items[2].test, "");

    /* The name that looks like a word has joined the pattern, and has brought its test along. */
    const LeakGroup *largest = &set->by_pattern.items[0];
    ck_assert_str_eq(largest->pattern, "zulu-*");
    ck_assert_uint_eq(largest->count, 901);
    ck_assert_int_eq(largest->size.bytes, 9010);
    ck_assert_uint_eq(largest->tests.count, 2);
    ck_assert_uint_eq(set->by_pattern.rest, 2);
}
END_TEST

START_TEST(a_cause_is_a_line_or_else_a_pattern) {
    Collector *collector = collector_new(&(CollectorRules){0});

    add_many(collector, "upload-", 5, "first", 12);
    add_many(collector, "cache-", 4, "second", 12);
    add_many(collector, "upload-1", 3, "third", 0);
    add(collector, "lock", "third", 40);
    const LeakGroups causes = collector_finish(collector, store)->by_cause;

    ck_assert_uint_eq(causes.count, 3);
    ck_assert_ptr_null(causes.items[0].pattern);
    ck_assert_uint_eq(causes.items[0].count, 9);
    ck_assert_uint_eq(causes.items[0].tests.items[1].innermost.line, 12);
    ck_assert_str_eq(causes.items[1].pattern, "upload-*");
    ck_assert_uint_eq(causes.items[1].count, 3);
    ck_assert_str_eq(causes.items[2].example->name, "lock");
}
END_TEST

START_TEST(equal_origins_are_stored_once) {
    Collector *collector = collector_new(&(CollectorRules){0});

    add_many(collector, "upload-", 2, "test", 12);
    add(collector, "lock", "test", 13);
    const Leak *const *listed = collector_finish(collector, store)->listed;
    ck_assert_ptr_eq(listed[0]->origin, listed[1]->origin);
    ck_assert_ptr_ne(listed[0]->origin, listed[2]->origin);
}
END_TEST

static bool is_from_old_test(Leak *leak, void *context) {
    leak->debt = "*";
    (void)context;
    return string_equal(leak->origin->test, "old");
}

START_TEST(known_leaks_are_counted_apart) {
    Collector *collector = collector_new(&(CollectorRules){.is_known = is_from_old_test});

    add_many(collector, "upload-", 200, "old", 0);
    add(collector, "upload-9999999", "new", 0);
    const LeakSet *set = collector_finish(collector, store);
    ck_assert_uint_eq(set->count, 1);
    ck_assert_str_eq(set->listed[0]->name, "upload-9999999");
    ck_assert_uint_eq(set->known->count, 200);
}
END_TEST

START_TEST(the_worst_extent_stands_with_its_first_reason) {
    Collector *collector = collector_new(&(CollectorRules){0});

    collector_fall_short(collector, SEARCH_PARTIAL, &(Error){"first"});
    collector_fall_short(collector, SEARCH_FAILED, &(Error){"second"});
    collector_fall_short(collector, SEARCH_FAILED, &(Error){"third"});
    collector_fall_short(collector, SEARCH_PARTIAL, &(Error){"fourth"});
    const LeakSet *set = collector_finish(collector, store);
    ck_assert_int_eq(set->extent, SEARCH_FAILED);
    ck_assert_str_eq(set->why, "second");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_store, close_store);
    tcase_add_test(tests, all_are_counted_and_the_first_by_name_are_listed);
    tcase_add_test(tests, counts_by_test_cover_the_leaks_that_are_not_listed);
    tcase_add_test(tests, a_cause_is_a_line_or_else_a_pattern);
    tcase_add_test(tests, equal_origins_are_stored_once);
    tcase_add_test(tests, known_leaks_are_counted_apart);
    tcase_add_test(tests, the_worst_extent_stands_with_its_first_reason);
}
