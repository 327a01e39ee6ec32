#include "base/map.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

static int compare_items(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void *map_find(const Map *map, const char *name) {
    void *const *node = tfind(&name, &map->tree, compare_items);
    return node ? *node : NULL;
}

void *map_obtain(Map *map, const char *name, size_t size) {
    char **item = map_find(map, name);
    if (item)
        return item;

    item = must_have(calloc(1, size));
    *item = string_copy(name);
    must_have(tsearch(item, &map->tree, compare_items));
    map->items = array_grow(map->items, map->count, sizeof *map->items);
    return map->items[map->count++] = item;
}

void map_sort(Map *map, int (*compare)(const void *, const void *)) {
    if (map->count > 1)
        qsort(map->items, map->count, sizeof *map->items, compare);
}

static int compare_entries(const void *a, const void *b) {
    return compare_items(*(void *const *)a, *(void *const *)b);
}

void map_sort_by_name(Map *map) {
    map_sort(map, compare_entries);
}

void map_free(Map *map, void (*release)(void *item)) {
    for (size_t i = 0; i < map->count; i++) {
        if (release)
            release(map->items[i]);
        release_memory(map->items[i]);
    }
    tdestroy(map->tree, free);
    free(map->items);
    *map = (Map){0};
}
