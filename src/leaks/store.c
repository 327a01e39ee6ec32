#include "src/leaks/store.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"

/* Every list in a report has a limit, and together they stay well below this. Pages that are never
 * touched cost nothing. */
#define STORE_SIZE ((size_t)32 << 20)
#define BUCKETS 256

typedef struct Interned {
    const struct Interned *next;
    size_t size;
    alignas(max_align_t) char bytes[];
} Interned;

struct Store {
    size_t used; /* of `bytes` */
    const Interned *_Atomic buckets[BUCKETS];
    alignas(max_align_t) char bytes[];
};

Store *store_new(void) {
    return shared_memory(sizeof(Store) + STORE_SIZE);
}

void store_free(Store *store) {
    munmap(store, sizeof(Store) + STORE_SIZE);
}

void *store_reserve(Store *store, size_t size) {
    size_t rounded = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    void *room = must_have(rounded <= STORE_SIZE - store->used ? store->bytes + store->used : NULL);

    store->used += rounded;
    /* Room must be taken before it is written, or a successor would find it not zeroed. */
    atomic_signal_fence(memory_order_seq_cst);
    return room;
}

static size_t bucket_of(const unsigned char *bytes, size_t size) {
    uint32_t hash = 0;

    for (size_t i = 0; i < size; i++)
        hash = (hash + bytes[i]) * 2654435761U;
    return (hash >> 16) % BUCKETS;
}

const void *store_intern(Store *store, const void *bytes, size_t size) {
    if (!bytes)
        return NULL;

    const Interned *_Atomic *bucket = &store->buckets[bucket_of(bytes, size)];
    for (const Interned *known = *bucket; known; known = known->next)
        if (known->size == size && memcmp(known->bytes, bytes, size) == 0)
            return known->bytes;

    Interned *added = store_reserve(store, sizeof *added + size);
    added->next = *bucket;
    added->size = size;
    memcpy(added->bytes, bytes, size);
    *bucket = added;
    return added->bytes;
}

const char *store_string(Store *store, const char *string) {
    return store_intern(store, string, string ? strlen(string) + 1 : 0);
}
