/* The machine code that the JVM has generated: compiled methods, and stubs. Each is a blob. */
#pragma once

#include "src/runtimes/jvm/vm.h"

/* The blob with that address in it, or 0. */
uint64_t compiled_find_blob(Vm *vm, uint64_t pc);

/* Whether it was compiled from bytecode. */
bool compiled_is_method(Vm *vm, uint64_t blob);

/* One of the methods whose code, inlined or not, is at some address in a compiled method. */
typedef struct {
    uint64_t method;
    int offset;      /* in its bytecode, or -1 */
    uint64_t locals; /* the address of the packed description of its variables, or 0 */
    uint32_t caller; /* the scope into which it was inlined, or 0 */
} Scope;

/* Each of these gives the innermost scope, or 0. Only calls and safepoints have one, so any other
 * address is taken to be in the loop whose safepoint is near. */
uint32_t compiled_scope_of_call(Vm *vm, uint64_t blob, uint64_t return_address);
uint32_t compiled_scope_of_loop(Vm *vm, uint64_t blob, uint64_t pc);

Scope compiled_read_scope(Vm *vm, uint64_t blob, uint32_t scope);
