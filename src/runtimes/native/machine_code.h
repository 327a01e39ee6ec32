/* The little that unwinding must know of x86-64 instructions. */
#pragma once

#include <stdbool.h>

#include "src/runtimes/peek.h"

/* How far sp lies below fp at `pc`, in a function that set fp just before `body`. Returns -1 if
 * that is not certain. */
int32_t machine_code_frame_depth(Peek *peek, uint64_t body, uint64_t pc);

/* Whether it can be a return address. */
bool machine_code_follows_call(Peek *peek, uint64_t address);

/* Whether the call before that return address leads to the function that has `body`, directly or by
 * way of linker stubs and tail calls. A call through a register cannot be followed. */
bool machine_code_calls(Peek *peek, uint64_t return_address, uint64_t body);
