/* The three formats are described in CPython's Objects/lnotab_notes.txt and
 * InternalDocs/code_objects.md. Each is a row of entries that cover the instructions in order, and
 * that give each line as a step from the one before. Sums are unsigned, so that a damaged table can
 * make them wrap but not overflow. */
#include "src/runtimes/python/lines.h"

#include <limits.h>
#include <stdint.h>

typedef struct {
    const uint8_t *at, *end;
} Input;

/* 3.9: each pair of bytes says how far it is to the next line's code, and the step to that line. */
static unsigned find_in_3_9(Input input, unsigned line, size_t offset) {
    for (size_t start = 0; input.end - input.at >= 2; input.at += 2) {
        start += input.at[0];
        if (start > offset)
            break;
        line += (unsigned)(int8_t)input.at[1];
    }
    return line;
}

/* 3.10: each pair is the length of some code, and the step to its line or INT8_MIN for none. */
static unsigned find_in_3_10(Input input, unsigned line, size_t offset) {
    for (size_t end = 0; input.end - input.at >= 2; input.at += 2) {
        int8_t step = (int8_t)input.at[1];
        line += step == INT8_MIN ? 0 : (unsigned)step;
        end += input.at[0];
        if (end > offset)
            return line;
    }
    return 0;
}

/* It has six bits in each byte, the lowest first, and its sign in the lowest bit of all. */
static unsigned read_step(Input *input) {
    unsigned value = 0;

    for (unsigned shift = 0; input->at < input->end && shift < 32; shift += 6) {
        value |= (*input->at & 0x3fU) << shift;
        if (!(*input->at++ & 0x40))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: only the first byte of an entry has its top bit set. It holds the entry's form and the
 * number of instructions. Columns follow, which are skipped. */
static unsigned find_in_3_11(Input input, unsigned line, size_t offset) {
    enum {
        FORM_STEP_0 = 10,
        FORM_NO_COLUMNS = 13,
        FORM_LONG = 14,
        FORM_NO_LINE = 15
    };

    for (size_t end = 0; input.at < input.end;) {
        unsigned first = *input.at++, form = first >> 3 & 0xf;
        if (!(first & 0x80))
            continue;
        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_step(&input);
        else if (form >= FORM_STEP_0 && form != FORM_NO_LINE)
            line += form - FORM_STEP_0;
        end += ((first & 7) + 1) * sizeof(uint16_t);
        if (end > offset)
            return line;
    }
    return 0;
}

unsigned lines_find(unsigned minor, const Text *table, int first_line, size_t offset) {
    const uint8_t *start = (const uint8_t *)text_string(table);
    Input input = {start, start + table->length};
    unsigned line = minor == 9    ? find_in_3_9(input, (unsigned)first_line, offset)
                    : minor == 10 ? find_in_3_10(input, (unsigned)first_line, offset)
                                  : find_in_3_11(input, (unsigned)first_line, offset);

    return line <= INT_MAX ? line : 0;
}
