/* Each leak is first given a scope, and then each scope is counted in its own way.
 *
 * The hard case is a leak that looks like one test's and is not, such as a cache that whichever
 * test comes first in a process makes for all the others. One run cannot show that, so such a leak
 * is tied to its test until runs of the same tests disagree about whose it is. */
#include "src/adopt/debt_need.h"

#include <inttypes.h>
#include <stdlib.h>

/* What the history shows of one place in the code. Leaks without a stack all have one Site. */
typedef struct {
    char *key;
    Map processes;         /* of Worker */
    bool has_many_tests;   /* in one process */
    bool is_uneven;        /* its processes did not all leave the same number */
    bool is_once_a_worker; /* whichever test came first left it */
} Site;

typedef struct {
    char *key;
    const char *test;
    uint64_t count;
} Worker;

/* The runs of one selection of tests that left something at one Site. */
typedef struct {
    char *key;
    Site *site;
    RunList runs;
    Map tests; /* of TestRuns */
    const PastCommand *command;
    bool has_many_commands; /* which differ only in a number, such as that of the workers */
} Trial;

typedef struct {
    char *test;
    RunList runs;
} TestRuns;

typedef struct {
    const DebtPattern *debt;
    const PastRuns *past;
    NeedPurpose purpose;
    Map sites, trials;
    StringSet over;     /* the tests that left more than the debt allows */
    bool is_by_program; /* the suite is many programs, and only some of them leave the pattern */
    DebtNeed need;
} Analysis;

static Site *site_of(Analysis *analysis, const OriginKey *origin) {
    return map_obtain(&analysis->sites, hash_name(origin->site).text, sizeof(Site));
}

/* A file in a directory that is itself the debt says nothing about who makes that directory. */
static bool is_inside(const DebtPattern *debt, const Charge *charge) {
    return charge->path && pattern_directory_length(debt->pattern, charge->path) > 0;
}

static void note_process(Site *site, const Sighting *sighting) {
    const char *test = sighting->origin.test;
    AUTO_FREE char *key = string_format("%" PRIu32 " %d", sighting->run, (int)sighting->origin.pid);
    Worker *process = map_obtain(&site->processes, key, sizeof *process);

    site->has_many_tests |= test && process->test && !string_equal(test, process->test);
    process->test = test ? test : process->test;
    process->count += sighting->count;
}

static void note_test(Analysis *analysis, Site *site, const Sighting *sighting) {
    const PastCommand *command = past_runs_at(analysis->past, sighting->run)->command;
    AUTO_FREE char *key = string_format("%s %s", site->key, hash_name(command->selection).text);
    Trial *trial = map_obtain(&analysis->trials, key, sizeof *trial);
    TestRuns *test = map_obtain(&trial->tests, sighting->origin.test, sizeof *test);

    trial->site = site;
    trial->has_many_commands |= trial->command && trial->command != command;
    trial->command = command;
    run_list_add(&trial->runs, sighting->run);
    run_list_add(&test->runs, sighting->run);
    string_set_add(&analysis->need.seen, test->test);
    if (sighting->over > 0)
        string_set_add(&analysis->over, test->test);
}

static void judge_site(Site *site) {
    Worker *const *processes = (Worker *const *)site->processes.items;

    for (size_t i = 1; i < site->processes.count; i++)
        site->is_uneven |= processes[i]->count != processes[0]->count;
}

/* Whether each process that left something there left the same, in at most one test. */
static bool is_alike_in_workers(const Site *site) {
    return !site->has_many_tests && !site->is_uneven && !string_equal(site->key, hash_name(0).text);
}

/* A test that is missing from some runs may be new, or leak only now and then. But if every run has
 * such a test, the leak has moved from one to another. */
static void judge_trial(Analysis *analysis, const Trial *trial) {
    TestRuns *const *tests = (TestRuns *const *)trial->tests.items;
    StringSet unsteady_runs = {0};

    for (size_t i = 0; i < trial->tests.count; i++)
        for (size_t k = 0; tests[i]->runs.count < trial->runs.count && k < tests[i]->runs.count;
             k++)
            string_set_add(&unsteady_runs, hash_name(tests[i]->runs.items[k]).text);
    bool has_moved = unsteady_runs.map.count == trial->runs.count;
    bool grows_with_workers = unsteady_runs.map.count > 0 && trial->has_many_commands;
    bool is_once_a_worker = is_alike_in_workers(trial->site) && (has_moved || grows_with_workers);
    string_set_free(&unsteady_runs);

    trial->site->is_once_a_worker |= is_once_a_worker;
    for (size_t i = 0; i < trial->tests.count; i++)
        if (is_once_a_worker || (has_moved && tests[i]->runs.count < trial->runs.count))
            string_set_add(&analysis->need.untied, tests[i]->test);
}

/* With one nsrun for each test, a count for the run would let every test leave that many. */
static bool is_left_by_only_some_programs(const DebtPattern *debt, const PastRuns *past) {
    StringSet leaving = {0};
    bool some_do_not = false;

    for (size_t i = 0; i < debt->sightings.count; i++)
        string_set_add(&leaving,
                       past_runs_at(past, debt->sightings.items[i]->run)->command->program);
    for (size_t i = 0; i < past->commands.count && !some_do_not; i++)
        some_do_not = !string_set_has(&leaving, ((PastCommand *)past->commands.items[i])->program);
    string_set_free(&leaving);
    return some_do_not;
}

static void analyse(Analysis *analysis) {
    const Sightings *sightings = &analysis->debt->sightings;

    for (size_t i = 0; i < sightings->count; i++) {
        const Charge charge = sighting_charge(sightings->items[i]);
        if (charge.origin.shared || is_inside(analysis->debt, &charge))
            continue;
        Site *site = site_of(analysis, &charge.origin);
        if (charge.origin.site)
            note_process(site, sightings->items[i]);
        if (charge.origin.test)
            note_test(analysis, site, sightings->items[i]);
    }
    analysis->is_by_program = analysis->purpose == NEED_TO_RECORD &&
                              is_left_by_only_some_programs(analysis->debt, analysis->past);
    for (size_t i = 0; i < analysis->debt->stated.count; i++)
        analysis->is_by_program |=
            ((Quota *)analysis->debt->stated.items[i])->scope == DEBT_OF_PROGRAM;
    for (size_t i = 0; i < analysis->sites.count; i++)
        judge_site(analysis->sites.items[i]);
    for (size_t i = 0; i < analysis->trials.count; i++)
        judge_trial(analysis, analysis->trials.items[i]);
}

static bool states(const Analysis *analysis, DebtScope scope, const char *test) {
    return quota_of(&analysis->debt->stated, scope, test) > 0;
}

/* The line that has held the leak so far. */
static DebtScope stated_scope(const Analysis *analysis, const OriginKey *origin) {
    if (origin->shared && states(analysis, DEBT_OF_SHARED_CODE, NULL))
        return DEBT_OF_SHARED_CODE;
    if (origin->test && states(analysis, DEBT_OF_TEST, origin->test))
        return DEBT_OF_TEST;
    if (origin->site && states(analysis, DEBT_OF_WORKER, NULL))
        return DEBT_OF_WORKER;
    return DEBT_OF_RUN;
}

/* Debt that is tied to no test stays so, since the runs that showed why may be gone. */
static DebtScope scope_of(Analysis *analysis, const Charge *charge) {
    const OriginKey *origin = &charge->origin;
    const char *test = origin->test;

    if (is_inside(analysis->debt, charge))
        return DEBT_OF_RUN;
    if (analysis->purpose == NEED_TO_KEEP)
        return stated_scope(analysis, origin);
    if (origin->shared)
        return DEBT_OF_SHARED_CODE;

    const Site *site = site_of(analysis, origin);
    if (site->is_once_a_worker || (!test && is_alike_in_workers(site)))
        return DEBT_OF_WORKER;
    if (!test || string_set_has(&analysis->need.untied, test))
        return DEBT_OF_RUN;
    return string_set_has(&analysis->over, test) ? DEBT_OF_TEST : stated_scope(analysis, origin);
}

/* Counts a round's leaks of all scopes but that of the run. */
static void count_particular(Analysis *analysis, Sighting *const *round, size_t count) {
    Map *quotas = &analysis->need.quotas;
    Repeats shared = {0}, workers = {0};
    Map tests = {0};

    for (size_t i = 0; i < count; i++) {
        const Charge charge = sighting_charge(round[i]);
        const DebtScope scope = scope_of(analysis, &charge);
        if (scope == DEBT_OF_TEST) {
            AUTO_FREE char *key =
                string_format("%" PRIu32 " %s", round[i]->run, charge.origin.test);
            named_count_add(&tests, key, charge.count);
            quota_raise(quotas, scope, charge.origin.test,
                        ((const NamedCount *)map_find(&tests, key))->count);
        } else if (scope != DEBT_OF_RUN) {
            repeats_add(scope == DEBT_OF_WORKER ? &workers : &shared, &charge.origin,
                        charge.origin.shared, round[i]->run, charge.count, UINT64_MAX / 2);
        }
    }
    quota_raise(quotas, DEBT_OF_SHARED_CODE, NULL, shared.total);
    quota_raise(quotas, DEBT_OF_WORKER, NULL, workers.total);
    repeats_free(&shared);
    repeats_free(&workers);
    map_free(&tests, NULL);
}

static bool covers_anything(const char *pattern, const void *context) {
    (void)pattern;
    (void)context;
    return true;
}

/* Counts the leaks of a round for which the other lines have no room. The shards of a round may be
 * one run another time, so they are taken together. */
static void count_rest(Analysis *analysis, Ceilings *others, Sighting *const *round, size_t count) {
    StringSet directories = {0};
    uint64_t rest = 0;

    ceilings_reset(others);
    for (size_t i = 0; i < count; i++) {
        Charge charge = sighting_charge(round[i]);
        if (scope_of(analysis, &charge) != DEBT_OF_RUN) {
            charge.is_covered_by = covers_anything;
            ceilings_charge(others, &charge);
        }
    }
    for (size_t i = 0; i < count; i++) {
        Charge charge = sighting_charge(round[i]);
        if (scope_of(analysis, &charge) != DEBT_OF_RUN)
            continue;
        charge.is_covered_by = covers_anything;
        others->cpus = past_runs_at(analysis->past, round[i]->run)->cpus;
        uint64_t over = charge.count - ceilings_charge(others, &charge).known;
        if (over > 0 && is_inside(analysis->debt, &charge)) {
            AUTO_FREE char *directory = string_format(
                "%.*s", (int)pattern_directory_length(analysis->debt->pattern, charge.path),
                charge.path);
            over = string_set_add(&directories, directory);
        }
        rest += over;
    }
    string_set_free(&directories);

    /* The runs of a round all have one program. */
    const char *program = past_runs_at(analysis->past, round[0]->run)->command->program;
    uint64_t of_run = quota_of(&analysis->debt->stated, DEBT_OF_RUN, NULL);
    bool has_own_line = states(analysis, DEBT_OF_PROGRAM, program);
    if (!*program || !analysis->is_by_program || (of_run > 0 && !has_own_line))
        of_run = rest;
    of_run = of_run < rest ? of_run : rest;
    quota_raise(&analysis->need.quotas, DEBT_OF_RUN, NULL, of_run);
    quota_raise(&analysis->need.quotas, DEBT_OF_PROGRAM, program, rest - of_run);
}

static uint32_t round_of(const PastRuns *past, const Sighting *sighting) {
    return past_runs_at(past, sighting->run)->round;
}

static int compare_by_round(const void *a, const void *b, void *past) {
    uint32_t x = round_of(past, *(Sighting *const *)a), y = round_of(past, *(Sighting *const *)b);
    return (x > y) - (x < y);
}

/* How many sightings from `start` on are of one round. */
static size_t round_length(const PastRuns *past, const Sightings *sorted, size_t start) {
    size_t end = start + 1;

    while (end < sorted->count &&
           round_of(past, sorted->items[end]) == round_of(past, sorted->items[start]))
        end++;
    return end - start;
}

static void count_current(Analysis *analysis) {
    const DebtPattern *debt = analysis->debt;
    Ceilings others = {.cpus = 1};
    Sightings current = {0};

    for (size_t i = 0; i < debt->sightings.count; i++)
        if (debt->sightings.items[i]->is_current)
            sightings_add(&current, debt->sightings.items[i]);
    if (current.count == 0)
        return;
    qsort_r(current.items, current.count, sizeof(Sighting *), compare_by_round,
            (void *)analysis->past);

    for (size_t at = 0, length; at < current.count; at += length) {
        length = round_length(analysis->past, &current, at);
        count_particular(analysis, current.items + at, length);
    }
    for (size_t i = 0; i < analysis->need.quotas.count; i++) {
        const Debt line = quota_as_debt(analysis->need.quotas.items[i], debt->key, debt->pattern);
        ceilings_add(&others, &line);
    }
    /* What is recorded joins the stated lines, on which a leak without a test can draw as well. */
    for (size_t i = 0; analysis->purpose == NEED_TO_RECORD && i < debt->stated.count; i++) {
        const Debt line = quota_as_debt(debt->stated.items[i], debt->key, debt->pattern);
        if (line.scope != DEBT_OF_RUN &&
            !(line.owner && string_set_has(&analysis->need.untied, line.owner)))
            ceilings_add(&others, &line);
    }
    for (size_t at = 0, length; at < current.count; at += length) {
        length = round_length(analysis->past, &current, at);
        count_rest(analysis, &others, current.items + at, length);
    }
    ceilings_free(&others);
    free(current.items);
}

static void release_site(void *item) {
    map_free(&((Site *)item)->processes, NULL);
}

static void release_test_runs(void *item) {
    free(((TestRuns *)item)->runs.items);
}

static void release_trial(void *item) {
    Trial *trial = item;

    free(trial->runs.items);
    map_free(&trial->tests, release_test_runs);
}

DebtNeed debt_need(const DebtPattern *debt, const PastRuns *past, NeedPurpose purpose) {
    Analysis analysis = {debt, past, purpose};

    analyse(&analysis);
    count_current(&analysis);
    map_free(&analysis.sites, release_site);
    map_free(&analysis.trials, release_trial);
    string_set_free(&analysis.over);
    return analysis.need;
}

void debt_need_free(DebtNeed *need) {
    map_free(&need->quotas, NULL);
    string_set_free(&need->seen);
    string_set_free(&need->untied);
}
