/* The offsets of the fields that are read in Go's own structures. */
#pragma once

#include "src/runtimes/go/module.h"

/* A field that this version lacks has the offset 0. */
typedef struct {
    /* runtime.g, a goroutine */
    size_t thread, saved, syscall_sp, syscall_pc, top_sp, status, id, parent_id, go_pc, start_pc;
    /* runtime.gobuf, its saved registers. sp, pc and the goroutine are the first three words. */
    size_t saved_lr;
    /* runtime.m, a thread */
    size_t thread_id, current_goroutine, signal_goroutine, vdso_sp, vdso_pc;
    /* testing.common, which starts a testing.T, B or F; all are 0 in a program without tests */
    size_t name, runner, parent, is_parallel, has_returned, is_done;
    /* testing.M */
    size_t runs;
} GoLayout;

bool go_layout_read(Peek *memory, const Module *module, GoLayout *layout);
