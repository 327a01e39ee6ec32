/* All that a run may leave behind without leaking. */
#pragma once

#include <sys/types.h>

#include "src/options/options.h"

/* The allow lines, the registered prefixes and the presets for a suite that runs as `uid`, all as
 * globs, each once. One that ends with a slash allows only that directory, not what it holds. */
void allowed_list(const Options *options, uid_t uid, Strings *patterns);
