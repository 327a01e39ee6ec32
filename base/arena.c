#include "base/arena.h"

#include <stdint.h>
#include <stdlib.h>

#define ALIGNMENT _Alignof(max_align_t)

static _Alignas(ALIGNMENT) char space[1 << 16];
static size_t used, alive;

void *arena_allocate(size_t size) {
    if (size >= sizeof space - used)
        return malloc(size);
    void *allocation = space + used;
    used += (size + ALIGNMENT - 1) & ~(ALIGNMENT - 1);
    alive++;
    return allocation;
}

void arena_free(void *allocation) {
    if ((uintptr_t)allocation - (uintptr_t)space >= sizeof space)
        free(allocation);
    else if (--alive == 0)
        used = 0;
}
