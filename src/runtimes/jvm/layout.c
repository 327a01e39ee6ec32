#include "src/runtimes/jvm/layout.h"

#include <string.h>

#define ENTRIES_MAX 4096
#define NAME_SIZE 80

#define VM_FIELD_ROW(constant, oldest, newest, name) [constant] = {name, oldest, newest},
static const struct {
    const char *name;
    unsigned oldest, newest;
} fields[] = {VM_FIELDS(VM_FIELD_ROW)};

static const struct {
    const char *name;
    VmField field;
} other_spellings[] = {
    {"ConstMethod::_flags._flags", BODY_FLAGS},
    {"CompressedOops::_narrow_oop._base", VM_OBJECT_BASE},
    {"CompressedOops::_narrow_oop._shift", VM_OBJECT_SHIFT},
    {"CompressedKlassPointers::_narrow_klass._base", VM_CLASS_BASE},
    {"CompressedKlassPointers::_narrow_klass._shift", VM_CLASS_SHIFT},
};

static const char *const type_names[] = {
    [TYPE_FLAG] = "JVMFlag",     [TYPE_CODE_BLOCK] = "HeapBlock",   [TYPE_POINT] = "PcDesc",
    [TYPE_BODY] = "ConstMethod", [TYPE_CONSTANTS] = "ConstantPool",
};

/* The entries of the two tables, which have been the same since they were introduced. libjvm also
 * exports their sizes, and those are checked. */
typedef struct {
    uint64_t type_name, name, declared_type;
    int32_t is_static;
    uint64_t offset, address;
} FieldEntry;

typedef struct {
    uint64_t name, parent_name;
    int32_t is_object, is_integer, is_unsigned;
    uint64_t size;
} TypeEntry;

static uint64_t read_export(const Program *program, const char *name) {
    uint64_t address = symbol_in_process(program->memory, &program->executable, name), value;
    return address && peek_bytes(program->memory, address, &value, sizeof value) == 0 ? value : 0;
}

static VmField field_named(const char *name) {
    VmField field = 0;

    for (size_t i = 0; i < COUNT_OF(other_spellings); i++)
        if (strcmp(name, other_spellings[i].name) == 0)
            return other_spellings[i].field;
    while (field < FIELD_COUNT && strcmp(name, fields[field].name) != 0)
        field++;
    return field;
}

static uint8_t size_of_declared(Peek *memory, uint64_t declared_type) {
    static const char *const of_two[] = {"u2", "uint16_t"};
    static const char *const of_four[] = {"int", "u4", "uint", "const uint"};
    char name[NAME_SIZE] = "";

    (void)peek_string(memory, declared_type, name, sizeof name);
    name[sizeof name - 1] = '\0';
    for (size_t i = 0; i < COUNT_OF(of_two); i++)
        if (strcmp(name, of_two[i]) == 0)
            return 2;
    for (size_t i = 0; i < COUNT_OF(of_four); i++)
        if (strcmp(name, of_four[i]) == 0)
            return 4;
    return 8;
}

static void read_fields(Peek *memory, uint64_t table, VmLayout *layout) {
    char type[NAME_SIZE], member[NAME_SIZE], name[2 * NAME_SIZE + 2];
    FieldEntry entry;

    for (size_t i = 0; i < ENTRIES_MAX; i++) {
        if (peek_bytes(memory, table + i * sizeof entry, &entry, sizeof entry) < 0 || !entry.name)
            return;
        if (peek_string(memory, entry.type_name, type, sizeof type) < 0 ||
            peek_string(memory, entry.name, member, sizeof member) < 0)
            continue;
        format_into(name, sizeof name, "%s::%s", type, member);
        VmField field = field_named(name);
        if (field < FIELD_COUNT) {
            layout->fields[field].offset = entry.is_static ? entry.address : entry.offset;
            layout->fields[field].size = size_of_declared(memory, entry.declared_type);
        }
    }
}

static void read_types(Peek *memory, uint64_t table, VmLayout *layout) {
    char name[NAME_SIZE];
    TypeEntry entry;

    for (size_t i = 0; i < ENTRIES_MAX; i++) {
        if (peek_bytes(memory, table + i * sizeof entry, &entry, sizeof entry) < 0 || !entry.name)
            return;
        if (peek_string(memory, entry.name, name, sizeof name) < 0)
            continue;
        for (VmType type = 0; type < TYPE_COUNT; type++)
            if (strcmp(name, type_names[type]) == 0)
                layout->sizes[type] = (uint32_t)entry.size;
    }
}

static const char *find_missing(const VmLayout *layout) {
    for (VmField field = 0; field < FIELD_COUNT; field++)
        if (layout->fields[field].size == 0 && layout->version >= fields[field].oldest &&
            layout->version <= fields[field].newest)
            return fields[field].name;
    for (VmType type = 0; type < TYPE_COUNT; type++)
        if (layout->sizes[type] == 0)
            return type_names[type];
    return NULL;
}

int vm_layout_read(const Program *program, VmLayout *layout, Error *why) {
    uint64_t table = read_export(program, "gHotSpotVMStructs");

    *layout = (VmLayout){0};
    if (!table && symbol_in_process(program->memory, &program->executable, "JNI_CreateJavaVM"))
        return FAIL(why, ENOTSUP, "this JVM is not HotSpot");
    if (!table)
        return -EAGAIN;
    if (read_export(program, "gHotSpotVMStructEntryArrayStride") != sizeof(FieldEntry) ||
        read_export(program, "gHotSpotVMTypeEntryArrayStride") != sizeof(TypeEntry))
        return FAIL(why, ENOTSUP, "this JVM describes itself in an unknown way");
    read_fields(program->memory, table, layout);
    read_types(program->memory, read_export(program, "gHotSpotVMTypes"), layout);

    if (peek_bytes(program->memory, layout->fields[VM_VERSION].offset, &layout->version,
                   sizeof layout->version) < 0)
        return FAIL(why, ENOTSUP, "this JVM does not give its version");
    if (layout->version == 0)
        return -EAGAIN;
    /* JDK 8 and those before it gave HotSpot's own version here, which went up to 25. */
    if (layout->fields[VM_THREADS].size == 0 || layout->version < JDK_OLDEST)
        return FAIL(why, ENOTSUP, "this Java is older than %d", JDK_OLDEST);
    if (layout->version > JDK_NEWEST)
        return FAIL(why, ENOTSUP, "Java %u is newer than this nsrun", layout->version);
    const char *missing = find_missing(layout);
    if (missing)
        return FAIL(why, ENOTSUP, "this build of Java %u lacks %s", layout->version, missing);
    return 0;
}
