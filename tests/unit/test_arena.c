#include <stdint.h>
#include <string.h>

#include "base/arena.h"
#include "base/memory.h"
#include "tests/unit/unit.h"

START_TEST(allocations_keep_their_bytes_while_others_come_and_go) {
    struct {
        unsigned char *bytes;
        size_t size;
    } held[8] = {0};

    for (int round = 0; round < 20000; round++) {
        unsigned i = unit_random(COUNT_OF(held));
        if (held[i].bytes) {
            size_t intact = 0;
            while (intact < held[i].size && held[i].bytes[intact] == i)
                intact++;
            ck_assert_uint_eq(intact, held[i].size);
            arena_free(held[i].bytes);
            held[i].bytes = NULL;
        } else {
            held[i].size = 1 + unit_random(round % 50 ? 2000 : 100000);
            held[i].bytes = memset(arena_allocate(held[i].size), (int)i, held[i].size);
            ck_assert_uint_eq((uintptr_t)held[i].bytes % _Alignof(max_align_t), 0);
        }
    }
    for (size_t i = 0; i < COUNT_OF(held); i++)
        arena_free(held[i].bytes);
}
END_TEST

START_TEST(space_is_used_again_once_all_is_freed) {
    void *first = arena_allocate(10), *second = arena_allocate(10);
    arena_free(first);
    void *third = arena_allocate(10);
    ck_assert_ptr_ne(third, first);
    arena_free(second);
    arena_free(third);
    ck_assert_ptr_eq(arena_allocate(10), first);
    arena_free(first);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, allocations_keep_their_bytes_while_others_come_and_go);
    tcase_add_test(tests, space_is_used_again_once_all_is_freed);
}
