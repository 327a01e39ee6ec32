/* A malloc for many small things that die together, such as the parts of one parsed line. It starts
 * over whenever all are freed, and what does not fit goes to the real one. For one thread only. */
#pragma once

#include <stddef.h>

void *arena_allocate(size_t size);
void arena_free(void *allocation);
