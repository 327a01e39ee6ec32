/* Finding a global variable in another process of this machine's own word size. Its memory and its
 * executable are the payload's to fill, so nothing in them is trusted and every loop is bounded. */
#pragma once

#include <stdbool.h>

#include "src/runtimes/peek.h"

/* A running executable, as its program headers describe it. */
typedef struct {
    uint64_t base;    /* what is added to the addresses in its file */
    uint64_t dynamic; /* the address of its dynamic section, or 0 */
} Executable;

/* From AT_PHDR and AT_PHNUM of its auxiliary vector. */
bool symbol_find_executable(Peek *peek, uint64_t headers, uint64_t count, Executable *executable);

/* Each of these returns an address, or 0. */

/* Among those that the executable exports. */
uint64_t symbol_in_executable(Peek *peek, const Executable *executable, const char *name);

/* Where the dynamic linker finds it: in the executable, else in the first library that has it. */
uint64_t symbol_in_process(Peek *peek, const Executable *executable, const char *name);

/* In the symbol table of the executable's open file, which a static one has unless stripped. */
uint64_t symbol_in_file(int file, const Executable *executable, const char *name);

typedef struct {
    const char *name;
    uint64_t address, size; /* in the process; 0 if the file has no such section */
} Section;

/* Completes those of `sections` that the executable's open file has. */
void symbol_find_sections(int file, const Executable *executable, Section *sections, size_t count);
