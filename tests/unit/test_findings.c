#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "src/adopt/config_lines.h"
#include "src/adopt/findings.h"
#include "src/leaks/fold.h"
#include "tests/unit/unit.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"

/* Runs of one command. */
typedef struct {
    PastRuns past;
    Map guesses;
    Sightings sightings;
} History;

static void see(History *history, const char *name, size_t run) {
    Sighting *sighting = must_have(malloc(sizeof *sighting));
    Error error;

    ck_assert_int_eq(jansson_load(&error), 0);
    while (history->past.runs.count <= run)
        past_runs_add(&history->past, &(Record){.moment = {0, history->past.runs.count + 1}});
    *sighting = (Sighting){string_copy(name), fold_path(name), 1, .run = run};
    Guess *guess = map_obtain(&history->guesses, sighting->pattern, sizeof *guess);
    sightings_add(&guess->sightings, sighting);
    sightings_add(&history->sightings, sighting);
}

static int compare_patterns(const void *a, const void *b) {
    return strcmp((*(Finding *const *)a)->pattern, (*(Finding *const *)b)->pattern);
}

/* "PATTERN:RUNS:COUNT " for each finding, by name. Frees the history. */
static char *propose(History *history) {
    Findings findings = findings_make(&history->guesses, &history->past);
    AUTO_TEXT Text out = {0};

    qsort(findings.items, findings.count, sizeof(Finding *), compare_patterns);
    for (size_t i = 0; i < findings.count; i++) {
        const Finding *found = findings.items[i];
        text_format(&out, "%s:%zu:%zu ", found->pattern, found->runs.count, (size_t)found->count);
    }
    findings_free(&findings);
    for (size_t i = 0; i < history->sightings.count; i++) {
        release_memory(&history->sightings.items[i]->name);
        release_memory(&history->sightings.items[i]->pattern);
        free(history->sightings.items[i]);
    }
    free(history->sightings.items);
    past_runs_free(&history->past);
    return string_copy(text_string(&out));
}

static const struct {
    const char *prefix, *alphabet;
    size_t length;
    const char *suffix, *pattern;
} generators[] = {
    {"upload-", ALPHANUMERIC, 6, "", "upload-*"},
    {"upload", ALPHANUMERIC, 6, "", "upload??????"},
    {"tmp.", ALPHANUMERIC, 10, "", "tmp.*"},
    {"tmp", LOWER "0123456789_", 8, "", "tmp????????"},
    {"test_", LOWER "0123456789_", 8, ".csv", "test_*.csv"},
    {"cache-", LOWER, 8, ".bin", "cache-*.bin"},
    {"blob-", HEX_DIGITS, 32, "", "blob-*"},
    {"cache/v1/job-", ALPHANUMERIC, 6, "", "cache/v1/job-*"},
};

static void draw(Text *name, size_t generator) {
    const char *alphabet = generators[generator].alphabet;

    text_add(name, generators[generator].prefix);
    for (size_t i = 0; i < generators[generator].length; i++)
        text_add_bytes(name, alphabet + unit_random(strlen(alphabet)), 1);
    text_add(name, generators[generator].suffix);
}

START_TEST(what_a_generator_makes_is_one_finding) {
    History findings = {0};

    for (size_t i = 0; i < 400; i++) {
        AUTO_TEXT Text name = {0};
        draw(&name, _i);
        see(&findings, name.data, 1 + i / 2);
    }
    AUTO_FREE char *result = propose(&findings);
    AUTO_FREE char *expected = string_format("%s:200:400 ", generators[_i].pattern);
    ck_assert_str_eq(result, expected);
}
END_TEST

/* Two runs cannot show where each random part starts, but they must never leave a name as it is. */
START_TEST(two_runs_show_that_a_name_varies) {
    size_t misses = 0;

    for (size_t trial = 0; trial < 300; trial++) {
        History history = {0};
        for (size_t run = 0; run < 2; run++) {
            AUTO_TEXT Text name = {0};
            draw(&name, _i);
            see(&history, name.data, run);
        }
        AUTO_FREE char *result = propose(&history);
        ck_assert_msg(string_ends_with(result, ":2:2 "), "%s", result);
        *strchr(result, ':') = '\0';
        AUTO_TEXT Text third = {0};
        draw(&third, _i);
        misses += !pattern_covers_name(result, third.data);
    }
    ck_assert_uint_le(misses, 3);
}
END_TEST

START_TEST(a_name_that_comes_back_stays_itself) {
    History findings = {0};
    for (size_t run = 1; run <= 3; run++) {
        AUTO_FREE char *random = string_format("upload-%zu", run);
        see(&findings, random, run);
        see(&findings, "upload-manifest", run);
        see(&findings, "python-3", run);
    }
    AUTO_FREE char *result = propose(&findings);
    ck_assert_str_eq(result, "python-3:3:3 upload-*:3:3 upload-manifest:3:3 ");
}
END_TEST

START_TEST(words_from_one_run_are_no_family) {
    History findings = {0};
    see(&findings, "db-orders", 1);
    see(&findings, "db-people", 1);
    see(&findings, "db-tokens", 1);
    AUTO_FREE char *result = propose(&findings);
    ck_assert_str_eq(result, "db-orders:1:1 db-people:1:1 db-tokens:1:1 ");
}
END_TEST

START_TEST(several_short_hex_names_are_random) {
    static const char *const names[] = {"3e57", "db", "bfc3", "8248", "7ad5", "face.txt"};
    History few = {0}, several = {0};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        see(&several, names[i], 1);
        if (i < 3)
            see(&few, names[i], 1);
    }
    see(&several, "db", 2);
    AUTO_FREE char *kept = propose(&few), *folded = propose(&several);
    ck_assert_str_eq(kept, "3e57:1:1 bfc3:1:1 db:1:1 ");
    ck_assert_str_eq(folded, "[0-9a-f][0-9a-f][0-9a-f][0-9a-f]:1:4 db:2:2 face.txt:1:1 ");
}
END_TEST

START_TEST(a_directory_is_no_prefix_to_put_a_star_after) {
    History findings = {0};
    see(&findings, "/tmp/orders", 1);
    see(&findings, "/tmp/people", 2);
    see(&findings, "/tmp/tokens", 3);
    AUTO_FREE char *result = propose(&findings);
    ck_assert_str_eq(result, "/tmp/orders:1:1 /tmp/people:1:1 /tmp/tokens:1:1 ");
}
END_TEST

static const struct {
    const char *comment;
    LineRole role;
} comments[] = {
    {"known debt since 2026-01-02 [3fa9c1d2]", LINE_OLD_DEBT},
    {"known debt since 1970-01-01 [00000001 ffffffff 3fa9c1d2 00000000]: ] [", LINE_OLD_DEBT},
    {"known debt"},
    {"known debt since March"},
    {"known debt since 2026-01-02"},
    {"known debt since 2026-01-02 []"},
    {"known debt since 2026-01-02 [JIRA-123]"},
    {"known debt since 2026-01-02 [3fa9c1d2"},
    {"known debt since 2026-01-02 [00000001 00000002 00000003 00000004 00000005]"},
    {"2026-01-02: known debt since 2026-01-02 [3fa9c1d2]"},
};

START_TEST(only_the_whole_comment_marks_old_debt) {
    AUTO_TEXT Text file = {0};
    Map sections = {0};

    text_format(&file, "[suite a]\nallow = x  ; %s\n", comments[_i].comment);
    config_sections_read(&sections, "f", &file, false);
    const ConfigSection *section = map_find(&sections, "a");
    ck_assert_int_eq(section->lines.items[0]->role, comments[_i].role);
    config_sections_free(&sections);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, what_a_generator_makes_is_one_finding, 0, COUNT_OF(generators));
    tcase_add_test(tests, a_name_that_comes_back_stays_itself);
    tcase_add_test(tests, words_from_one_run_are_no_family);
    tcase_add_test(tests, several_short_hex_names_are_random);
    tcase_add_test(tests, a_directory_is_no_prefix_to_put_a_star_after);
    tcase_add_loop_test(tests, two_runs_show_that_a_name_varies, 0, COUNT_OF(generators));
    tcase_add_loop_test(tests, only_the_whole_comment_marks_old_debt, 0, COUNT_OF(comments));
}
