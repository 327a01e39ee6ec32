/* What has been learnt about the code objects of one process. */
#pragma once

#include "src/runtimes/python/runners.h"

/* The fields of a code object that are read. */
typedef struct {
    uint64_t file, name, lines;
    int flags, first_line;
} CodeFields;

typedef struct {
    uint64_t address, globals; /* the key; 0 in an unused entry */
    CodeFields fields;
    const Landmark *landmark; /* or NULL */
    /* The rest is set only for the project's own code. */
    char *file, *function;
    Text lines;
} Code;

/* All zeroes at first. */
typedef struct {
    Code entries[509];
} CodeCache;

/* Of a frame with that code object and those globals. Returns NULL if it is no code object. The
 * result holds until the next call. */
const Code *code_find(CodeCache *cache, const Heap *heap, const Program *program, uint64_t address,
                      uint64_t globals);

void code_free_cache(CodeCache *cache);
