/* What every unit test program shares. None of them forks a child of its own: Check reports a
 * failed assertion in one as a pass. */
#pragma once

#include <check.h>
#include <stdint.h>

#include "base/text.h"

/* Each program defines this, and adds its tests. */
void add_tests(TCase *tests);

/* A number below `bound` from a fixed sequence, so that a failing property test fails again. */
uint32_t unit_random(uint32_t bound);

/* Adds up to `most` pieces, each one of `pieces` or a random byte other than NUL. */
void unit_random_text(Text *out, const char *const *pieces, size_t count, uint32_t most);
