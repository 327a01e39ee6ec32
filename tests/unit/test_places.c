#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/leaks/scan.h"
#include "tests/unit/unit.h"

START_TEST(descriptors_travel_in_the_order_of_the_list) {
    Places sender = {0};
    int fds[PLACES_MAX];

    places_add(&sender, AREA_SHM, "/dev/shm", PLACE_CHANGEABLE);
    places_add(&sender, AREA_TMPDIR, NULL, PLACE_CHANGEABLE);
    Places receiver = sender;
    int scratch = sender.items[1].fd = dir_open_at(AT_FDCWD, "/");

    places_lend_fds(&sender, fds);
    places_take_fds(&receiver, fds);
    ck_assert_int_eq(places_fd(&receiver, AREA_TMPDIR), scratch);
    ck_assert_int_lt(places_fd(&receiver, AREA_SHM), 0);
    ck_assert_ptr_null(places_find(&receiver, AREA_HOME));
    places_close(&receiver);
    ck_assert_int_lt(fcntl(scratch, F_GETFD), 0);
}
END_TEST

static void examine(Leak *leak, Effort *effort, const void *context) {
    describe_in_place(context, leak, effort);
}

/* Only the place's access says whether the scan may open up a directory that is closed. */
START_TEST(every_place_is_scanned_and_one_that_is_read_only_is_not_changed) {
    char paths[2][32] = {"/tmp/nsrun-unit.XXXXXX", "/tmp/nsrun-unit.XXXXXX"};
    const Strings none = {0};
    PatternIndex patterns = {&none};
    Places places = {0};
    struct stat status;
    Store *store = store_new();

    places_add(&places, AREA_TMPDIR, NULL, PLACE_CHANGEABLE);
    places_add(&places, AREA_HOME, NULL, PLACE_READ_ONLY);
    places_add(&places, AREA_SHM, NULL, PLACE_CHANGEABLE);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        places.items[i].fd = dir_open_at(AT_FDCWD, mkdtemp(paths[i]));
        ck_assert_int_eq(mkdirat(places.items[i].fd, "closed", 0), 0);
    }
    const Scan scan = {{&places, clock_wall(), &(FileIds){0}}, &none, &patterns};
    Collector *collector =
        collector_new(&(CollectorRules){.examine = examine, .examine_context = &scan.context});
    scan_for_leaks(&scan, collector);
    const LeakSet *leaks = collector_finish(collector, store);
    ck_assert_int_eq(leaks->extent, SEARCH_COMPLETE);
    ck_assert_uint_eq(leaks->count, 2);
    ck_assert_int_eq(fstatat(places_fd(&places, AREA_HOME), "closed", &status, 0), 0);
    ck_assert_uint_eq(status.st_mode & 07777, 0);

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        ck_assert(unlinkat(places.items[i].fd, "closed", AT_REMOVEDIR) == 0 &&
                  rmdir(paths[i]) == 0);
    places_close(&places);
    pattern_index_free(&patterns);
    store_free(store);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, descriptors_travel_in_the_order_of_the_list);
    tcase_add_test(tests, every_place_is_scanned_and_one_that_is_read_only_is_not_changed);
}
