/* The table in a code object that gives the line of each instruction. */
#pragma once

#include "base/text.h"

/* `minor` is CPython's, and `offset` counts bytes from the first instruction. One that has no line,
 * such as the jump at the end of a loop, gets that of the one before. Returns 0 beyond the end. */
unsigned lines_find(unsigned minor, const Text *table, int first_line, size_t offset);
