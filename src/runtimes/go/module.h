/* Where a Go program keeps the tables that its own runtime uses for tracebacks and reflection. They
 * survive stripping, which `go test` does to every binary. */
#pragma once

#include "src/runtimes/runtime.h"

#define GO_VERSIONS "1.19 to 1.26"

/* A Go slice, or a string if the capacity is left off. */
typedef struct {
    uint64_t start, length, capacity;
} Slice;

/* The start of runtime.moduledata, which all versions have in common. */
typedef struct {
    uint64_t header;
    Slice function_names, unit_files, file_names, pc_tables, functions, function_index;
    uint64_t buckets, lowest_pc, highest_pc, text, text_end;
    uint64_t plain_data, plain_data_end, data, data_end, bss, bss_end;
} ModuleTables;

typedef struct {
    unsigned minor; /* the 19 of 1.19 */
    ModuleTables tables;
    uint64_t types, function_data; /* what the offsets of types and of inline trees count from */
    Slice type_index;
} Module;

Recognition module_identify(const Program *program, Module *module, Error *why);

/* The string whose header is at `address`. Fails if it is empty; what does not fit is cut off. */
bool module_read_string(Peek *memory, uint64_t address, char *string, size_t size);
