#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/errand.h"
#include "base/thread.h"
#include "tests/unit/unit.h"

#define ERRANDS 50

/* Larger than what malloc keeps at hand for each thread, so that it takes its lock. */
#define BLOCK_SIZE 4096

static atomic_bool is_done;

static void allocate_and_free(void) {
    void *volatile block = malloc(BLOCK_SIZE);
    free(block);
}

static void *keep_allocating(void *unused) {
    while (!is_done)
        allocate_and_free();
    return unused;
}

static int allocate(void *unused) {
    (void)unused;
    allocate_and_free();
    return 0;
}

static int fork_once(void *unused) {
    (void)unused;
    if (fork() == 0)
        _exit(0);
    return 0;
}

static int result_of(ErrandTask task) {
    Errand errand;

    ck_assert_int_eq(errand_start(&errand, task, NULL, -1), 0);
    wait_readable(errand.pidfd, deadline_in(3 * SECOND));
    errand_give_up(&errand);
    return errand.result;
}

/* A sanitizer has an allocator of its own, for which the rules of thread.h promise nothing. */
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#define WITH_BUSY_THREAD true
#else
#define WITH_BUSY_THREAD false
#endif

START_TEST(an_errand_may_allocate_beside_a_busy_thread) {
    if (WITH_BUSY_THREAD)
        ck_assert_int_eq(thread_start(keep_allocating, NULL), 0);
    for (int i = 0; i < ERRANDS; i++)
        ck_assert_int_eq(result_of(allocate), 0);
    is_done = true;
}
END_TEST

static void *end_at_once(void *unused) {
    return unused;
}

/* The C library takes the same lock for this as for a thread's end. */
static int start_a_thread(void *unused) {
    return thread_start(end_at_once, unused);
}

START_TEST(an_errand_may_begin_as_a_thread_ends) {
    for (int i = 0; i < 4 * ERRANDS; i++) {
        ck_assert_int_eq(thread_start(end_at_once, NULL), 0);
        ck_assert_int_eq(result_of(WITH_BUSY_THREAD ? start_a_thread : allocate), 0);
    }
}
END_TEST

START_TEST(an_errand_that_forks_fails_at_once) {
    ck_assert_int_eq(result_of(fork_once), -ECANCELED);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_set_timeout(tests, 60);
    tcase_add_test(tests, an_errand_may_allocate_beside_a_busy_thread);
    tcase_add_test(tests, an_errand_may_begin_as_a_thread_ends);
    tcase_add_test(tests, an_errand_that_forks_fails_at_once);
}
