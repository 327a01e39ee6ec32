#include "base/map.h"
#include "tests/unit/unit.h"

typedef struct {
    char *name;
    unsigned count;
} Counter;

START_TEST(an_item_is_added_once_and_found_after_sorting) {
    unsigned expected[100] = {0};
    Map map = {0};
    char name[8];

    ck_assert_ptr_null(map_find(&map, "00"));
    for (int i = 0; i < 5000; i++) {
        unsigned number = unit_random(COUNT_OF(expected));
        format_into(name, sizeof name, "%02u", number);
        ((Counter *)map_obtain(&map, name, sizeof(Counter)))->count++;
        expected[number]++;
    }
    map_sort_by_name(&map);
    ck_assert_uint_eq(map.count, COUNT_OF(expected));
    for (unsigned i = 0; i < COUNT_OF(expected); i++) {
        format_into(name, sizeof name, "%02u", i);
        ck_assert_ptr_eq(map_find(&map, name), map.items[i]);
        ck_assert_uint_eq(((Counter *)map.items[i])->count, expected[i]);
    }
    map_free(&map, NULL);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, an_item_is_added_once_and_found_after_sorting);
}
