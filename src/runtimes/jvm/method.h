/* The names and lines of Java methods. */
#pragma once

#include "src/runtimes/jvm/vm.h"

struct JavaMethod {
    uint64_t address, body, constants, name_index; /* these tell whether it is still the same */
    uint64_t class;
    const char *class_name; /* with slashes: java/lang/String */
    const char *name;
    const char *source_file; /* with no directory, or "" */
};

/* Of a Method, or NULL. It lasts until the next call. */
const JavaMethod *method_at(Vm *vm, uint64_t address);

/* The offset in its bytecode of that address, or -1. */
int method_offset_of(Vm *vm, const JavaMethod *method, uint64_t address);

/* The line of the bytecode at that offset, or 0. */
unsigned method_line(Vm *vm, const JavaMethod *method, int offset);

void method_forget_all(Vm *vm);
