/* The functions of elfutils' libdw and libelf that the native runtime uses. */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/library.h"

// clang-format off
#define ELFUTILS_FUNCTIONS(F)                                                                      \
    F(elf_version) F(elf_begin) F(elf_cntl) F(elf_end) F(elf_nextscn) F(elf_getdata) F(elf_strptr) \
    F(elf_getshdrstrndx) F(gelf_getphdr) F(gelf_getshdr) F(gelf_getsym)                            \
    F(dwarf_getcfi_elf) F(dwarf_cfi_end) F(dwarf_cfi_addrframe) F(dwarf_frame_info)                \
    F(dwarf_frame_cfa) F(dwarf_frame_register)                                                     \
    F(dwarf_begin_elf) F(dwarf_get_units) F(dwarf_child) F(dwarf_siblingof) F(dwarf_tag)           \
    F(dwarf_ranges) F(dwarf_haspc) F(dwarf_attr) F(dwarf_attr_integrate) F(dwarf_formstring)       \
    F(dwarf_formudata) F(dwarf_getsrc_die) F(dwarf_lineno) F(dwarf_linesrc) F(dwarf_getsrcfiles)   \
    F(dwarf_filesrc)
// clang-format on

typedef struct {
    ELFUTILS_FUNCTIONS(LIBRARY_POINTER)
} Elfutils;

extern Elfutils elfutils;

/* Fills that in. Any thread may call it, any number of times. */
int elfutils_load(Error *error);
