/* The frames of one goroutine. */
#pragma once

#include "src/runtimes/go/goroutines.h"

/* All zeroes at first. */
typedef struct {
    Stack stack;
    Phase phase;
    bool is_in_testing_run; /* m.Run is among its callers */
    bool waits_for_testing; /* it is blocked in the package testing, for its turn or for subtests */
    char example[FUNCTION_NAME_SIZE]; /* the example function that it is running, or "" */
    /* Where the frame of the generated main function lies, if that is in TestMain; or 0. */
    uint64_t main_frame, main_frame_size;
} Trace;

/* `thread` is the one that it is running on, or NULL. */
void unwind_goroutine(const GoLook *look, uint64_t goroutine, const Thread *thread, Trace *trace);

/* Adds the `go` statement that started it, if that is the project's. */
void unwind_add_go_statement(const GoLook *look, uint64_t goroutine, Stack *stack);

/* The first argument of the function that the goroutine's own function is calling, or 0. This works
 * while it runs, since that lies at a fixed place at the base of its stack. */
uint64_t unwind_base_argument(const GoLook *look, uint64_t goroutine);
