#include "src/leaks/sources.h"

#include <inttypes.h>
#include <string.h>

/* What a source takes in a report beside its test and its place. */
#define SOURCE_OVERHEAD 96

typedef struct {
    char *key;
    SourceCount counted; /* its strings are allocated */
} SourceTally;

static void add(Map *sources, const SourceCount *more) {
    const OriginKey *origin = &more->origin;
    /* Processes count only where debt tells them apart, so a million of them may take one entry. */
    pid_t pid = origin->site || origin->shared ? origin->pid : origin->pid != 0;
    char key[TEST_NAME_SIZE + 32] = "";

    if (pid != 0 || origin->test)
        format_into(key, sizeof key, "%d %" PRIx32 " %d %s", (int)pid, origin->site, origin->shared,
                    origin->test ? origin->test : "");
    SourceCount *counted = &((SourceTally *)map_obtain(sources, key, sizeof(SourceTally)))->counted;
    if (counted->count == 0) {
        counted->origin = *origin;
        counted->origin.test = origin->test ? string_copy(origin->test) : NULL;
        counted->file = more->file ? string_copy(more->file) : NULL;
        counted->line = more->line;
    }
    counted->count += more->count;
}

void source_tallies_add(Map *sources, const Origin *origin) {
    const Frame frame =
        origin && origin->stack.count > 0 ? stack_at(&origin->stack, 0) : (Frame){0};
    add(sources, &(SourceCount){origin_key(origin), frame.file, frame.line, 1});
}

void source_tallies_merge(Map *into, const Map *from) {
    for (size_t i = 0; i < from->count; i++)
        add(into, &((const SourceTally *)from->items[i])->counted);
}

static void release_source(void *item) {
    SourceCount *counted = &((SourceTally *)item)->counted;

    release_memory(&counted->origin.test);
    release_memory(&counted->file);
}

void source_tallies_free(Map *sources) {
    map_free(sources, release_source);
}

static int compare_sources(const void *left, const void *right) {
    const SourceTally *a = *(SourceTally *const *)left, *b = *(SourceTally *const *)right;

    if (a->counted.count != b->counted.count)
        return a->counted.count > b->counted.count ? -1 : 1;
    return strcmp(a->key, b->key);
}

static size_t room_for(const SourceTally *source) {
    return SOURCE_OVERHEAD + strlen(source->key) +
           (source->counted.file ? strlen(source->counted.file) : 0);
}

SourceCounts source_tallies_store(Map *sources, Store *store, size_t *room) {
    SourceTally **tallies = (SourceTally **)sources->items;
    size_t count = 0;

    map_sort(sources, compare_sources);
    for (; count < sources->count && room_for(tallies[count]) <= *room; count++)
        *room -= room_for(tallies[count]);

    SourceCount *items = store_reserve(store, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        items[i] = tallies[i]->counted;
        items[i].origin.test = store_string(store, items[i].origin.test);
        items[i].file = store_string(store, items[i].file);
    }
    return (SourceCounts){items, count};
}
