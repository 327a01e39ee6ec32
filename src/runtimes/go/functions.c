/* The format is that of Go's runtime/symtab.go. A function has tables that give a value for each
 * range of its code: the size of the frame, the file, the line, and the inlined call if there is
 * one. */
#include "src/runtimes/go/functions.h"

#include <errno.h>

#ifdef __aarch64__
#define INSTRUCTION_SIZE 4
#else
#define INSTRUCTION_SIZE 1
#endif

#define RANGES_MAX 32768

/* The places of these two among a function's tables and its data. */
#define TABLE_OF_INLINING 2
#define DATA_OF_INLINING 3

bool function_find(Peek *memory, const Module *module, uint64_t pc, Function *function) {
    const ModuleTables *tables = &module->tables;
    const size_t entry_size = 2 * sizeof(uint32_t); /* the offsets of the code and of the record */
    uint64_t low = 0, high = (uint32_t)(tables->function_index.length - 1);

    if (pc < tables->lowest_pc || pc >= tables->highest_pc)
        return false;
    while (high - low > 1) {
        uint64_t middle = (low + high) / 2;
        if (peek_u32(memory, tables->function_index.start + middle * entry_size) <=
            pc - tables->text)
            low = middle;
        else
            high = middle;
    }
    uint64_t entry = tables->function_index.start + low * entry_size;
    function->address = tables->functions.start + peek_u32(memory, entry + sizeof(uint32_t));
    if (peek_bytes(memory, function->address, &function->record, sizeof function->record) < 0)
        return false;
    function->entry = tables->text + function->record.entry;
    return function->entry <= pc;
}

/* A place in a table: `value` holds for the code up to `end`. */
typedef struct {
    uint64_t at, end;
    uint32_t value;
    size_t count;
} Range;

static uint32_t read_varint(Peek *memory, uint64_t *at) {
    uint32_t value = 0;
    uint8_t byte = 0x80;

    for (unsigned shift = 0; shift < 32 && (byte & 0x80); shift += 7) {
        if (peek_bytes(memory, (*at)++, &byte, 1) < 0)
            return 0;
        value |= (byte & 0x7fU) << shift;
    }
    return value;
}

static Range before_first_range(const Module *module, const Function *function, uint32_t table) {
    return (Range){table ? module->tables.pc_tables.start + table : 0, function->entry, UINT32_MAX};
}

/* An entry is the step to the next value, with its sign in the lowest bit, and then the length of
 * the range. A step of 0 ends the table, unless it is the first. */
static bool next_range(Peek *memory, Range *range) {
    if (!range->at || range->count == RANGES_MAX)
        return false;
    uint32_t step = read_varint(memory, &range->at);
    if (step == 0 && range->count > 0)
        return false;
    range->count++;
    range->value += step & 1 ? ~(step >> 1) : step >> 1;
    range->end += (uint64_t)read_varint(memory, &range->at) * INSTRUCTION_SIZE;
    return true;
}

static bool find_value(Peek *memory, const Module *module, const Function *function, uint32_t table,
                       uint64_t pc, int32_t *value) {
    for (Range range = before_first_range(module, function, table); next_range(memory, &range);)
        if (pc < range.end) {
            *value = (int32_t)range.value;
            return true;
        }
    return false;
}

bool function_frame_size(Peek *memory, const Module *module, const Function *function, uint64_t pc,
                         int32_t *size) {
    return find_value(memory, module, function, function->record.frame_sizes, pc, size);
}

int32_t function_whole_frame_size(Peek *memory, const Module *module, const Function *function) {
    Range range = before_first_range(module, function, function->record.frame_sizes);
    int32_t most = 0;

    while (next_range(memory, &range))
        if ((int32_t)range.value > most)
            most = (int32_t)range.value;
    return most;
}

/* The address of the runtime.inlinedCall at `pc`, or 0. After the record come the first line (from
 * 1.20), a word that ends with the number of data, and then the offsets of the tables and
 * those of the data. */
static uint64_t find_inlined_call(Peek *memory, const Module *module, const Function *function,
                                  uint64_t pc) {
    const size_t size = sizeof(uint32_t);
    uint64_t tables = function->address + sizeof function->record + (module->minor >= 20) * size;
    uint32_t data_count = peek_u32(memory, tables) >> 24;
    int32_t index;

    tables += size;
    if (function->record.table_count <= TABLE_OF_INLINING || data_count <= DATA_OF_INLINING)
        return 0;
    uint32_t table = peek_u32(memory, tables + TABLE_OF_INLINING * size);
    uint64_t data = tables + function->record.table_count * size;
    uint32_t tree = peek_u32(memory, data + DATA_OF_INLINING * size);
    if (tree == UINT32_MAX || !find_value(memory, module, function, table, pc, &index) || index < 0)
        return 0;
    return module->function_data + tree + (uint64_t)index * (module->minor >= 20 ? 16 : 20);
}

bool function_next_line(Peek *memory, const Module *module, const Function *function, uint64_t *pc,
                        SourceLine *line) {
    const ModuleTables *tables = &module->tables;
    uint64_t here = *pc, call = find_inlined_call(memory, module, function, here);
    uint32_t name = function->record.name;
    int32_t file, number;

    *pc = 0;
    if (call) {
        uint64_t name_at = call + (module->minor >= 20 ? 4 : 12);
        name = peek_u32(memory, name_at);
        *pc = function->entry + peek_u32(memory, name_at + sizeof name);
    }
    int r = peek_string(memory, tables->function_names.start + name, line->function,
                        sizeof line->function);
    if (r < 0 && r != -ENAMETOOLONG)
        return false;

    line->line = 0;
    line->path[0] = '\0';
    if (!find_value(memory, module, function, function->record.files, here, &file) ||
        !find_value(memory, module, function, function->record.lines, here, &number) || file < 0)
        return true;
    /* The compiler puts the jump of an empty loop on line 1, after an instruction with the true
     * line. */
    if (number == 1 && here > function->entry)
        find_value(memory, module, function, function->record.lines, here - 1, &number);
    uint64_t index = (uint64_t)function->record.unit + (uint64_t)file;
    uint32_t path = peek_u32(memory, tables->unit_files.start + index * sizeof path);
    if (peek_string(memory, tables->file_names.start + path, line->path, sizeof line->path) < 0)
        line->path[0] = '\0';
    line->line = number > 0 ? (unsigned)number : 0;
    return true;
}
