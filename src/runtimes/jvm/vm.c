#include "src/runtimes/jvm/vm.h"

#define READS_MAX 200000

void vm_begin(Vm *vm, Peek *memory) {
    vm->memory = memory;
    vm->budget = READS_MAX;
}

bool vm_bytes(Vm *vm, uint64_t address, void *bytes, size_t size) {
    return address >= PEEK_BLOCK && vm->budget-- > 0 &&
           peek_bytes(vm->memory, address, bytes, size) == 0;
}

uint64_t vm_number(Vm *vm, uint64_t address, size_t size) {
    uint64_t value = 0;
    return vm_bytes(vm, address, &value, size) ? value : 0;
}

uint64_t vm_word(Vm *vm, uint64_t address) {
    return vm_number(vm, address, 8);
}

uint64_t vm_variable(Vm *vm, VmField variable) {
    return vm_number(vm, vm->layout.fields[variable].offset, vm->layout.fields[variable].size);
}

uint64_t vm_member(const Vm *vm, uint64_t structure, VmField field) {
    return structure ? structure + vm->layout.fields[field].offset : 0;
}

uint64_t vm_field(Vm *vm, uint64_t structure, VmField field) {
    return vm_number(vm, vm_member(vm, structure, field), vm->layout.fields[field].size);
}

bool vm_symbol(Vm *vm, uint64_t symbol, char text[SYMBOL_SIZE]) {
    uint64_t length = vm_field(vm, symbol, SYMBOL_LENGTH);

    if (length >= SYMBOL_SIZE || !vm_bytes(vm, vm_member(vm, symbol, SYMBOL_TEXT), text, length))
        length = 0;
    text[length] = '\0';
    return length > 0;
}

bool vm_constant(Vm *vm, uint64_t constants, uint64_t index, char text[SYMBOL_SIZE]) {
    uint64_t slot = constants + vm->layout.sizes[TYPE_CONSTANTS] + index * 8;
    return vm_symbol(vm, constants && index ? vm_word(vm, slot) : 0, text);
}

/* Each byte is worth 64 times the one before, and one below 192 is the last. From JDK 20, each is
 * stored plus one, so that none is zero. */
uint32_t vm_unpack(Vm *vm, uint64_t *at) {
    uint32_t sum = 0, bias = vm->layout.version >= 20;

    for (unsigned place = 0; place < 5; place++) {
        uint32_t byte = (uint32_t)vm_number(vm, (*at)++, 1);
        if (byte < bias)
            return 0;
        sum += (byte - bias) << 6 * place;
        if (byte < 192)
            break;
    }
    return sum;
}

int32_t vm_unpack_signed(Vm *vm, uint64_t *at) {
    uint32_t value = vm_unpack(vm, at);
    return (int32_t)(value >> 1 ^ -(value & 1));
}
