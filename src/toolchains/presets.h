/* What common tools leave behind on purpose, so that a clean suite passes. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* Adds the built-in patterns for a suite that runs as `uid`. */
void presets_list(uid_t uid, Strings *patterns);

/* Adds those for the caches and settings in HOME, which only some runs look at. */
void presets_list_home(Strings *patterns);
