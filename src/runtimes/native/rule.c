/* libdw's tables may be used by only one thread at a time, and a reader may hold no lock. So a
 * thread takes the tables out of a small pool and puts them back afterwards. One that finds none
 * there reads its own. The pool also bounds the memory that a suite of many binaries takes. */
#include "src/runtimes/native/rule.h"

#include <dwarf.h>
#include <stdatomic.h>
#include <stdlib.h>

#define POOL_SIZE 16
#define ROWS_MAX 256

/* DWARF's numbers for the registers of x86-64. */
enum {
    REGISTER_FIRST_ARGUMENT = 5,
    REGISTER_FP = 6,
    REGISTER_SP = 7,
    REGISTER_RETURN = 16
};

typedef struct {
    const Binary *binary;
    Elf *elf;
    Dwarf_CFI *frames; /* NULL if the binary has none */
} Tables;

static Tables *_Atomic pool[POOL_SIZE];

static void free_tables(Tables *tables) {
    if (!tables)
        return;
    if (tables->frames)
        elfutils.dwarf_cfi_end(tables->frames);
    elfutils.elf_end(tables->elf);
    free(tables);
}

static Tables *take_tables(const Binary *binary, int root) {
    Tables *tables = atomic_exchange(&pool[binary->number % POOL_SIZE], NULL);

    if (tables && tables->binary == binary)
        return tables;
    free_tables(tables);
    AUTO_CLOSE int file = binary_open(binary, root);
    Elf *elf = file < 0 ? NULL : elfutils.elf_begin(file, ELF_C_READ, NULL);
    if (!elf)
        return NULL;
    tables = must_have(malloc(sizeof *tables));
    *tables = (Tables){binary, elf, elfutils.dwarf_getcfi_elf(elf)};
    elfutils.elf_cntl(elf, ELF_C_FDDONE);
    return tables;
}

typedef enum {
    KEPT_AS_IT_WAS,
    KEPT_ON_STACK,
    KEPT_IN_REGISTER,
    KEPT_OTHERWISE
} Keeping;

/* Where the caller's value of a register is. `where` gets the offset or the other register. */
static Keeping find_register(Dwarf_Frame *frame, int number, int32_t *where) {
    Dwarf_Op room[3], *steps;
    size_t count;

    *where = 0;
    if (elfutils.dwarf_frame_register(frame, number, room, &steps, &count) < 0)
        return KEPT_OTHERWISE;
    if (count == 0)
        return steps ? KEPT_OTHERWISE : KEPT_AS_IT_WAS;
    *where = (int32_t)steps[count - 1].number;
    if (count == 2 && steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst)
        return KEPT_ON_STACK;
    return count == 1 && steps[0].atom == DW_OP_regx ? KEPT_IN_REGISTER : KEPT_OTHERWISE;
}

/* One rule holds for a row of addresses, from `start` to before `end`. */
static Rule read_row(Dwarf_CFI *frames, uint64_t address, Dwarf_Addr *start, Dwarf_Addr *end) {
    AUTO_FREE Dwarf_Frame *frame = NULL;
    Rule rule = {RULE_END};
    Dwarf_Op *top;
    size_t count;
    int32_t where;

    if (!frames || elfutils.dwarf_cfi_addrframe(frames, address, &frame) < 0)
        return (Rule){RULE_MISSING};
    if (elfutils.dwarf_frame_info(frame, start, end, NULL) != REGISTER_RETURN ||
        elfutils.dwarf_frame_cfa(frame, &top, &count) < 0 || count != 1 ||
        top->atom != DW_OP_bregx || top->number2 > INT32_MAX)
        return rule;
    rule.top = (int32_t)top->number2;

    Keeping fp = find_register(frame, REGISTER_FP, &rule.saved_fp);
    Keeping pc = find_register(frame, REGISTER_RETURN, &where);
    if (fp != KEPT_AS_IT_WAS && fp != KEPT_ON_STACK)
        return rule;
    if (pc == KEPT_IN_REGISTER && where == REGISTER_FIRST_ARGUMENT && top->number == REGISTER_SP)
        rule.kind = RULE_VFORK;
    else if (pc == KEPT_ON_STACK && where == -8 && top->number == REGISTER_SP)
        rule.kind = RULE_FROM_SP;
    else if (pc == KEPT_ON_STACK && where == -8 && top->number == REGISTER_FP)
        rule.kind = RULE_FROM_FP;
    return rule;
}

/* Goes back to the row in which fp has been pushed but not yet set. Its end is the body's start. */
static uint32_t find_body(Dwarf_CFI *frames, Dwarf_Addr start) {
    Dwarf_Addr end;

    for (int i = 0; i < ROWS_MAX; i++) {
        Rule rule = read_row(frames, start - 1, &start, &end);
        if (rule.kind == RULE_FROM_SP && rule.top == 16)
            return (uint32_t)end;
        if (rule.kind != RULE_FROM_SP && rule.kind != RULE_FROM_FP)
            break;
    }
    return 0;
}

Rule rule_find(const Binary *binary, int root, uint64_t address) {
    Tables *tables = take_tables(binary, root);
    Dwarf_Addr start = 0, end;

    if (!tables)
        return (Rule){RULE_END};
    Rule rule = read_row(tables->frames, address, &start, &end);
    if (rule.kind == RULE_FROM_FP)
        rule.body = find_body(tables->frames, start);
    free_tables(atomic_exchange(&pool[binary->number % POOL_SIZE], tables));
    return rule;
}
