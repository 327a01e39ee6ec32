/* From places in machine code to the source. This parses large files and caches what it finds, so
 * it is only for the one thread of an errand. */
#pragma once

#include "src/runtimes/native/unwind.h"
#include "src/runtimes/reading.h"

/* Offers a frame for the function at that place, after one for each that was inlined there. */
void source_add_frames(CodePlace place, const Project *project, Reading *reading);

/* The symbol of the function at that place, as it is mangled, or "". */
const char *source_symbol(CodePlace place);
