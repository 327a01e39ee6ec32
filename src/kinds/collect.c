#include "src/kinds/collect.h"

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

static const LeakSet *collect(const LeakKind *kind, const LeakSources *sources, Store *store) {
    const BlameStatus *status = sources->blame_status;
    Collector *collector = collector_new(&(CollectorRules){
        .sort_by_name = kind->sort_by_name,
        .examine = kind->examine,
        .examine_context = sources,
    });

    if (kind->needs_blame && !sources->blame)
        collector_fall_short(collector, SEARCH_FAILED, &status->why);
    else
        kind->collect(sources, collector);
    if (kind->needs_blame && !status->complete)
        collector_fall_short(collector, SEARCH_PARTIAL, &status->why);
    return collector_finish(collector, store);
}

static void collect_missing(LeakSets *leaks, const LeakSources *sources, Store *store,
                            bool may_block) {
    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakKind *kind = leak_kinds[id];
        if (!leaks->of[id] && kind_is_sought(kind, sources->plan->options) &&
            (may_block || kind->never_blocks))
            leaks->of[id] = collect(kind, sources, store);
    }
}

void leaks_collect(LeakSets *leaks, const LeakSources *sources, Store *store) {
    collect_missing(leaks, sources, store, true);
}

void leaks_collect_without_blocking(LeakSets *leaks, const LeakSources *sources, Store *store) {
    collect_missing(leaks, sources, store, false);
}
