/* These structures change with nearly every version of Go. But each program carries the descriptors
 * that reflection uses, with every field's name and offset, and their format has been the same
 * since 1.19. The module's index lists those of the pointer types, sorted by name. */
#include "src/runtimes/go/layout.h"

#include <stddef.h>
#include <string.h>

enum {
    TYPE_FLAGS = 20,
    TYPE_NAME = 40,
    POINTER_TARGET = 48,
    STRUCT_FIELDS = 56,
};

/* The linker stores T's name as "*T", to share it with the pointer type. */
#define FLAG_EXTRA_STAR 2

#define NAME_SIZE 64
#define FIELDS_MAX 256

typedef struct {
    uint64_t name, type, offset;
} Field;

typedef struct {
    const char *name;
    size_t place; /* in GoLayout */
} Wanted;

#define WANTED(name, member)                                                                       \
    { name, offsetof(GoLayout, member) }

static const Wanted of_goroutine[] = {
    WANTED("m", thread),
    WANTED("sched", saved),
    WANTED("syscallsp", syscall_sp),
    WANTED("syscallpc", syscall_pc),
    WANTED("stktopsp", top_sp),
    WANTED("atomicstatus", status),
    WANTED("goid", id),
    WANTED("parentGoid", parent_id),
    WANTED("gopc", go_pc),
    WANTED("startpc", start_pc),
    {NULL},
};
static const Wanted of_saved[] = {WANTED("lr", saved_lr), {NULL}};
static const Wanted of_thread[] = {
    WANTED("procid", thread_id),         WANTED("curg", current_goroutine),
    WANTED("gsignal", signal_goroutine), WANTED("vdsoSP", vdso_sp),
    WANTED("vdsoPC", vdso_pc),           {NULL},
};
static const Wanted of_test[] = {
    WANTED("name", name),
    WANTED("runner", runner),
    WANTED("parent", parent),
    WANTED("isParallel", is_parallel),
    WANTED("finished", has_returned),
    WANTED("done", is_done),
    {NULL},
};
static const Wanted of_main[] = {WANTED("numRun", runs), {NULL}};

/* A name is a byte of flags, its length as a varint, and its text. It is cut to fit. */
static void read_name(Peek *memory, uint64_t address, char name[NAME_SIZE]) {
    uint8_t header[2] = {0};

    (void)peek_bytes(memory, address, header, sizeof header);
    size_t length = header[1] < NAME_SIZE ? header[1] : NAME_SIZE - 1;
    if (peek_bytes(memory, address + sizeof header + (header[1] >> 7), name, length) < 0)
        length = 0;
    name[length] = '\0';
}

/* The type that the pointer type of that name points to, or 0. */
static uint64_t find_target(Peek *memory, const Module *module, const char *pointer) {
    for (uint64_t low = 0, high = (uint32_t)module->type_index.length; low < high;) {
        uint64_t middle = (low + high) / 2;
        uint64_t type =
            module->types + peek_u32(memory, module->type_index.start + middle * sizeof(uint32_t));
        char name[NAME_SIZE];

        read_name(memory, module->types + peek_u32(memory, type + TYPE_NAME), name);
        bool has_extra_star = name[0] && (peek_u32(memory, type + TYPE_FLAGS) & FLAG_EXTRA_STAR);
        int order = strcmp(name + has_extra_star, pointer);
        if (order == 0)
            return peek_word(memory, type + POINTER_TARGET);
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* Notes the wanted fields of a struct, and returns the type of the one called `inner`, or 0. */
static uint64_t read_fields(Peek *memory, uint64_t type, const Wanted *wanted, const char *inner,
                            GoLayout *layout) {
    uint64_t inner_type = 0;
    Slice fields;
    Field field;

    if (!type || peek_bytes(memory, type + STRUCT_FIELDS, &fields, sizeof fields) < 0)
        return 0;
    for (size_t i = 0; i < fields.length && i < FIELDS_MAX; i++) {
        char name[NAME_SIZE];
        if (peek_bytes(memory, fields.start + i * sizeof field, &field, sizeof field) < 0)
            break;
        read_name(memory, field.name, name);
        for (const Wanted *one = wanted; one && one->name; one++)
            if (string_equal(name, one->name))
                memcpy((char *)layout + one->place, &field.offset, sizeof(size_t));
        if (inner && string_equal(name, inner))
            inner_type = field.type;
    }
    return inner_type;
}

bool go_layout_read(Peek *memory, const Module *module, GoLayout *layout) {
    *layout = (GoLayout){0};
    uint64_t goroutine = find_target(memory, module, "*runtime.g");
    uint64_t saved = read_fields(memory, goroutine, of_goroutine, "sched", layout);
    read_fields(memory, saved, of_saved, NULL, layout);
    read_fields(memory, find_target(memory, module, "*runtime.m"), of_thread, NULL, layout);

    uint64_t test = find_target(memory, module, "*testing.T");
    read_fields(memory, read_fields(memory, test, NULL, "common", layout), of_test, NULL, layout);
    read_fields(memory, find_target(memory, module, "*testing.M"), of_main, NULL, layout);
    return layout->saved && layout->start_pc && layout->current_goroutine;
}
