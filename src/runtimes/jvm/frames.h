/* Walking a thread's Java frames, interpreted and compiled. */
#pragma once

#include "src/runtimes/jvm/heap.h"
#include "src/runtimes/jvm/method.h"

/* A frame of machine code. */
typedef struct {
    uint64_t pc, sp, fp;
    uint64_t fp_at;      /* where the callee saved that register, or 0 */
    bool is_interrupted; /* pc is anywhere, not a return address */
} Cursor;

typedef struct {
    const JavaMethod *method;
    int offset; /* in its bytecode, or -1 */

    /* For frames_local. */
    Cursor cursor;
    bool is_compiled;
    uint64_t locals;
} JavaFrame;

/* Where a thread last left Java code. Returns false while it is in Java code, or has no frame. */
bool frames_find_last(Vm *vm, uint64_t thread, Cursor *cursor);

/* Visits the frames from there outwards, until `visit` returns false. Returns whether it got that
 * far or to the outermost frame. */
bool frames_walk(Vm *vm, Cursor cursor,
                 bool (*visit)(Vm *vm, const JavaFrame *frame, void *context), void *context);

/* A variable that holds an object, and which the method will use again; the JVM does not keep any
 * other up to date. The address is 0 if it cannot be found. */
Reference frames_local(Vm *vm, const JavaFrame *frame, unsigned index);
