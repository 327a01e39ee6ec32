/* Java objects. An object is its address, and 0 is null or one that could not be read. */
#pragma once

#include "src/runtimes/jvm/vm.h"

/* Where a reference to an object lies. */
typedef struct {
    uint64_t address;
    bool is_narrow; /* it is compressed to 32 bits */
} Reference;

uint64_t heap_follow(Vm *vm, Reference reference);

/* With slashes: java/lang/String. */
bool heap_class_name(Vm *vm, uint64_t object, char name[SYMBOL_SIZE]);
bool heap_is_a(Vm *vm, uint64_t object, const char *class_name);

/* What a field refers to, or the value of a boolean one. `name` must be a literal. */
uint64_t heap_field(Vm *vm, uint64_t object, const char *name);
bool heap_flag(Vm *vm, uint64_t object, const char *name);

/* Adds a String as UTF-8, unless it is longer than any name. */
bool heap_add_string(Vm *vm, uint64_t object, Text *text);
