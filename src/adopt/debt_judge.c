#include "src/adopt/debt_judge.h"

#include <stdlib.h>
#include <string.h>

#include "src/leaks/leftover.h"
#include "src/leaks/match.h"

static Decisions *decisions_on(SuiteReview *suite, KindId kind) {
    return &suite->decisions[subject_of(kind_debt_key(leak_kinds[kind]))];
}

/* nsrun never removes what a run left outside, and a later run that finds it there may not touch
 * it. A run says so of the debt that it was given. For anything else, only this machine can be
 * asked. */
static bool is_hidden(const Review *review, const SuiteReview *suite, const DebtPattern *debt,
                      DebtKey key, const char *pattern) {
    if (!is_rooted(pattern) || key == DEBT_PROCESS)
        return false;
    if (debt && debt->was_looked_for)
        return past_runs_fewest_reruns(&suite->past, &debt->hidden_in, KIND_OUTSIDE) <
               STALE_AFTER_RERUNS;
    return review->here && leftover_may_hide(review->here, key, pattern);
}

static void mark_current(const Review *review, SuiteReview *suite, Finding *finding) {
    const DebtPattern *debt =
        map_find(&decisions_on(suite, finding->kind)->debts, finding->pattern);
    const LeakKind *kind = leak_kinds[finding->kind];
    bool is_stale =
        past_runs_fewest_reruns(&suite->past, &finding->runs, finding->kind) == STALE_AFTER_RERUNS;

    finding->is_hidden = is_stale && kind_has_paths(kind) && !finding_names_vary(finding) &&
                         is_hidden(review, suite, debt, kind_debt_key(kind), finding->pattern);
    for (size_t i = 0; i < finding->sightings.count; i++) {
        Sighting *sighting = finding->sightings.items[i];
        const PastRun *run = past_runs_at(&suite->past, sighting->run);
        sighting->is_current = run->reruns[finding->kind] < STALE_AFTER_RERUNS ||
                               (finding->is_hidden && sighting->run == finding->latest->run);
    }
}

void debt_find_excess(const Review *review, SuiteReview *suite) {
    const PastRun *charged = NULL;

    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        for (size_t i = 0; i < suite->kinds[kind].findings.count; i++)
            mark_current(review, suite, suite->kinds[kind].findings.items[i]);
    for (size_t i = 0; i < suite->sightings.count; i++) {
        Sighting *sighting = suite->sightings.items[i];
        const PastRun *run = past_runs_at(&suite->past, sighting->run);
        /* Without a config file, what the run took for debt is all that is known of it. */
        if (!sighting->is_current || sighting->is_allowed ||
            (sighting->was_known && !review->has_config))
            continue;
        for (Subject subject = 0; run != charged && subject < SUBJECT_COUNT; subject++) {
            ceilings_reset(&suite->decisions[subject].ceilings);
            suite->decisions[subject].ceilings.cpus = run->cpus;
            suite->decisions[subject].ceilings.program = run->command->program;
        }
        charged = run;

        const Charge charge = sighting_charge(sighting);
        Ceilings *ceilings = &decisions_on(suite, sighting->kind)->ceilings;
        const Receipt receipt = sighting->debt ? ceilings_charge(ceilings, &charge) : (Receipt){0};
        sighting->over = charge.count - receipt.known;
        sighting->debt = receipt.pattern;
    }
}

static bool can_be_debt(const Finding *finding) {
    return kind_has_debt(leak_kinds[finding->kind]) && *finding->pattern;
}

/* On a rerun, a directory that was left outside shows up as the files in it. Those belong to the
 * directory's debt. */
static DebtPattern *debt_for(Map *debts, const Finding *finding) {
    AUTO_FREE char *above = string_copy(finding->pattern);
    DebtPattern *debt = map_find(debts, above);

    for (char *slash; is_rooted(above) && (slash = strrchr(above, '/'));) {
        *slash = '\0';
        DebtPattern *directory = map_find(debts, above);
        if (directory && (directory->is_open || directory->lines.count > 0))
            debt = directory;
    }
    return debt;
}

static void add_stated(Map *stated, const DebtPattern *debt) {
    for (size_t i = 0; i < debt->lines.count; i++) {
        const ConfigLine *line = debt->lines.items[i];
        if (line->role == LINE_DEBT && config_line_is_own(line))
            quota_raise(stated, line->debt.scope, line->debt.owner, line->debt.count);
    }
}

/* A name that was recorded as it is may since have turned out to be random. */
static void inherit(DebtPattern *heir, DebtPattern *debt) {
    if (debt == heir || debt->heir)
        return;
    debt->heir = heir;
    add_stated(&heir->stated, debt);
}

static void gather_sightings(Map *debts, const Finding *finding) {
    DebtPattern *debt = can_be_debt(finding) ? debt_for(debts, finding) : NULL;
    const bool is_open = finding->status == FINDING_OPEN, names_vary = finding_names_vary(finding);

    for (size_t i = 0; i < finding->sightings.count; i++) {
        Sighting *sighting = finding->sightings.items[i];
        DebtPattern *stated = sighting->debt ? map_find(debts, sighting->debt) : NULL;
        bool is_wider = is_open && debt && stated && !debt_pattern_old_line(stated) &&
                        pattern_covers_name(debt->pattern, stated->pattern);
        DebtPattern *owner = is_wider || !stated ? debt : stated;
        if (!owner || sighting->is_allowed)
            continue;
        if (stated)
            inherit(owner, stated);
        sightings_add(&owner->sightings, sighting);
        owner->is_open |= is_open && sighting->over > 0;
        owner->is_current |= sighting->is_current;
        owner->names_vary |= names_vary;
    }
}

static int compare_by_run(const void *a, const void *b) {
    uint32_t x = (*(Sighting *const *)a)->run, y = (*(Sighting *const *)b)->run;
    return (x > y) - (x < y);
}

/* A path that any run has created is new debt, even if others found it there and changed it. */
static void choose_key(DebtPattern *debt, Subject subject) {
    debt->key = debt->lines.count > 0 ? debt->lines.items[0]->debt.key : DEBT_PROCESS;
    debt->kind = kind_of_pattern(debt->pattern, subject == ABOUT_PROCESSES);
    for (size_t i = 0; i < debt->sightings.count; i++) {
        const KindId kind = debt->sightings.items[i]->kind;
        if (debt->lines.count == 0 && kind_debt_key(leak_kinds[kind]) < debt->key)
            debt->key = kind_debt_key(leak_kinds[kind]);
        debt->kind = kind;
    }
}

/* A run that failed does not count as having passed, but one that left the leak has got that far.
 */
static bool has_run(const DebtPattern *debt, const PastRuns *past, const DebtCommand *command) {
    bool has = past_runs_have_passed(past, command, debt->kind);

    for (size_t i = 0; !has && command->words == 0 && i < debt->sightings.count; i++)
        has = past_run_debt_command(past_runs_at(past, debt->sightings.items[i]->run)).hash ==
              command->hash;
    return has;
}

/* That no run left more proves nothing if the history lacks the shard that would. */
static void check_commands(DebtPattern *debt, const SuiteReview *suite) {
    const ConfigLine *old = debt_pattern_old_line(debt);
    const ConfigLines lines = old ? (ConfigLines){(ConfigLine **)&old, 1} : suite->debt_commands;

    for (size_t i = 0; i < lines.count && !debt->missing; i++)
        for (size_t k = 0; k < lines.items[i]->command_count; k++)
            if (!has_run(debt, &suite->past, &lines.items[i]->commands[k]))
                debt->missing = lines.items[i];
    debt->is_judged = !debt->missing && (debt->sightings.count > 0 ||
                                         past_runs_have_looked(&suite->past, debt->kind));
}

void debt_judge(const Review *review, SuiteReview *suite) {
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        for (size_t i = 0; i < suite->kinds[kind].findings.count; i++) {
            const Finding *finding = suite->kinds[kind].findings.items[i];
            if (finding->status != FINDING_OPEN || !can_be_debt(finding))
                continue;
            DebtPattern *debt =
                map_obtain(&decisions_on(suite, kind)->debts, finding->pattern, sizeof *debt);
            debt->is_open = true;
        }
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        for (size_t i = 0; i < suite->kinds[kind].findings.count; i++)
            gather_sightings(&decisions_on(suite, kind)->debts,
                             suite->kinds[kind].findings.items[i]);

    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        Map *debts = &suite->decisions[subject].debts;
        map_sort_by_name(debts);
        for (size_t i = 0; i < debts->count; i++) {
            DebtPattern *debt = debts->items[i];
            if (debt->sightings.count > 1)
                qsort(debt->sightings.items, debt->sightings.count, sizeof(Sighting *),
                      compare_by_run);
            add_stated(&debt->stated, debt);
            choose_key(debt, subject);
            check_commands(debt, suite);
            debt->is_hidden = debt->lines.count > 0 && !debt->names_vary &&
                              is_hidden(review, suite, debt, debt->key, debt->pattern);
            debt_pattern_plan(debt, &suite->past);
        }
    }
}
