/* libdw can find the unit and the scopes of an address itself. But it relies on a table that clang
 * does not write, and searches a whole unit anew for each address. So the units of a binary, and
 * the functions of a unit, are indexed here when they are first needed. */
#include "src/runtimes/native/source.h"

#include <dwarf.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/path.h"

#define NESTING_MAX 64

typedef struct {
    uint64_t start, end;
    union {
        struct Unit *unit;
        Dwarf_Die function;
        const char *symbol;
    };
} Span;

typedef struct {
    bool is_made;
    Span *spans;
    size_t count;
} Index;

typedef struct Unit {
    Dwarf_Die die;     /* with the addresses and the lines */
    Dwarf_Die entries; /* the same, or its other half in a .dwo file */
    const char *directory;
    Index functions;
} Unit;

typedef struct {
    Elf *elf; /* NULL if the file is gone */
    Index units, symbols;
} Source;

static Source *sources[BINARIES_MAX];

static void index_add(Index *index, Span span) {
    /* The linker leaves the functions that it has discarded at address 0 or 1. */
    if (span.start <= 1 || span.end <= span.start)
        return;
    index->spans = array_grow(index->spans, index->count, sizeof span);
    index->spans[index->count++] = span;
}

static void index_add_ranges(Index *index, Dwarf_Die *die, Span span) {
    Dwarf_Addr base;

    for (ptrdiff_t at = 0;
         (at = elfutils.dwarf_ranges(die, at, &base, &span.start, &span.end)) > 0;)
        index_add(index, span);
}

static int compare_spans(const void *a, const void *b) {
    const Span *first = a, *second = b;
    return (first->start > second->start) - (first->start < second->start);
}

static void index_finish(Index *index) {
    if (index->count > 0)
        qsort(index->spans, index->count, sizeof(Span), compare_spans);
    index->is_made = true;
}

static int compare_with_span(const void *key, const void *item) {
    const uint64_t *address = key;
    const Span *span = item;
    return (*address >= span->end) - (*address < span->start);
}

static Span *index_find(const Index *index, uint64_t address) {
    if (index->count == 0)
        return NULL;
    return bsearch(&address, index->spans, index->count, sizeof(Span), compare_with_span);
}

static Source *obtain_source(const Binary *binary) {
    Source **source = &sources[binary->number];

    if (!*source) {
        AUTO_CLOSE int file = binary_open(binary, AT_FDCWD);
        *source = must_have(calloc(1, sizeof **source));
        (*source)->elf = file < 0 ? NULL : elfutils.elf_begin(file, ELF_C_READ_MMAP, NULL);
        elfutils.elf_cntl((*source)->elf, ELF_C_FDREAD);
    }
    return *source;
}

static const char *string_attribute(Dwarf_Die *die, unsigned name) {
    Dwarf_Attribute attribute;
    const char *value =
        elfutils.dwarf_formstring(elfutils.dwarf_attr_integrate(die, name, &attribute));
    return value ? value : "";
}

static bool number_attribute(Dwarf_Die *die, unsigned name, Dwarf_Word *value) {
    Dwarf_Attribute attribute;
    return elfutils.dwarf_formudata(elfutils.dwarf_attr(die, name, &attribute), value) == 0;
}

static void index_units(Source *source) {
    Dwarf *dwarf = elfutils.dwarf_begin_elf(source->elf, DWARF_C_READ, NULL);
    Dwarf_Die die, split;
    uint8_t type;

    for (Dwarf_CU *at = NULL;
         dwarf && elfutils.dwarf_get_units(dwarf, at, &at, NULL, &type, &die, &split) == 0;) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        const char *directory = string_attribute(&die, DW_AT_comp_dir);
        /* Rust's own library is in every stack, and is slow to read. */
        if (string_after(directory, "/rustc/"))
            continue;
        Unit *unit = must_have(malloc(sizeof *unit));
        *unit = (Unit){die, type == DW_UT_skeleton && split.cu ? split : die, directory};
        size_t before = source->units.count;
        index_add_ranges(&source->units, &die, (Span){.unit = unit});
        if (source->units.count == before)
            free(unit);
    }
    index_finish(&source->units);
}

/* A function can be defined in a namespace, a type or, as a lambda is, another function. */
static void index_functions(Unit *unit) {
    Dwarf_Die path[NESTING_MAX];
    size_t depth = elfutils.dwarf_child(&unit->entries, &path[0]) == 0;

    while (depth > 0) {
        Dwarf_Die *die = &path[depth - 1];
        int tag = elfutils.dwarf_tag(die);

        if (tag == DW_TAG_subprogram)
            index_add_ranges(&unit->functions, die, (Span){.function = *die});
        if (tag != DW_TAG_inlined_subroutine && depth < NESTING_MAX &&
            elfutils.dwarf_child(die, &path[depth]) == 0) {
            depth++;
            continue;
        }
        while (depth > 0 && elfutils.dwarf_siblingof(&path[depth - 1], &path[depth - 1]) != 0)
            depth--;
    }
    index_finish(&unit->functions);
}

/* Fills in the function at that address and those inlined there, outermost first, and counts them.
 * Returns -1 if they do not fit. */
static int find_functions(Unit *unit, uint64_t address, Dwarf_Die functions[NESTING_MAX]) {
    if (!unit->functions.is_made)
        index_functions(unit);
    Span *span = index_find(&unit->functions, address);
    if (!span)
        return 0;

    Dwarf_Die die = functions[0] = span->function;
    int count = 1;
    for (int r = elfutils.dwarf_child(&die, &die); r == 0;) {
        if (elfutils.dwarf_haspc(&die, address) != 1) {
            r = elfutils.dwarf_siblingof(&die, &die);
            continue;
        }
        if (count == NESTING_MAX)
            return -1;
        if (elfutils.dwarf_tag(&die) == DW_TAG_inlined_subroutine)
            functions[count++] = die;
        r = elfutils.dwarf_child(&die, &die);
    }
    return count;
}

static void add_frame(const Unit *unit, const Project *project, Frame frame, Reading *reading) {
    if (!frame.file)
        return;
    /* A path that stays relative could be anyone's: every crate has a src/lib.rs. */
    if (frame.file[0] != '/' && unit->directory[0] != '/')
        return;
    AUTO_FREE char *path = path_join(unit->directory, frame.file);
    reading_add_frame(reading, project, path, frame.line, frame.function);
}

static Frame call_of_inlined(Unit *unit, Dwarf_Die *inlined) {
    Dwarf_Files *files;
    Dwarf_Word file, line;

    if (!number_attribute(inlined, DW_AT_call_file, &file) ||
        !number_attribute(inlined, DW_AT_call_line, &line) ||
        elfutils.dwarf_getsrcfiles(&unit->die, &files, NULL) != 0)
        return (Frame){0};
    return (Frame){elfutils.dwarf_filesrc(files, file, NULL, NULL), (unsigned)line};
}

void source_add_frames(CodePlace place, const Project *project, Reading *reading) {
    const Binary *binary = binary_by_number(place.binary);
    Dwarf_Die functions[NESTING_MAX];
    int number;

    if (!binary || !binary->has_lines)
        return;
    Source *source = obtain_source(binary);
    if (!source->units.is_made)
        index_units(source);
    Span *span = index_find(&source->units, place.address);
    Dwarf_Line *line = span ? elfutils.dwarf_getsrc_die(&span->unit->die, place.address) : NULL;
    if (!line || elfutils.dwarf_lineno(line, &number) != 0)
        return;

    Frame frame = {elfutils.dwarf_linesrc(line, NULL, NULL), (unsigned)number, ""};
    int count = find_functions(span->unit, place.address, functions);
    if (count == 0)
        add_frame(span->unit, project, frame, reading);
    for (int i = count - 1; i >= 0; i--) {
        frame.function = string_attribute(&functions[i], DW_AT_name);
        add_frame(span->unit, project, frame, reading);
        frame = call_of_inlined(span->unit, &functions[i]);
    }
}

static void add_symbol(const char *name, uint64_t address, uint64_t size, void *index) {
    index_add(index, (Span){address, address + size, .symbol = name});
}

const char *source_symbol(CodePlace place) {
    const Binary *binary = binary_by_number(place.binary);

    if (!binary || !binary->has_runner)
        return "";
    Source *source = obtain_source(binary);
    if (!source->symbols.is_made) {
        binary_visit_functions(source->elf, add_symbol, &source->symbols);
        index_finish(&source->symbols);
    }
    Span *span = index_find(&source->symbols, place.address);
    return span ? span->symbol : "";
}
