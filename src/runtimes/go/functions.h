/* Go's tables of functions: what the code at an address is, and how large its frame. */
#pragma once

#include "src/runtimes/go/module.h"

#define FUNCTION_NAME_SIZE 256

/* runtime._func, as far as all versions have it in common. */
typedef struct {
    uint64_t address; /* of the record itself */
    uint64_t entry;   /* of its code */
    struct {
        uint32_t entry, name, arguments, defer_return;
        uint32_t frame_sizes, files, lines, table_count, unit;
    } record;
} Function;

/* One line of source. Several are at the same address if calls were inlined. */
typedef struct {
    char function[FUNCTION_NAME_SIZE]; /* with its package's whole path */
    char path[PATH_MAX];
    unsigned line;
} SourceLine;

bool function_find(Peek *memory, const Module *module, uint64_t pc, Function *function);

/* How far sp is at `pc` below where it was on entry. */
bool function_frame_size(Peek *memory, const Module *module, const Function *function, uint64_t pc,
                         int32_t *size);

/* The same at the place where that is the most. */
int32_t function_whole_frame_size(Peek *memory, const Module *module, const Function *function);

/* Reads the innermost line at `*pc`. If that was inlined, it moves `*pc` to the call that it stands
 * for, and else to 0. */
bool function_next_line(Peek *memory, const Module *module, const Function *function, uint64_t *pc,
                        SourceLine *line);
