#include "src/runtimes/jvm/compiled.h"

#include <string.h>

#define CODE_HEAPS_MAX 8
#define HOPS_MAX 4096
#define SEGMENT_FREE 0xff

/* How many bytes of a loop may come before its safepoint, and after it. */
#define LOOP_SIZE_MAX 1024
#define LOOP_TAIL_MAX 24

/* The heap is cut into segments. For each, a byte of the map says how many to go back towards the
 * start of its block, and is 0 at that start. */
static uint64_t find_block(Vm *vm, uint64_t heap, uint64_t start, uint64_t pc) {
    uint64_t map = vm_field(vm, vm_member(vm, heap, CODE_HEAP_MAP), SPACE_START);
    uint64_t shift = vm_field(vm, heap, CODE_HEAP_SHIFT) % 32, segment = (pc - start) >> shift;

    for (int hop = 0; hop < HOPS_MAX; hop++) {
        uint8_t back;
        if (!vm_bytes(vm, map + segment, &back, 1) || back == SEGMENT_FREE || back > segment)
            break;
        if (back == 0)
            return start + (segment << shift);
        segment -= back;
    }
    return 0;
}

uint64_t compiled_find_blob(Vm *vm, uint64_t pc) {
    uint64_t heaps = vm_variable(vm, VM_CODE_HEAPS), items = vm_field(vm, heaps, LIST_ITEMS);
    uint64_t count = vm_field(vm, heaps, LIST_COUNT);

    for (size_t i = 0; i < count && i < CODE_HEAPS_MAX; i++) {
        uint64_t heap = vm_word(vm, items + i * 8), memory = vm_member(vm, heap, CODE_HEAP_MEMORY);
        uint64_t start = vm_field(vm, memory, SPACE_START);
        if (pc < start || pc >= vm_field(vm, memory, SPACE_END))
            continue;
        uint64_t block = find_block(vm, heap, start, pc);
        uint64_t blob = block + vm->layout.sizes[TYPE_CODE_BLOCK];
        return block && pc - blob < vm_field(vm, blob, BLOB_SIZE) ? blob : 0;
    }
    return 0;
}

bool compiled_is_method(Vm *vm, uint64_t blob) {
    char name[sizeof "nmethod"];
    return vm_bytes(vm, vm_field(vm, blob, BLOB_NAME), name, sizeof name) &&
           memcmp(name, "nmethod", sizeof name) == 0;
}

/* Where the parts of a compiled method are. JDK 23 and 25 each moved some out of the blob. */
typedef struct {
    uint64_t code;
    uint64_t points, points_end; /* the addresses that have a scope, in order */
    uint64_t scopes;
    uint64_t methods;
} Parts;

static Parts find_parts(Vm *vm, uint64_t blob) {
    if (vm->layout.version < 23)
        return (Parts){
            .code = vm_field(vm, blob, BLOB_CODE),
            .points = blob + vm_field(vm, blob, COMPILED_POINTS_OFFSET),
            .points_end = blob + vm_field(vm, blob, COMPILED_POINTS_END),
            .scopes = vm_field(vm, blob, COMPILED_SCOPES),
            .methods = blob + vm_field(vm, blob, COMPILED_METHODS_OFFSET),
        };

    uint64_t data = vm_field(vm, blob, COMPILED_IMMUTABLE_DATA);
    Parts parts = {
        .code = blob + vm_field(vm, blob, BLOB_CODE_OFFSET),
        .points = data + vm_field(vm, blob, COMPILED_POINTS_OFFSET),
        .scopes = data + vm_field(vm, blob, COMPILED_SCOPES_OFFSET),
    };
    parts.points_end = parts.scopes;
    if (vm->layout.version < 25)
        parts.methods = blob + vm_field(vm, blob, BLOB_DATA_OFFSET) +
                        vm_field(vm, blob, COMPILED_METHODS_OFFSET);
    else
        parts.methods =
            vm_field(vm, blob, BLOB_MUTABLE_DATA) + vm_field(vm, blob, BLOB_RELOCATION_SIZE);
    return parts;
}

static int64_t offset_at(Vm *vm, uint64_t point) {
    return (int32_t)vm_field(vm, point, POINT_PC_OFFSET);
}

/* The first at or after that offset in the code, or the end of them. */
static uint64_t find_point(Vm *vm, const Parts *parts, int64_t offset) {
    uint64_t size = vm->layout.sizes[TYPE_POINT];
    uint64_t low = 0, high = (parts->points_end - parts->points) / size;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (offset_at(vm, parts->points + middle * size) < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return parts->points + low * size;
}

uint32_t compiled_scope_of_call(Vm *vm, uint64_t blob, uint64_t return_address) {
    Parts parts = find_parts(vm, blob);
    int64_t offset = (int64_t)(return_address - parts.code);
    uint64_t point = find_point(vm, &parts, offset);

    if (point >= parts.points_end || offset_at(vm, point) != offset)
        return 0;
    return (uint32_t)vm_field(vm, point, POINT_SCOPE);
}

/* At the end of each round, a loop checks for a safepoint by `test eax, [REGISTER]`. */
static bool is_poll(Vm *vm, uint64_t address) {
    uint8_t code[3];

    if (!vm_bytes(vm, address, code, sizeof code))
        return false;
    const uint8_t *opcode = code + (code[0] == 0x41);
    return opcode[0] == 0x85 && (opcode[1] & 0xb8) == 0;
}

uint32_t compiled_scope_of_loop(Vm *vm, uint64_t blob, uint64_t pc) {
    Parts parts = find_parts(vm, blob);
    int64_t offset = (int64_t)(pc - parts.code);
    uint64_t point = find_point(vm, &parts, offset - LOOP_TAIL_MAX);

    for (int i = 0; i < LOOP_SIZE_MAX && point < parts.points_end; i++) {
        int64_t own = offset_at(vm, point);
        if (own - LOOP_SIZE_MAX > offset)
            break;
        if (is_poll(vm, parts.code + (uint64_t)own))
            return (uint32_t)vm_field(vm, point, POINT_SCOPE);
        point += vm->layout.sizes[TYPE_POINT];
    }
    return 0;
}

Scope compiled_read_scope(Vm *vm, uint64_t blob, uint32_t scope) {
    Parts parts = find_parts(vm, blob);
    uint64_t at = parts.scopes + scope;
    Scope read = {.caller = vm_unpack(vm, &at)};

    /* The method's index and the offset are each stored plus one. */
    uint64_t index = vm_unpack(vm, &at);
    read.method = index ? vm_word(vm, parts.methods + (index - 1) * 8) : 0;
    read.offset = (int)(vm_unpack(vm, &at) - 1);
    uint32_t locals = vm_unpack(vm, &at);
    read.locals = locals ? parts.scopes + locals : 0;
    return read;
}
