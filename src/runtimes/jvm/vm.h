/* Reading one JVM's own data. A read that fails gives 0, and so does every read through that. */
#pragma once

#include "src/runtimes/jvm/layout.h"

#define SYMBOL_SIZE 512
#define METHOD_SLOTS 1024
#define OFFSET_SLOTS 32

typedef struct JavaMethod JavaMethod;

typedef struct {
    VmLayout layout;
    Peek *memory;   /* set for each look */
    int64_t budget; /* how many more reads this look may make */

    /* What follows are caches, which the files named fill when they first need them. */
    JavaMethod *methods[METHOD_SLOTS]; /* method.c */
    struct {
        bool are_known, has_narrow_objects, has_narrow_classes, has_compact_headers;
    } flags; /* heap.c */
    struct {
        uint64_t class;
        const char *name;
        uint32_t offset;
    } offsets[OFFSET_SLOTS]; /* heap.c */
} Vm;

/* Begins a look at one thread. Each loop has a bound of its own, and this bounds their product. */
void vm_begin(Vm *vm, Peek *memory);

bool vm_bytes(Vm *vm, uint64_t address, void *bytes, size_t size);

/* An unsigned number of up to 8 bytes. */
uint64_t vm_number(Vm *vm, uint64_t address, size_t size);
uint64_t vm_word(Vm *vm, uint64_t address);

uint64_t vm_variable(Vm *vm, VmField variable);
uint64_t vm_field(Vm *vm, uint64_t structure, VmField field);

/* The address of a field, or 0 if `structure` is. */
uint64_t vm_member(const Vm *vm, uint64_t structure, VmField field);

/* The text of a Symbol, or of the one at that index of a constant pool. "" if there is none. */
bool vm_symbol(Vm *vm, uint64_t symbol, char text[SYMBOL_SIZE]);
bool vm_constant(Vm *vm, uint64_t constants, uint64_t index, char text[SYMBOL_SIZE]);

/* HotSpot packs rows of numbers so that small ones take one byte. This reads one and moves on. */
uint32_t vm_unpack(Vm *vm, uint64_t *at);
int32_t vm_unpack_signed(Vm *vm, uint64_t *at);
