/* Each leak is counted three times: among all, in the group of its pattern, and under its cause.
 * The cause is the innermost frame of its stack. For a leak with no stack it is the pattern, which
 * is settled only at the end, so each group counts those leaks apart from its others. A part of
 * another leak has no cause of its own. */
#include "src/leaks/collector.h"

#include <stdlib.h>
#include <string.h>

#include "src/leaks/groups.h"
#include "src/leaks/sources.h"
#include "src/leaks/tally.h"

/* Entries looked at to size leaked directories, so that sizing never costs more than removing. */
#define SIZING_BUDGET 20000

/* Bytes for each of a set's three ways of counting by test. A line of a history must stay short
 * enough for `review` to read it. */
#define ROOM_FOR_TESTS ((size_t)512 << 10)

typedef struct {
    Tally of_pattern; /* the leaks whose cause is the group's pattern */
    Tally others;
    Map sources;
} GroupTallies;

typedef struct {
    char *place; /* FILE:LINE */
    Tally tally;
} Line;

struct Collector {
    CollectorRules rules;
    SearchExtent extent;
    Error why;
    unsigned areas;

    Tally all;
    uint64_t parts;
    Grouper grouper; /* with GroupTallies */
    Map lines;       /* of Line */
    Sample *listed[LEAKS_LISTED_MAX];
    size_t listed_count;
    Effort for_sums, for_samples;

    Collector *known; /* NULL until there is one */
    bool is_known;    /* it is the `known` of another */
};

static void merge_tallies(void *into, void *from) {
    GroupTallies *large = into, *small = from;

    tally_merge(&large->others, &small->others);
    tally_merge(&large->of_pattern, &small->of_pattern);
    source_tallies_merge(&large->sources, &small->sources);
}

static void release_tallies(void *data) {
    GroupTallies *tallies = data;

    tally_free(&tallies->others);
    tally_free(&tallies->of_pattern);
    source_tallies_free(&tallies->sources);
    free(tallies);
}

static void release_line(void *item) {
    tally_free(&((Line *)item)->tally);
}

Collector *collector_new(const CollectorRules *rules) {
    Collector *collector = must_have(malloc(sizeof *collector));

    *collector = (Collector){
        .rules = *rules,
        .extent = SEARCH_COMPLETE,
        .grouper = {merge_tallies, release_tallies},
        .for_sums = {SIZING_BUDGET, .size_only = true},
        .for_samples = {SIZING_BUDGET},
    };
    return collector;
}

static Size measure(Collector *collector, const Leak *leak) {
    if (!collector->rules.examine)
        return leak->file.size;
    if (collector->for_sums.entries == 0)
        return (Size){0};

    Leak examined = *leak;
    collector->for_sums.entries--;
    collector->rules.examine(&examined, &collector->for_sums, collector->rules.examine_context);
    return examined.file.size;
}

static void list(Collector *collector, Passing *passing) {
    Sample **listed = collector->listed;
    size_t rank = collector->listed_count;

    while (collector->rules.sort_by_name && rank > 0 &&
           strcmp(listed[rank - 1]->leak.name, passing->leak->name) > 0)
        rank--;
    if (rank == LEAKS_LISTED_MAX)
        return;
    if (collector->listed_count == LEAKS_LISTED_MAX)
        sample_drop(listed[--collector->listed_count]);
    for (size_t i = collector->listed_count++; i > rank; i--)
        listed[i] = listed[i - 1];
    listed[rank] = sample_hold(passing);
}

static Tally *tally_of_line(Collector *collector, Frame frame) {
    AUTO_FREE char *place = string_format("%s:%u", frame.file, frame.line);
    return &((Line *)map_obtain(&collector->lines, place, sizeof(Line)))->tally;
}

static void count(Collector *collector, const Leak *leak) {
    Passing passing = {leak, measure(collector, leak)};
    const char *pattern = collector->is_known ? leak->debt : leak->pattern;
    Group *group = grouper_add(&collector->grouper, leak->name, pattern, leak->area);

    if (!group->data)
        group->data = must_have(calloc(1, sizeof(GroupTallies)));
    GroupTallies *tallies = group->data;
    if (leak->is_part) {
        tally_add(&tallies->others, &passing);
        collector->parts++;
    } else if (leak->origin && leak->origin->stack.count > 0) {
        tally_add(&tallies->others, &passing);
        tally_add(tally_of_line(collector, stack_at(&leak->origin->stack, 0)), &passing);
    } else {
        tally_add(&tallies->of_pattern, &passing);
    }
    source_tallies_add(&tallies->sources, leak->origin);
    tally_add(&collector->all, &passing);
    list(collector, &passing);
    sample_drop(passing.sample);
}

bool collector_add(Collector *collector, const Leak *leak) {
    const CollectorRules *rules = &collector->rules;

    if (!rules->is_known) {
        count(collector, leak);
        return true;
    }
    Leak judged = *leak;
    bool is_known = rules->is_known(&judged, rules->known_context);
    if (is_known && !collector->known) {
        collector->known = collector_new(rules);
        collector->known->is_known = true;
    }
    count(is_known ? collector->known : collector, &judged);
    return !is_known;
}

void collector_add_unnamed(Collector *collector, uint64_t count) {
    if (count > 0)
        tally_add_unnamed(&collector->all, count);
}

void collector_note_area(Collector *collector, Area area) {
    collector->areas |= 1U << area;
}

void collector_fall_short(Collector *collector, SearchExtent extent, const Error *why) {
    if (extent >= collector->extent)
        return;
    collector->extent = extent;
    collector->why = *why;
}

static const Leak *store_sample(Collector *collector, Sample *sample, Store *store) {
    if (sample->stored)
        return sample->stored;

    Leak *leak = store_reserve(store, sizeof *leak);
    *leak = sample->leak;
    leak->name = store_string(store, leak->name);
    leak->path = store_string(store, leak->path);
    leak->pattern = store_string(store, leak->pattern);
    leak->debt = store_string(store, leak->debt);
    leak->origin = store_intern(store, leak->origin, sizeof *leak->origin);
    leak->facts = store_intern(store, leak->facts, leak->facts_size);
    if (collector->rules.examine)
        collector->rules.examine(leak, &collector->for_samples, collector->rules.examine_context);
    return sample->stored = leak;
}

/* A tally on its way to becoming a LeakGroup. */
typedef struct {
    Tally *tally;
    const char *pattern; /* NULL for a line */
    size_t order;        /* in which it was added, so that equals keep theirs */
    Map *sources;        /* or NULL */
} Candidate;

typedef struct {
    Candidate *items;
    size_t count;
} Candidates;

static void add_candidate(Candidates *candidates, Tally *tally, const char *pattern, Map *sources) {
    /* A pattern that is longer than any path could not be read back from a history. */
    if (tally->count == 0 || (pattern && strlen(pattern) >= PATH_MAX))
        return;
    candidates->items = array_grow(candidates->items, candidates->count, sizeof(Candidate));
    candidates->items[candidates->count] = (Candidate){tally, pattern, candidates->count, sources};
    candidates->count++;
}

static int compare_candidates(const void *left, const void *right) {
    const Candidate *a = left, *b = right;

    if (a->tally->count != b->tally->count)
        return a->tally->count > b->tally->count ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

/* Stores the largest, and empties `candidates`. */
static LeakGroups store_groups(Collector *collector, Candidates *candidates, Store *store) {
    size_t most = collector->is_known ? KNOWN_GROUPS_LISTED_MAX : GROUPS_LISTED_MAX;
    size_t count = candidates->count < most ? candidates->count : most;
    LeakGroup *items = store_reserve(store, count * sizeof *items);
    LeakGroups groups = {items, count, collector->all.count};
    size_t room = ROOM_FOR_TESTS, room_for_sources = ROOM_FOR_TESTS;

    if (count > 0)
        qsort(candidates->items, candidates->count, sizeof(Candidate), compare_candidates);
    for (size_t i = 0; i < count; i++) {
        Tally *tally = candidates->items[i].tally;
        items[i] = (LeakGroup){
            .pattern = store_string(store, candidates->items[i].pattern),
            .count = tally->count,
            .size = tally->size,
            .example = store_sample(collector, tally->example, store),
            .tests = tally_store_tests(tally, store, &room),
        };
        if (candidates->items[i].sources)
            items[i].sources =
                source_tallies_store(candidates->items[i].sources, store, &room_for_sources);
        groups.rest -= tally->count;
    }
    release_memory(&candidates->items);
    candidates->count = 0;
    return groups;
}

static void store_groupings(Collector *collector, Store *store, LeakSet *set) {
    const size_t count = grouper_finish(&collector->grouper);
    Group **groups = (Group **)collector->grouper.groups.items;
    Candidates candidates = {0};

    map_sort_by_name(&collector->lines);
    for (size_t i = 0; i < collector->lines.count; i++)
        add_candidate(&candidates, &((Line *)collector->lines.items[i])->tally, NULL, NULL);
    for (size_t i = 0; i < count; i++) {
        GroupTallies *tallies = groups[i]->data;
        add_candidate(&candidates, &tallies->of_pattern, groups[i]->pattern, NULL);
    }
    set->by_cause = store_groups(collector, &candidates, store);
    set->by_cause.rest -= collector->parts;

    /* From here on, one tally of each group has all its leaks. */
    for (size_t i = 0; i < count; i++) {
        GroupTallies *tallies = groups[i]->data;
        tally_merge(&tallies->of_pattern, &tallies->others);
        add_candidate(&candidates, &tallies->of_pattern, groups[i]->pattern, &tallies->sources);
    }
    set->by_pattern = store_groups(collector, &candidates, store);
}

static LeakSet *store_set(Collector *collector, Store *store) {
    LeakSet *set = store_reserve(store, sizeof *set);
    const Leak **listed = store_reserve(store, collector->listed_count * sizeof(Leak *));
    size_t room = ROOM_FOR_TESTS;

    /* The listed leaks are examined first, while the budget lasts. */
    for (size_t i = 0; i < collector->listed_count; i++)
        listed[i] = store_sample(collector, collector->listed[i], store);
    *set = (LeakSet){
        .extent = collector->extent,
        .why =
            collector->extent == SEARCH_COMPLETE ? NULL : store_string(store, collector->why.text),
        .areas = collector->areas,
        .count = collector->all.count,
        .wholes = collector->all.count - collector->parts,
        .listed = listed,
        .listed_count = collector->listed_count,
        .by_test = tally_store_tests(&collector->all, store, &room),
    };
    store_groupings(collector, store, set);
    return set;
}

static void collector_free(Collector *collector) {
    for (size_t i = 0; i < collector->listed_count; i++)
        sample_drop(collector->listed[i]);
    tally_free(&collector->all);
    grouper_free(&collector->grouper);
    map_free(&collector->lines, release_line);
    free(collector);
}

const LeakSet *collector_finish(Collector *collector, Store *store) {
    LeakSet *set = store_set(collector, store);

    if (collector->known) {
        collector_fall_short(collector->known, collector->extent, &collector->why);
        set->known = store_set(collector->known, store);
        collector_free(collector->known);
    }
    collector_free(collector);
    return set;
}
