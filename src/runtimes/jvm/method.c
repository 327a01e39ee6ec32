#include "src/runtimes/jvm/method.h"

#include <stdlib.h>
#include <string.h>

#define HAS_LINE_TABLE 1
#define LINE_ENTRIES_MAX 65536
#define LINE_ENTRY_LONG 0xff

static JavaMethod *read_names(Vm *vm, JavaMethod known) {
    char class_name[SYMBOL_SIZE], name[SYMBOL_SIZE], source_file[SYMBOL_SIZE];

    known.class = vm_field(vm, known.constants, CONSTANTS_CLASS);
    if (vm_field(vm, known.class, CLASS_CONSTANTS) == 0 ||
        !vm_symbol(vm, vm_field(vm, known.class, CLASS_NAME), class_name) ||
        !vm_constant(vm, known.constants, known.name_index, name))
        return NULL;
    vm_constant(vm, known.constants, vm_field(vm, known.constants, CONSTANTS_SOURCE_FILE),
                source_file);

    JavaMethod *method = must_have(
        malloc(sizeof *method + strlen(class_name) + strlen(name) + strlen(source_file) + 3));
    char *text = (char *)(method + 1);
    *method = known;
    method->class_name = text;
    method->name = text = stpcpy(text, class_name) + 1;
    method->source_file = text = stpcpy(text, name) + 1;
    stpcpy(text, source_file);
    return method;
}

const JavaMethod *method_at(Vm *vm, uint64_t address) {
    JavaMethod **slot = &vm->methods[(address >> 3 ^ address >> 13) % METHOD_SLOTS];
    JavaMethod now = {address, vm_field(vm, address, METHOD_BODY)};

    /* A class can be unloaded, and its memory given to another. */
    now.constants = vm_field(vm, now.body, BODY_CONSTANTS);
    now.name_index = vm_field(vm, now.body, BODY_NAME);
    if (!*slot || memcmp(*slot, &now, offsetof(JavaMethod, class)) != 0) {
        free(*slot);
        *slot = read_names(vm, now);
    }
    return *slot;
}

int method_offset_of(Vm *vm, const JavaMethod *method, uint64_t address) {
    uint64_t offset = address - (method->body + vm->layout.sizes[TYPE_BODY]);
    return offset < vm_field(vm, method->body, BODY_CODE_SIZE) ? (int)offset : -1;
}

/* The table follows the bytecode. Each entry is the step from the one before, in offset and in
 * line: five and three bits of one byte, or else two packed numbers. The entries are in no order.
 */
unsigned method_line(Vm *vm, const JavaMethod *method, int offset) {
    uint64_t at =
        method->body + vm->layout.sizes[TYPE_BODY] + vm_field(vm, method->body, BODY_CODE_SIZE);
    int64_t start = 0, line = 0, best_start = -1, best_line = 0;

    if (offset < 0 || !(vm_field(vm, method->body, BODY_FLAGS) & HAS_LINE_TABLE))
        return 0;
    for (size_t i = 0; i < LINE_ENTRIES_MAX && best_start != offset; i++) {
        uint8_t byte;
        if (!vm_bytes(vm, at++, &byte, 1))
            return 0;
        if (byte == 0)
            break;
        start += byte == LINE_ENTRY_LONG ? vm_unpack_signed(vm, &at) : byte >> 3;
        line += byte == LINE_ENTRY_LONG ? vm_unpack_signed(vm, &at) : byte & 7;
        if (start <= offset && start >= best_start) {
            best_start = start;
            best_line = line;
        }
    }
    return best_line > 0 && best_line <= UINT16_MAX ? (unsigned)best_line : 0;
}

void method_forget_all(Vm *vm) {
    for (size_t i = 0; i < METHOD_SLOTS; i++)
        release_memory(&vm->methods[i]);
}
