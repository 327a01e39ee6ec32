#include <string.h>

#include "src/adopt/config_edit.h"
#include "src/leaks/ceilings.h"
#include "src/leaks/match.h"
#include "tests/unit/unit.h"

#define LINES_MAX 3
#define LEAKS_MAX 5
#define CPUS 2

typedef struct {
    const char *name;
    OriginKey origin;
} Left;

/* clang-format off */
#define BLIND(name) {name}
#define BY(name, test) {name, {test, false, 9}}
#define AT(name, test, pid, site) {name, {test, false, pid, site}}
#define SHARED(name, test, pid, site) {name, {test, true, pid, site}}

static const struct {
    const char *lines[LINES_MAX];
    Left leaks[LEAKS_MAX];
    bool passes;
} runs[] = {
    {{"2 a*"}, {BLIND("a1"), BY("a2", "t")}, true},
    {{"2 a*"}, {BLIND("a1"), BLIND("a2"), BLIND("a3")}, false},
    {{"2 a*"}, {BLIND("b")}, false},
    {{"1 a*", "2 a*"}, {BLIND("a1"), BLIND("a2"), BLIND("a3")}, false},

    {{"1 a* from t", "1 a* from u"}, {BY("a1", "t"), BY("a2", "u")}, true},
    {{"1 a* from t", "1 a* from u"}, {BY("a1", "t"), BY("a2", "t")}, false},
    {{"1 a* from t"}, {BY("a1", "u")}, false},
    {{"1\t a*\xc2\xa0" "From  t"}, {BY("a1", "t")}, true},
    {{"1 a* from t", "1 a* from u"}, {BY("a1", "t"), BLIND("a2")}, true},
    {{"1 a* from t"}, {BY("a1", "t"), BLIND("a2")}, false},
    {{"1 a* from t", "1 a*"}, {BY("a1", "t"), BLIND("a2")}, true},
    {{"1 a* from t", "1 a*"}, {BY("a1", "u"), BLIND("a2")}, true},
    {{"1 a* from t"}, {SHARED("a1", NULL, 1, 7)}, false},

    {{"1 a* under mine", "1 a*"}, {BLIND("a1"), BY("a2", "t")}, true},
    {{"1 a* under mine", "1 a* under yours"}, {BLIND("a1"), BLIND("a2")}, false},

    {{"1 a*", "1 a*.png"}, {BLIND("a1.png"), BLIND("a2")}, true},
    {{"1 a*", "1 a*.png"}, {BLIND("a1.png"), BLIND("a2.png")}, true},
    {{"1 a* from t", "1 a?? from u"}, {BY("a11", "t"), BY("a22", "u")}, true},

    {{"1 a* in shared code"}, {SHARED("a1", "t", 1, 7), SHARED("a2", "u", 2, 7), SHARED("a3", "v", 1, 7)}, true},
    {{"1 a* in shared code"}, {SHARED("a1", "t", 1, 7), SHARED("a2", "t", 1, 7)}, false},
    {{"1 a* in shared code"}, {SHARED("a1", "t", 1, 7), SHARED("a2", "u", 2, 5)}, false},
    {{"1 a* in shared code"}, {AT("a1", "t", 1, 7)}, false},
    {{"1 a* in shared code"}, {BLIND("a1"), BLIND("a2")}, true},
    {{"1 a* in shared code"}, {BLIND("a1"), BLIND("a2"), BLIND("a3")}, false},

    {{"1 a* per worker"}, {AT("a1", "t", 1, 7), AT("a2", "u", 2, 7), AT("a3", NULL, 3, 7)}, true},
    {{"1 a* per worker"}, {AT("a1", "t", 1, 7), AT("a2", "u", 1, 7)}, false},
    {{"1 a* per worker"}, {AT("a1", "t", 1, 7), AT("a2", "u", 2, 5)}, false},
    {{"1 a* per worker"}, {AT("a1", "t", 1, 0), AT("a2", "t", 2, 0)}, false},
    {{"1 a* per worker", "1 a*"}, {AT("a1", "t", 1, 7), AT("a2", "u", 2, 7), AT("a3", "v", 2, 5)}, true},

    {{"1 ~/d from t"}, {BY("~/d/a", "u"), BY("~/d/b/c", "v")}, true},
    {{"1 ~/d*"}, {BLIND("~/d1/a"), BLIND("~/d2/a")}, false},
};
/* clang-format on */

static bool covers(const char *pattern, const void *name) {
    return pattern_covers_name(pattern, name);
}

START_TEST(the_verdict_does_not_depend_on_the_order) {
    Ceilings ceilings = {CPUS, "mine"};
    Left leaks[LEAKS_MAX];
    size_t count = 0;
    Error error;

    for (size_t i = 0; i < LINES_MAX && runs[_i].lines[i]; i++) {
        Debt debt;
        ck_assert_int_eq(debt_parse(DEBT_NEW_PATH, runs[_i].lines[i], &debt, &error), 0);
        ceilings_add(&ceilings, &debt);
        debt_free(&debt);
    }
    for (int trial = 0; trial < 50; trial++) {
        for (count = 0; count < LEAKS_MAX && runs[_i].leaks[count].name; count++) {
            size_t place = unit_random(count + 1);
            leaks[count] = runs[_i].leaks[count];
            leaks[count] = leaks[place];
            leaks[place] = runs[_i].leaks[count];
        }
        uint64_t known = 0;
        for (const Left *leak = leaks; leak < leaks + count; leak++)
            known += ceilings_charge(&ceilings,
                                     &(Charge){1, leak->origin, leak->name, covers, leak->name})
                         .known;
        ck_assert_int_eq(known == count, runs[_i].passes);
        ceilings_reset(&ceilings);
    }
    ceilings_free(&ceilings);
}
END_TEST

START_TEST(any_test_and_pattern_fit_on_a_line_and_read_back) {
    static const char *const pieces[] = {" ",    " from ", "from", " per worker", " in shared code",
                                         "\\\\", "; ",     " #",   "'",           "a"};
    static const char *const test_pieces[] = {" ", " from ", "\\x41", "\\", "; ", "\"", "'", "\n"};
    Error error;

    for (int trial = 0; trial < 3000; trial++) {
        AUTO_TEXT Text pattern = {0};
        AUTO_TEXT Text test = {0};
        AUTO_TEXT Text value = {0};
        AUTO_TEXT Text setting = {0};
        for (uint32_t i = 1 + unit_random(4); i > 0; i--)
            text_add(&pattern, pieces[unit_random(COUNT_OF(pieces))]);
        unit_random_text(&test, test_pieces, COUNT_OF(test_pieces), 5);
        DebtScope scope = unit_random(test.length > 0 ? DEBT_OF_TEST + 1 : DEBT_OF_PROGRAM);
        const Debt written = {DEBT_PROCESS, 1 + unit_random(500), pattern.data, scope,
                              scope >= DEBT_OF_PROGRAM ? test.data : NULL};
        Debt read;

        debt_format(&written, &value);
        ck_assert_msg(setting_format("debt-process", value.data, NULL, &setting, &error) == 0, "%s",
                      value.data);
        ck_assert_int_eq(debt_parse(DEBT_PROCESS, value.data, &read, &error), 0);
        ck_assert_str_eq(read.pattern, written.pattern);
        ck_assert_pstr_eq(read.owner, written.owner);
        ck_assert(read.count == written.count && read.scope == written.scope);
        debt_free(&read);
    }
}
END_TEST

static const struct {
    const char *pattern;
    bool is_vague;
} patterns[] = {
    {"??????", true},     {"??????.json", true},      {"tmp????????", true},
    {".tmp??????", true}, {"/tmp/tmp.*", true},       {"[0-9a-f][0-9a-f]", true},
    {"./??????", true},   {"upload-*", false},        {"tmp", false},
    {"\\*", false},       {"~/.cache/x/????", false}, {"??????_cache.db", false},
};

START_TEST(a_pattern_without_a_word_of_its_own_is_vague) {
    ck_assert_int_eq(pattern_is_vague(patterns[_i].pattern), patterns[_i].is_vague);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_verdict_does_not_depend_on_the_order, 0, COUNT_OF(runs));
    tcase_add_test(tests, any_test_and_pattern_fit_on_a_line_and_read_back);
    tcase_add_loop_test(tests, a_pattern_without_a_word_of_its_own_is_vague, 0, COUNT_OF(patterns));
}
