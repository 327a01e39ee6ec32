/* The Runtime of one process, found by asking each in the table. */
#pragma once

#include "src/runtimes/runtime.h"

/* All zeroes at first, and again after an exec. */
typedef struct {
    const Runtime *runtime; /* NULL while none can read the process */
    void *state;
    bool is_settled; /* asking again would change nothing */
} Reader;

/* Returns whether a runtime can read it. If one knows it but cannot, `unreadable` gets the cause;
 * that happens once at most, and otherwise it is left alone. */
bool reader_recognise(Reader *reader, const Program *program, Error *unreadable);

void reader_forget(Reader *reader);
