/* The collector may move an object while it is being read. So each step looks the field up in the
 * class that the object has just then, and anything else at that address fails that test. The same
 * befalls the coloured references of ZGC, under which no object can be read. */
#include "src/runtimes/jvm/heap.h"

#include <string.h>

#include "base/escape.h"

#define FLAGS_MAX 4096
#define ANCESTORS_MAX 32
#define STRING_BYTES_MAX 2048

/* Where the entries of an Array<u1> or Array<u2> start. */
#define TABLE_START 4

/* The bits of a field's flags that each add a number to its entry in the stream. */
#define FIELD_OPTIONS 0x15U

#define COMPACT_CLASS_SHIFT 42

static void read_flags(Vm *vm) {
    uint64_t flag = vm_variable(vm, VM_FLAGS), count = vm_variable(vm, VM_FLAG_COUNT);
    char name[32];

    for (size_t i = 0; i < count && i < FLAGS_MAX; i++, flag += vm->layout.sizes[TYPE_FLAG]) {
        bool *value = NULL;
        if (peek_string(vm->memory, vm_field(vm, flag, FLAG_NAME), name, sizeof name) < 0)
            continue;
        if (strcmp(name, "UseCompressedOops") == 0)
            value = &vm->flags.has_narrow_objects;
        else if (strcmp(name, "UseCompressedClassPointers") == 0)
            value = &vm->flags.has_narrow_classes;
        else if (strcmp(name, "UseCompactObjectHeaders") == 0)
            value = &vm->flags.has_compact_headers;
        if (value)
            *value = vm_number(vm, vm_field(vm, flag, FLAG_ADDRESS), 1);
    }
    vm->flags.are_known = true;
}

static uint64_t widen(Vm *vm, uint64_t narrow, VmField base, VmField shift) {
    return narrow ? vm_variable(vm, base) + (narrow << vm_variable(vm, shift) % 32) : 0;
}

uint64_t heap_follow(Vm *vm, Reference reference) {
    if (!reference.is_narrow)
        return vm_word(vm, reference.address);
    return widen(vm, vm_number(vm, reference.address, 4), VM_OBJECT_BASE, VM_OBJECT_SHIFT);
}

static uint64_t class_of(Vm *vm, uint64_t object) {
    if (!object)
        return 0;
    if (!vm->flags.are_known)
        read_flags(vm);
    if (!vm->flags.has_narrow_classes)
        return vm_word(vm, object + 8);
    uint64_t narrow = vm->flags.has_compact_headers ? vm_word(vm, object) >> COMPACT_CLASS_SHIFT
                                                    : vm_number(vm, object + 8, 4);
    return widen(vm, narrow, VM_CLASS_BASE, VM_CLASS_SHIFT);
}

bool heap_class_name(Vm *vm, uint64_t object, char name[SYMBOL_SIZE]) {
    return vm_symbol(vm, vm_field(vm, class_of(vm, object), CLASS_NAME), name);
}

bool heap_is_a(Vm *vm, uint64_t object, const char *class_name) {
    char name[SYMBOL_SIZE];
    return heap_class_name(vm, object, name) && strcmp(name, class_name) == 0;
}

static bool is_named(Vm *vm, uint64_t class, uint64_t index, const char *wanted) {
    char name[SYMBOL_SIZE];
    return vm_constant(vm, vm_field(vm, class, CLASS_CONSTANTS), index, name) &&
           strcmp(name, wanted) == 0;
}

static uint32_t find_in_table(Vm *vm, uint64_t class, const char *name) {
    uint64_t at = vm_field(vm, class, CLASS_FIELD_TABLE) + TABLE_START;
    struct {
        uint16_t access, name, signature, initial_value, offset_low, offset_high;
    } field;

    for (uint64_t left = vm_field(vm, class, CLASS_FIELD_COUNT);
         left > 0 && vm_bytes(vm, at, &field, sizeof field); left--, at += sizeof field)
        if (is_named(vm, class, field.name, name))
            return ((uint32_t)field.offset_high << 16 | field.offset_low) >> 2;
    return 0;
}

/* The stream starts with the counts of the declared fields and of the JVM's own. */
static uint32_t find_in_stream(Vm *vm, uint64_t class, const char *name) {
    enum {
        NAME,
        SIGNATURE,
        OFFSET,
        ACCESS,
        FLAGS,
        NUMBERS
    };
    uint64_t at = vm_field(vm, class, CLASS_FIELD_STREAM) + TABLE_START;
    uint32_t field[NUMBERS], left = vm_unpack(vm, &at);

    vm_unpack(vm, &at);
    for (; left > 0 && vm->budget > 0 && left <= UINT16_MAX; left--) {
        for (size_t i = 0; i < NUMBERS; i++)
            field[i] = vm_unpack(vm, &at);
        if (is_named(vm, class, field[NAME], name))
            return field[OFFSET];
        for (int i = __builtin_popcount(field[FLAGS] & FIELD_OPTIONS); i > 0; i--)
            vm_unpack(vm, &at);
    }
    return 0;
}

/* Ancestors go first, since a suite's own subclass may reuse the name of a runner's field. */
static uint32_t find_offset(Vm *vm, uint64_t class, const char *name) {
    uint64_t line[ANCESTORS_MAX];
    size_t count = 0;
    uint32_t offset = 0;

    for (; class && count < ANCESTORS_MAX; class = vm_field(vm, class, CLASS_PARENT))
        line[count++] = class;
    while (count > 0 && !offset)
        offset =
            (vm->layout.version >= 21 ? find_in_stream : find_in_table)(vm, line[--count], name);
    return offset;
}

static uint64_t field_address(Vm *vm, uint64_t object, const char *name) {
    uint64_t class = class_of(vm, object);
    __typeof__(&vm->offsets[0]) known =
        &vm->offsets[(class >> 3 ^ class >> 10 ^ (uintptr_t)name) % OFFSET_SLOTS];

    if (!class)
        return 0;
    if (known->class != class || known->name != name || !known->offset) {
        known->class = class;
        known->name = name;
        known->offset = find_offset(vm, class, name);
    }
    return known->offset ? object + known->offset : 0;
}

uint64_t heap_field(Vm *vm, uint64_t object, const char *name) {
    uint64_t address = field_address(vm, object, name);
    return heap_follow(vm, (Reference){address, vm->flags.has_narrow_objects});
}

bool heap_flag(Vm *vm, uint64_t object, const char *name) {
    return vm_number(vm, field_address(vm, object, name), 1);
}

static void add_utf16(Text *text, const uint16_t *units, size_t count) {
    for (size_t i = 0; i < count; i++) {
        uint32_t code = units[i];
        if (code >> 10 == 0x36 && i + 1 < count && units[i + 1] >> 10 == 0x37)
            code = 0x10000 + ((code & 0x3ff) << 10 | (units[++i] & 0x3ffU));
        utf8_encode(text, code);
    }
}

/* A String holds an array of bytes, which are Latin-1 or, if its `coder` is set, UTF-16. */
bool heap_add_string(Vm *vm, uint64_t object, Text *text) {
    union {
        uint8_t latin1[STRING_BYTES_MAX];
        uint16_t utf16[STRING_BYTES_MAX / 2];
    } content;

    uint64_t array =
        heap_is_a(vm, object, "java/lang/String") ? heap_field(vm, object, "value") : 0;
    if (!heap_is_a(vm, array, "[B"))
        return false;
    uint64_t header = vm->flags.has_compact_headers ? 8 : vm->flags.has_narrow_classes ? 12 : 16;
    uint64_t size = vm_number(vm, array + header, 4);
    /* Before JDK 23, the elements start at a multiple of 8. */
    uint64_t start = header == 16 && vm->layout.version < 23 ? 24 : header + 4;
    if (size == 0 || size > sizeof content || !vm_bytes(vm, array + start, &content, size))
        return false;
    if (heap_flag(vm, object, "coder"))
        add_utf16(text, content.utf16, size / 2);
    else
        for (size_t i = 0; i < size; i++)
            utf8_encode(text, content.latin1[i]);
    return true;
}
