/* The table in a code object that gives the line of each instruction. */
#pragma once

#include "base/text.h"

/* `minor` is CPython's, and `offset` counts bytes from the first instruction. Returns 0 if that
 * instruction has no line. */
unsigned lines_find(unsigned minor, const Text *table, int first_line, size_t offset);
