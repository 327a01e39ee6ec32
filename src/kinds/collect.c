#include "src/kinds/collect.h"

#include <unistd.h>

#include "src/kinds/debt.h"
#include "src/leaks/leftover.h"
#include "src/leaks/match.h"

const LeakSet *leaks_of(const LeakSets *leaks, KindId kind) {
    static const LeakSet not_sought = {SEARCH_NOT_MADE};
    const LeakSet *set = leaks->of[kind];

    return set ? set : &not_sought;
}

uint64_t leaks_count(const LeakSets *leaks) {
    uint64_t count = 0;

    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        if (leak_kinds[kind]->gate != NO_GATE)
            count += leaks_of(leaks, kind)->count;
    return count;
}

unsigned leaks_assumed_workers(void) {
    long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    return cpus > 1 ? (unsigned)cpus : 1;
}

static void add_debts(Ceilings *ceilings, const Options *options, DebtKey key) {
    Error unused;
    Debt debt;

    for (size_t i = 0; i < options->debts[key].count; i++) {
        if (debt_parse(key, options->debts[key].items[i], &debt, &unused) == 0)
            ceilings_add(ceilings, &debt);
        debt_free(&debt);
    }
    if (ceilings->patterns.count > 0)
        ceilings->cpus = leaks_assumed_workers();
}

/* What the leaks of one kind are held to. */
typedef struct {
    const LeakKind *kind;
    const LeakSources *sources;
    Ceilings *ceilings;
    const Leak *leak; /* the one at hand */
} Sieve;

static bool is_covered_by(const char *pattern, const void *context) {
    const Sieve *sieve = context;
    return sieve->kind->covers(sieve->sources, pattern, sieve->leak);
}

/* Without --blame a process may name its test, but nothing tells a shared fixture from that test.
 */
static bool is_known(Leak *leak, void *context) {
    Sieve *sieve = context;
    const Charge charge = {1, origin_key(sieve->sources->blame ? leak->origin : NULL),
                           kind_has_paths(sieve->kind) ? leak->name : NULL, is_covered_by, sieve};

    sieve->leak = leak;
    const Receipt receipt = ceilings_charge(sieve->ceilings, &charge);
    leak->debt = receipt.pattern;
    return receipt.known > 0;
}

static const LeakSet *collect(const LeakKind *kind, const LeakSources *sources, Ceilings *ceilings,
                              Store *store) {
    const BlameStatus *status = sources->blame_status;
    Sieve sieve = {kind, sources, ceilings};
    Collector *collector = collector_new(&(CollectorRules){
        .sort_by_name = kind->sort_by_name,
        .examine = kind->examine,
        .examine_context = sources,
        .is_known = kind_has_debt(kind) && ceilings->patterns.count > 0 ? is_known : NULL,
        .known_context = &sieve,
    });

    if (kind->needs_blame && !sources->blame)
        collector_fall_short(collector, SEARCH_FAILED, &status->why);
    else
        kind->collect(sources, collector);
    if (kind->needs_blame && !status->complete)
        collector_fall_short(collector, SEARCH_PARTIAL, &status->why);
    return collector_finish(collector, store);
}

/* All kinds of path draw on the same debt, so a path may be new in one run and changed in the next.
 */
static void collect_missing(LeakSets *leaks, const LeakSources *sources, Store *store,
                            bool may_block) {
    const Options *options = sources->plan->options;
    AUTO_FREE char *program = debt_program_name(options->payload[0]);
    Ceilings paths = {.program = program}, processes = {.program = program};

    for (DebtKey key = 0; key < DEBT_KEY_COUNT; key++)
        add_debts(key == DEBT_PROCESS ? &processes : &paths, options, key);
    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakKind *kind = leak_kinds[id];
        if (!leaks->of[id] && kind_is_sought(kind, options) && (may_block || kind->never_blocks))
            leaks->of[id] =
                collect(kind, sources, kind_has_paths(kind) ? &paths : &processes, store);
    }
    ceilings_free(&paths);
    ceilings_free(&processes);
}

void leaks_look_for_leftovers(LeakSets *leaks, const Plan *plan, const Landmarks *landmarks,
                              Store *store) {
    const Strings *debts = plan->options->debts;
    const size_t most = debts[DEBT_NEW_PATH].count + debts[DEBT_CHANGED_PATH].count;
    AUTO_GIVE_BACK OwnRights rights = {0};
    StringSet seen = {0};
    Error unused;
    Debt debt;

    if (most == 0 || plan->options->outside_gate == GATE_OFF ||
        account_borrow(plan->account, &rights, &unused) < 0)
        return;
    leaks->debt_paths = store_reserve(store, most * sizeof(DebtPath));
    for (DebtKey key = DEBT_NEW_PATH; key <= DEBT_CHANGED_PATH; key++)
        for (size_t i = 0; i < debts[key].count; i++) {
            if (debt_parse(key, debts[key].items[i], &debt, &unused) == 0 &&
                is_rooted(debt.pattern) && string_set_add(&seen, debt.pattern))
                leaks->debt_paths[leaks->debt_path_count++] =
                    (DebtPath){store_string(store, debt.pattern),
                               leftover_may_hide(landmarks, key, debt.pattern)};
            debt_free(&debt);
        }
    string_set_free(&seen);
}

void leaks_collect(LeakSets *leaks, const LeakSources *sources, Store *store) {
    collect_missing(leaks, sources, store, true);
}

void leaks_collect_without_blocking(LeakSets *leaks, const LeakSources *sources, Store *store) {
    collect_missing(leaks, sources, store, false);
}
