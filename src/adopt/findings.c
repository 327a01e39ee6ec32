#include "src/adopt/findings.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "src/adopt/variation.h"
#include "src/leaks/fold.h"
#include "src/leaks/groups.h"

/* A pattern that is settled takes in no other, and is taken in by none. */
enum {
    SPACE_GUESSED,
    SPACE_SETTLED
};

void sightings_add(Sightings *sightings, Sighting *sighting) {
    sightings->items = array_grow(sightings->items, sightings->count, sizeof(Sighting *));
    sightings->items[sightings->count++] = sighting;
}

void named_count_add(Map *counts, const char *name, uint64_t count) {
    ((NamedCount *)map_obtain(counts, name, sizeof(NamedCount)))->count += count;
}

static int compare_counts(const void *a, const void *b) {
    const NamedCount *x = *(NamedCount *const *)a, *y = *(NamedCount *const *)b;
    if (x->count != y->count)
        return x->count > y->count ? -1 : 1;
    return strcmp(x->name, y->name);
}

void named_counts_sort(Map *counts) {
    map_sort(counts, compare_counts);
}

static void merge_sightings(void *into, void *from) {
    const Sightings *more = from;

    for (size_t i = 0; i < more->count; i++)
        sightings_add(into, more->items[i]);
}

static void release_sightings(void *data) {
    free(((Sightings *)data)->items);
    free(data);
}

/* A pattern such as ?????? would also take in names that have nothing to do with it. */
static bool may_take_in_others(const char *pattern, const char *name) {
    AUTO_FREE char *literal = fold_nothing(name);
    return path_name(pattern)[0] != '?' && !string_equal(pattern, literal);
}

static void group_guess(Grouper *grouper, const Map *guesses, const Guess *guess) {
    const Sighting *first = guess->sightings.items[0];
    bool has_paths = kind_has_paths(leak_kinds[first->kind]);
    bool came_back = has_paths && !guess->is_debt && guess_came_back(guess);
    AUTO_FREE char *pattern = came_back          ? fold_nothing(first->name)
                              : guess->corrected ? string_copy(guess->corrected)
                                                 : string_copy(guess->pattern);
    const Guess *namesake = map_find(guesses, pattern);
    bool is_settled = !has_paths || came_back || (namesake && namesake->is_debt);
    Names names = {
        .pattern = pattern,
        .space = is_settled ? SPACE_SETTLED : SPACE_GUESSED,
        .random = !is_settled && may_take_in_others(pattern, first->name),
    };

    for (size_t i = 0; i < guess->sightings.count; i++) {
        Sighting *sighting = guess->sightings.items[i];
        names.example = sighting->name;
        names.count = sighting->has_unlisted ? sighting->count : 1;
        names.shared = sighting->has_unlisted ? 0 : strlen(sighting->name);
        Group *group = grouper_add_names(grouper, &names);
        if (!group->data)
            group->data = must_have(calloc(1, sizeof(Sightings)));
        sightings_add(group->data, sighting);
    }
}

/* Keeps the lowest and the highest names, a choice that does not depend on the order of the files.
 */
static void add_example(Strings *examples, const char *example) {
    const size_t middle = FINDING_EXAMPLES_MAX / 2;

    if (examples->count == FINDING_EXAMPLES_MAX &&
        strcmp(examples->items[middle - 1], example) <= 0 &&
        strcmp(example, examples->items[middle]) <= 0)
        return;
    strings_add_unique(examples, example);
    strings_sort(examples);
    if (examples->count <= FINDING_EXAMPLES_MAX)
        return;
    free(examples->items[middle]);
    examples->count--;
    memmove(examples->items + middle, examples->items + middle + 1,
            (examples->count - middle) * sizeof *examples->items);
}

static void add_to_finding(Finding *finding, const Sighting *sighting, const Moment *moment) {
    if (!finding->latest || moment_is_before(moment, &finding->first))
        finding->first = *moment;
    if (!finding->latest || moment_is_before(&finding->last, moment)) {
        finding->last = *moment;
        finding->latest = sighting;
    }
    if (sighting->bytes > finding->most_bytes)
        finding->most_bytes = sighting->bytes;
    /* Shared code has the name of the first test that needed it, which is not the one to fix. */
    if (sighting->origin.test && !sighting->origin.shared)
        named_count_add(&finding->tests, sighting->origin.test, sighting->count);
    if (sighting->place)
        named_count_add(&finding->places, sighting->place, sighting->count);
    finding->count += sighting->count;
    run_list_add(&finding->runs, sighting->run);
    add_example(&finding->examples, sighting->name);
}

static int compare_by_run(const void *a, const void *b) {
    const Sighting *x = *(Sighting *const *)a, *y = *(Sighting *const *)b;
    return x->run != y->run ? (x->run > y->run) - (x->run < y->run) : strcmp(x->name, y->name);
}

/* Takes the sightings away from the group. */
static Finding *finding_of(const Group *group, const PastRuns *past) {
    Finding *finding = must_have(malloc(sizeof *finding));
    Sightings *sightings = group->data;
    uint64_t in_run = 0;

    qsort(sightings->items, sightings->count, sizeof(Sighting *), compare_by_run);
    *finding = (Finding){string_copy(group->pattern), sightings->items[0]->kind, *sightings,
                         .most_bytes = -1};
    for (size_t i = 0; i < sightings->count; i++) {
        const Sighting *sighting = sightings->items[i];
        bool same_run = i > 0 && sightings->items[i - 1]->run == sighting->run;
        in_run = (same_run ? in_run : 0) + sighting->count;
        finding->most = in_run > finding->most ? in_run : finding->most;
        add_to_finding(finding, sighting, &past_runs_at(past, sighting->run)->moment);
    }
    named_counts_sort(&finding->tests);
    named_counts_sort(&finding->places);
    *sightings = (Sightings){0};
    return finding;
}

Findings findings_make(Map *guesses, const PastRuns *past) {
    Grouper grouper = {merge_sightings, release_sightings, .keeps_all = true};

    guesses_correct(guesses, past);
    for (size_t i = 0; i < guesses->count; i++)
        group_guess(&grouper, guesses, guesses->items[i]);
    guesses_free(guesses);

    Findings findings = {.count = grouper_finish(&grouper)};
    findings.items = must_have(calloc(findings.count + 1, sizeof(Finding *)));
    for (size_t i = 0; i < findings.count; i++)
        findings.items[i] = finding_of(grouper.groups.items[i], past);
    grouper_free(&grouper);
    return findings;
}

const char *first_to_cover(const Strings *patterns, const Sighting *sighting) {
    for (size_t i = 0; i < patterns->count; i++)
        if (sighting_is_covered_by(patterns->items[i], sighting))
            return patterns->items[i];
    return NULL;
}

const char *finding_covered_by(const Finding *finding, const Strings *patterns) {
    for (size_t i = 1; i < finding->sightings.count; i++)
        if (!first_to_cover(patterns, finding->sightings.items[i]))
            return NULL;
    return first_to_cover(patterns, finding->sightings.items[0]);
}

bool finding_is_touched_by(const Finding *finding, const char *pattern) {
    Sighting example = *finding->latest;

    for (size_t i = 0; i < finding->examples.count; i++) {
        example.name = finding->examples.items[i];
        if (sighting_is_touched_by(pattern, &example))
            return true;
    }
    return false;
}

bool finding_names_vary(const Finding *finding) {
    size_t names = 0;

    for (size_t i = 0; i < finding->examples.count; i++)
        names += pattern_directory_length(finding->pattern, finding->examples.items[i]) == 0;
    return names > finding->most;
}

void findings_free(Findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        Finding *finding = findings->items[i];
        strings_free(&finding->examples);
        map_free(&finding->tests, NULL);
        map_free(&finding->places, NULL);
        free(finding->sightings.items);
        free(finding->runs.items);
        free(finding->pattern);
        free(finding);
    }
    free(findings->items);
}

static void release_guess(void *item) {
    Guess *guess = item;

    free(guess->sightings.items);
    free(guess->corrected);
}

void guesses_free(Map *guesses) {
    map_free(guesses, release_guess);
}
