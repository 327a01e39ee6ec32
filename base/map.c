#include "base/map.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static const char *name_of(const void *item) {
    return *(char *const *)item;
}

uint32_t hash_bytes(uint32_t hash, const void *bytes, size_t length) {
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 16777619U;
    return hash;
}

static size_t hash(const char *name) {
    uint32_t value = hash_bytes(HASH_START, name, strlen(name));
    return value ^ value >> 16;
}

/* The slot that has that name, or else the empty one where it belongs. */
static void **find_slot(const Map *map, const char *name) {
    for (size_t at = hash(name);; at++) {
        void **slot = &map->slots[at & (map->slot_count - 1)];
        if (!*slot || strcmp(name_of(*slot), name) == 0)
            return slot;
    }
}

static void grow(Map *map) {
    free(map->slots);
    map->slot_count = map->slot_count ? map->slot_count * 2 : 16;
    map->slots = must_have(calloc(map->slot_count, sizeof *map->slots));
    for (size_t i = 0; i < map->count; i++)
        *find_slot(map, name_of(map->items[i])) = map->items[i];
}

void *map_find(const Map *map, const char *name) {
    return map->slots ? *find_slot(map, name) : NULL;
}

void *map_obtain(Map *map, const char *name, size_t size) {
    if (map->count >= map->slot_count / 2)
        grow(map);
    void **slot = find_slot(map, name);
    if (*slot)
        return *slot;

    char **item = must_have(calloc(1, size));
    *item = string_copy(name);
    map->items = array_grow(map->items, map->count, sizeof *map->items);
    return *slot = map->items[map->count++] = item;
}

void map_sort(Map *map, int (*compare)(const void *, const void *)) {
    if (map->count > 1)
        qsort(map->items, map->count, sizeof *map->items, compare);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(name_of(*(void *const *)a), name_of(*(void *const *)b));
}

void map_sort_by_name(Map *map) {
    map_sort(map, compare_names);
}

void map_free(Map *map, void (*release)(void *item)) {
    for (size_t i = 0; i < map->count; i++) {
        if (release)
            release(map->items[i]);
        free(*(char **)map->items[i]);
        free(map->items[i]);
    }
    free(map->slots);
    free(map->items);
    *map = (Map){0};
}

bool string_set_add(StringSet *set, const char *string) {
    size_t before = set->map.count;
    map_obtain(&set->map, string, sizeof(char *));
    return set->map.count > before;
}

bool string_set_has(const StringSet *set, const char *string) {
    return map_find(&set->map, string) != NULL;
}

void string_set_free(StringSet *set) {
    map_free(&set->map, NULL);
}
