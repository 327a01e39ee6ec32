#include "src/adopt/debt_pattern.h"

#include <stdlib.h>

#include "src/adopt/debt_need.h"

static char *quota_key(DebtScope scope, const char *owner) {
    return string_format("%u%s", (unsigned)scope, owner ? owner : "");
}

uint64_t quota_of(const Map *quotas, DebtScope scope, const char *owner) {
    AUTO_FREE char *key = quota_key(scope, owner);
    const Quota *quota = map_find(quotas, key);
    return quota ? quota->count : 0;
}

void quota_raise(Map *quotas, DebtScope scope, const char *owner, uint64_t count) {
    if (count == 0)
        return;

    AUTO_FREE char *key = quota_key(scope, owner);
    Quota *quota = map_obtain(quotas, key, sizeof *quota);
    quota->scope = scope;
    if (count > quota->count)
        quota->count = count < DEBT_COUNT_MAX ? count : DEBT_COUNT_MAX;
}

static char *owner_of(const Quota *quota) {
    return quota->scope >= DEBT_OF_PROGRAM ? quota->key + 1 : NULL;
}

Debt quota_as_debt(const Quota *quota, DebtKey key, const char *pattern) {
    return (Debt){key, quota->count, (char *)pattern, quota->scope, owner_of(quota)};
}

static void raise_all(Map *quotas, const Map *more) {
    for (size_t i = 0; i < more->count; i++) {
        const Quota *quota = more->items[i];
        quota_raise(quotas, quota->scope, owner_of(quota), quota->count);
    }
}

static uint64_t sum_of(const Map *quotas) {
    uint64_t sum = 0;

    for (size_t i = 0; i < quotas->count; i++)
        sum += ((const Quota *)quotas->items[i])->count;
    return sum;
}

const ConfigLine *debt_pattern_old_line(const DebtPattern *debt) {
    for (size_t i = 0; i < debt->lines.count; i++)
        if (debt->lines.items[i]->role == LINE_OLD_DEBT)
            return debt->lines.items[i];
    return NULL;
}

bool debt_pattern_converts(const DebtPattern *debt) {
    return debt_pattern_old_line(debt) &&
           (debt->sightings.count > 0 || (debt->is_judged && !debt->is_hidden));
}

/* Debt only grows here, but for the line of a test that turns out to be one of several. */
static void plan_recording(DebtPattern *debt, const DebtNeed *need) {
    for (size_t i = 0; i < debt->stated.count; i++) {
        const Quota *quota = debt->stated.items[i];
        const char *owner = owner_of(quota);
        if (!debt->is_open || !owner || !string_set_has(&need->untied, owner))
            quota_raise(&debt->recorded, quota->scope, owner, quota->count);
    }
    if (debt->is_open)
        raise_all(&debt->recorded, &need->quotas);
}

/* Runs without --blame can show that a pattern has fewer leaks, but not whose have gone. A lower
 * ceiling is then worth more than the names of the tests. */
static void lower_by_count_alone(DebtPattern *debt, const DebtNeed *need) {
    const Quota *only = debt->stated.count == 1 ? debt->stated.items[0] : NULL;
    bool repeats = quota_of(&debt->stated, DEBT_OF_WORKER, NULL) > 0 ||
                   quota_of(&debt->stated, DEBT_OF_SHARED_CODE, NULL) > 0;
    uint64_t needed = sum_of(&need->quotas);

    if (!debt->is_judged || debt->is_open || repeats || needed >= sum_of(&debt->stated))
        raise_all(&debt->pruned, &debt->stated);
    else if (only)
        quota_raise(&debt->pruned, only->scope, owner_of(only), needed);
    else
        raise_all(&debt->pruned, &need->quotas);
}

static bool needs_a_higher_plain_count(const DebtPattern *debt, const DebtNeed *need) {
    for (size_t i = 0; i < need->quotas.count; i++) {
        const Quota *quota = need->quotas.items[i];
        if ((quota->scope == DEBT_OF_RUN || quota->scope == DEBT_OF_PROGRAM) &&
            quota->count > quota_of(&debt->stated, quota->scope, owner_of(quota)))
            return true;
    }
    return false;
}

/* A test's line can be judged without the other shards, once the history has seen that test leak.
 */
static void plan_pruning(DebtPattern *debt, const DebtNeed *need) {
    if (needs_a_higher_plain_count(debt, need)) {
        lower_by_count_alone(debt, need);
        return;
    }
    for (size_t i = 0; i < debt->stated.count; i++) {
        const Quota *quota = debt->stated.items[i];
        const char *owner = owner_of(quota);
        uint64_t needed = quota_of(&need->quotas, quota->scope, owner);
        bool is_judged =
            debt->is_judged || (quota->scope == DEBT_OF_TEST && string_set_has(&need->seen, owner));
        quota_raise(&debt->pruned, quota->scope, owner,
                    is_judged && needed < quota->count ? needed : quota->count);
    }
}

/* How many leaks of the current runs these lines have no room for. */
static uint64_t count_excess(const DebtPattern *debt, const PastRuns *past, const Map *quotas) {
    Ceilings ceilings = {0};
    uint64_t excess = 0;

    for (size_t i = 0; i < quotas->count; i++) {
        const Debt line = quota_as_debt(quotas->items[i], debt->key, debt->pattern);
        ceilings_add(&ceilings, &line);
    }
    for (size_t i = 0; i < debt->sightings.count; i++) {
        const Sighting *sighting = debt->sightings.items[i];
        const PastRun *run = past_runs_at(past, sighting->run);
        const Charge charge = sighting_charge(sighting);
        if (i > 0 && debt->sightings.items[i - 1]->run != sighting->run)
            ceilings_reset(&ceilings);
        ceilings.cpus = run->cpus;
        ceilings.program = run->command->program;
        if (sighting->is_current)
            excess += charge.count - ceilings_charge(&ceilings, &charge).known;
    }
    ceilings_free(&ceilings);
    return excess;
}

/* A leak may draw on a line that is not its own, such as that of a test which did not run. That
 * line then looks paid, but the run would fail without it. */
static void keep_what_is_drawn_on(DebtPattern *debt, const PastRuns *past) {
    if (sum_of(&debt->pruned) == sum_of(&debt->stated) ||
        count_excess(debt, past, &debt->pruned) <= count_excess(debt, past, &debt->stated))
        return;
    map_free(&debt->pruned, NULL);
    raise_all(&debt->pruned, &debt->stated);
}

void debt_pattern_plan(DebtPattern *debt, const PastRuns *past) {
    DebtNeed to_record = debt_need(debt, past, NEED_TO_RECORD);
    DebtNeed to_keep = debt_need(debt, past, NEED_TO_KEEP);

    if (debt_pattern_old_line(debt)) {
        raise_all(&debt->recorded, &debt->stated);
        raise_all(&debt->recorded, &to_keep.quotas);
        raise_all(&debt->pruned, &debt->recorded);
    } else {
        plan_recording(debt, &to_record);
        /* The leaks of a pattern that has an heir are counted there. */
        if (debt->is_hidden || debt->heir)
            raise_all(&debt->pruned, &debt->stated);
        else
            plan_pruning(debt, &to_keep);
        keep_what_is_drawn_on(debt, past);
    }
    debt_need_free(&to_record);
    debt_need_free(&to_keep);
}

static void release_debt(void *item) {
    DebtPattern *debt = item;

    free(debt->lines.items);
    free(debt->hidden_in.items);
    free(debt->sightings.items);
    map_free(&debt->stated, NULL);
    map_free(&debt->recorded, NULL);
    map_free(&debt->pruned, NULL);
}

void debt_patterns_free(Map *debts) {
    map_free(debts, release_debt);
}
