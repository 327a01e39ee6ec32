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

/* The innermost scope at a return address, or 0. Any other address has none, so with `slack` this
 * gives that of the next call or safepoint, if it is no further away than that. */
uint32_t compiled_find_scope(Vm *vm, uint64_t blob, uint64_t pc, uint64_t slack);

Scope compiled_read_scope(Vm *vm, uint64_t blob, uint32_t scope);
