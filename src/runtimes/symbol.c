#include "src/runtimes/symbol.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"

#define STEPS_MAX 256 /* through headers, a dynamic section, a hash chain or the libraries */
#define TABLE_SIZE_MAX ((size_t)16 << 20)

#define PEEK(peek, address, variable)                                                              \
    (peek_bytes(peek, address, &(variable), sizeof(variable)) == 0)

/* What a dynamic section says. Addresses are 0 for what it lacks. */
typedef struct {
    uint64_t base, symbols, strings, gnu_hash, debug;
} Tables;

bool symbol_find_executable(Peek *peek, uint64_t headers, uint64_t count, Executable *executable) {
    uint64_t linked_at = 0, dynamic = 0;
    ElfW(Phdr) header;

    for (uint64_t i = 0; i < count && i < STEPS_MAX; i++) {
        if (!PEEK(peek, headers + i * sizeof header, header))
            return false;
        if (header.p_type == PT_PHDR)
            linked_at = header.p_vaddr;
        /* A static executable has no PT_PHDR. Its program headers follow the file's header. */
        if (header.p_type == PT_LOAD && header.p_offset == 0 && !linked_at)
            linked_at = header.p_vaddr + sizeof(ElfW(Ehdr));
        if (header.p_type == PT_DYNAMIC)
            dynamic = header.p_vaddr;
    }
    executable->base = headers - linked_at;
    executable->dynamic = dynamic ? executable->base + dynamic : 0;
    return linked_at != 0;
}

static Tables read_tables(Peek *peek, uint64_t base, uint64_t dynamic) {
    Tables tables = {.base = base};
    ElfW(Dyn) entry;

    for (size_t i = 0; dynamic && i < STEPS_MAX; i++) {
        if (!PEEK(peek, dynamic + i * sizeof entry, entry) || entry.d_tag == DT_NULL)
            break;
        /* glibc adds the base to these in place, and musl does not. */
        uint64_t address = entry.d_un.d_ptr + (entry.d_un.d_ptr < base ? base : 0);
        if (entry.d_tag == DT_SYMTAB)
            tables.symbols = address;
        else if (entry.d_tag == DT_STRTAB)
            tables.strings = address;
        else if (entry.d_tag == DT_GNU_HASH)
            tables.gnu_hash = address;
        else if (entry.d_tag == DT_DEBUG)
            tables.debug = entry.d_un.d_ptr;
    }
    return tables;
}

static uint64_t address_if_named(Peek *peek, const Tables *tables, uint32_t index,
                                 const char *name) {
    ElfW(Sym) symbol;
    char found[64];

    if (PEEK(peek, tables->symbols + index * sizeof symbol, symbol) &&
        symbol.st_shndx != SHN_UNDEF &&
        peek_string(peek, tables->strings + symbol.st_name, found, sizeof found) == 0 &&
        strcmp(found, name) == 0)
        return tables->base + symbol.st_value;
    return 0;
}

/* A GNU hash table is a header, a Bloom filter, the buckets, and then each symbol's hash. A bucket
 * gives the first symbol of its chain, and the lowest bit of a hash ends the chain. */
static uint64_t look_up(Peek *peek, const Tables *tables, const char *name) {
    struct {
        uint32_t bucket_count, first_symbol, bloom_words, bloom_shift;
    } header;
    uint32_t hash = 5381, index, chained = 0;

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    if (!tables->gnu_hash || !PEEK(peek, tables->gnu_hash, header) || header.bucket_count == 0)
        return 0;
    uint64_t buckets = tables->gnu_hash + sizeof header + header.bloom_words * sizeof(ElfW(Addr));
    uint64_t hashes = buckets + header.bucket_count * sizeof index;
    if (!PEEK(peek, buckets + hash % header.bucket_count * sizeof index, index) || index == 0)
        return 0;

    for (size_t i = 0; i < STEPS_MAX && !(chained & 1); i++, index++) {
        if (!PEEK(peek, hashes + (index - header.first_symbol) * sizeof chained, chained))
            return 0;
        uint64_t address =
            (chained | 1) == (hash | 1) ? address_if_named(peek, tables, index, name) : 0;
        if (address)
            return address;
    }
    return 0;
}

uint64_t symbol_in_executable(Peek *peek, const Executable *executable, const char *name) {
    Tables tables = read_tables(peek, executable->base, executable->dynamic);
    return look_up(peek, &tables, name);
}

uint64_t symbol_in_process(Peek *peek, const Executable *executable, const char *name) {
    Tables tables = read_tables(peek, executable->base, executable->dynamic);
    struct r_debug linker;
    struct link_map object;

    /* The list that the dynamic linker keeps for debuggers starts with the executable. */
    if (!tables.debug || !PEEK(peek, tables.debug, linker))
        return 0;
    object.l_next = linker.r_map;
    for (size_t i = 0; i < STEPS_MAX && object.l_next; i++) {
        if (!PEEK(peek, (uintptr_t)object.l_next, object))
            return 0;
        tables = read_tables(peek, object.l_addr, (uintptr_t)object.l_ld);
        uint64_t address = look_up(peek, &tables, name);
        if (address)
            return address;
    }
    return 0;
}

static bool read_at(int file, uint64_t offset, void *bytes, size_t length) {
    return pread(file, bytes, length, (off_t)offset) == (ssize_t)length;
}

static bool read_section_header(int file, const ElfW(Ehdr) * header, size_t index,
                                ElfW(Shdr) * section) {
    return read_at(file, header->e_shoff + index * sizeof *section, section, sizeof *section);
}

/* Allocated, with a NUL after it; or NULL. */
static void *read_section(int file, const ElfW(Shdr) * section) {
    if (section->sh_size > TABLE_SIZE_MAX)
        return NULL;
    char *content = must_have(calloc(section->sh_size + 1, 1));
    if (!read_at(file, section->sh_offset, content, section->sh_size))
        release_memory(&content);
    return content;
}

uint64_t symbol_in_file(int file, const Executable *executable, const char *name) {
    ElfW(Ehdr) header;
    ElfW(Shdr) table = {0}, text;

    if (!read_at(file, 0, &header, sizeof header))
        return 0;
    /* Linkers put the symbol table near the end. */
    for (size_t i = header.e_shnum; i > 0 && table.sh_type != SHT_SYMTAB; i--)
        if (!read_section_header(file, &header, i - 1, &table))
            return 0;
    if (table.sh_type != SHT_SYMTAB || !read_section_header(file, &header, table.sh_link, &text))
        return 0;

    AUTO_FREE ElfW(Sym) *symbols = read_section(file, &table);
    AUTO_FREE char *strings = read_section(file, &text);
    for (size_t i = 0; symbols && strings && i < table.sh_size / sizeof *symbols; i++)
        if (symbols[i].st_shndx != SHN_UNDEF && symbols[i].st_name < text.sh_size &&
            strcmp(strings + symbols[i].st_name, name) == 0)
            return executable->base + symbols[i].st_value;
    return 0;
}

void symbol_find_sections(int file, const Executable *executable, Section *sections, size_t count) {
    ElfW(Ehdr) header;

    if (!read_at(file, 0, &header, sizeof header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
        header.e_shstrndx >= header.e_shnum)
        return;
    ElfW(Shdr) table = {.sh_offset = header.e_shoff, .sh_size = header.e_shnum * sizeof table};
    AUTO_FREE ElfW(Shdr) *all = read_section(file, &table);
    AUTO_FREE char *names = all ? read_section(file, &all[header.e_shstrndx]) : NULL;
    for (size_t i = 0; names && i < header.e_shnum; i++)
        for (Section *wanted = sections; wanted < sections + count; wanted++)
            if (all[i].sh_name < all[header.e_shstrndx].sh_size &&
                strcmp(names + all[i].sh_name, wanted->name) == 0)
                *wanted =
                    (Section){wanted->name, executable->base + all[i].sh_addr, all[i].sh_size};
}
