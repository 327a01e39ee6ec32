/* Items that are found by name. An item is a struct whose first member is `char *NAME`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* FNV-1a, which continues from `hash`. Config files hold such hashes, so it must not change. */
#define HASH_START 2166136261U
uint32_t hash_bytes(uint32_t hash, const void *bytes, size_t length);

typedef struct {
    void **items; /* in the order of adding, until the user sorts them */
    size_t count;
    void **slots; /* a hash table of the same items, at most half full */
    size_t slot_count;
} Map;

void *map_find(const Map *map, const char *name);

/* The item of that name. If there is none, it is added: `size` zeroed bytes and a copy of `name`,
 * which must not change. */
void *map_obtain(Map *map, const char *name, size_t size) __attribute__((returns_nonnull));

/* `compare` gets the addresses of two pointers to items. */
void map_sort(Map *map, int (*compare)(const void *, const void *));
void map_sort_by_name(Map *map);

/* `release`, which may be NULL, frees what an item holds beside its name. */
void map_free(Map *map, void (*release)(void *item));

/* Strings, each once. `map.items` points at them, as `char **`, in the order of adding. */
typedef struct {
    Map map;
} StringSet;

/* Adds a copy, and returns whether it was new. */
bool string_set_add(StringSet *set, const char *string);
bool string_set_has(const StringSet *set, const char *string);
void string_set_free(StringSet *set);
