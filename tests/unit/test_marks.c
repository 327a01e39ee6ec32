#include "src/runtimes/marks.h"
#include "tests/unit/unit.h"

#define MAIN_THREAD 10
#define OTHER_THREAD 11

static void mark_at(Marks *marks, pid_t thread, const char *name, uint64_t tick, pid_t last_pid) {
    marks_apply(marks, &(Mark){thread, false, name}, (Instant){tick, last_pid});
}

static const char *name_of(const Marks *marks, pid_t thread) {
    static Test test;
    marks_read_test(marks, thread, &test);
    return test.name;
}

static const char *name_at_birth(const Marks *marks, uint64_t tick, pid_t pid) {
    static Test test;
    marks_read_birth(marks, &(Process){.pid = pid, .birth = tick}, &test);
    return test.name;
}

START_TEST(only_the_two_directories_are_marks) {
    char test[] = "/dev/null/nsrun-test/a/b", end[] = "/dev/null/nsrun-thread";
    char other[] = "/dev/null/nsrun-tests/a";
    Mark mark;

    ck_assert(mark_parse(test, MAIN_THREAD, &mark) && !mark.for_thread_only);
    ck_assert_str_eq(mark.name, "a/b");
    ck_assert(mark_parse(end, MAIN_THREAD, &mark) && mark.for_thread_only);
    ck_assert_str_eq(mark.name, "");
    ck_assert(!mark_parse(other, MAIN_THREAD, &mark));
}
END_TEST

START_TEST(overlapping_tests_name_none_but_a_thread_keeps_its_own) {
    Marks marks = {0};

    mark_at(&marks, MAIN_THREAD, "a", 1, 100);
    ck_assert_str_eq(name_of(&marks, OTHER_THREAD), "a");
    mark_at(&marks, OTHER_THREAD, "b", 2, 100);
    ck_assert_str_eq(name_of(&marks, MAIN_THREAD), "");
    marks_apply(&marks, &(Mark){MAIN_THREAD, true, "own"}, (Instant){3, 100});
    ck_assert_str_eq(name_of(&marks, MAIN_THREAD), "own");
    ck_assert_str_eq(name_of(&marks, OTHER_THREAD), "");
    marks_free(&marks);
}
END_TEST

START_TEST(an_end_on_a_strange_thread_puts_the_open_tests_in_doubt) {
    Marks marks = {0};

    mark_at(&marks, MAIN_THREAD, "a", 1, 100);
    mark_at(&marks, OTHER_THREAD, "b", 2, 100);
    mark_at(&marks, OTHER_THREAD + 1, "", 3, 100);
    ck_assert_str_eq(name_of(&marks, MAIN_THREAD), "");
    marks_free(&marks);
}
END_TEST

/* Each test forks one child. Many fall into one tick, and the pids wrap on the way. */
START_TEST(a_child_has_the_test_of_its_birth) {
    Process children[300];
    Marks marks = {0};
    uint64_t tick = 1;
    pid_t last_pid = 32500;
    char name[16];

    for (size_t i = 0; i < COUNT_OF(children); i++) {
        format_into(name, sizeof name, "t%zu", i);
        mark_at(&marks, MAIN_THREAD, name, tick, last_pid);
        tick += unit_random(8) == 0;
        last_pid = last_pid > 32760 ? 300 : last_pid + 1 + (pid_t)unit_random(5);
        children[i] = (Process){.pid = last_pid, .birth = tick};
        tick += unit_random(8) == 0;
    }
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        format_into(name, sizeof name, "t%zu", i);
        ck_assert_str_eq(name_at_birth(&marks, children[i].birth, children[i].pid), name);
    }
    ck_assert_str_eq(name_at_birth(&marks, 1, 32500), "");
    marks_free(&marks);
}
END_TEST

START_TEST(a_birth_that_is_forgotten_has_no_test) {
    Marks marks = {0};

    mark_at(&marks, OTHER_THREAD, "long", 1, 100);
    for (uint64_t tick = 2; tick < 6000; tick++)
        mark_at(&marks, MAIN_THREAD, "short", tick, 100);
    mark_at(&marks, MAIN_THREAD, "", 6000, 100);
    ck_assert_str_eq(name_at_birth(&marks, 5, 101), "");
    ck_assert_str_eq(name_at_birth(&marks, 6001, 101), "long");
    marks_free(&marks);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, only_the_two_directories_are_marks);
    tcase_add_test(tests, overlapping_tests_name_none_but_a_thread_keeps_its_own);
    tcase_add_test(tests, an_end_on_a_strange_thread_puts_the_open_tests_in_doubt);
    tcase_add_test(tests, a_child_has_the_test_of_its_birth);
    tcase_add_test(tests, a_birth_that_is_forgotten_has_no_test);
}
