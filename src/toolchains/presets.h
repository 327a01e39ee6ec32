/* What common tools leave behind on purpose, so that a clean suite passes. Each function adds to a
 * list of patterns. */
#pragma once

#include <sys/types.h>

#include "src/options/options.h"
#include "src/toolchains/recognise.h"

/* Those for temporary files, for a suite that runs as `uid`. */
void presets_list_temporary(const Toolchains *recognised, uid_t uid, Strings *patterns);

/* The same, without those for the directories that a runner hands to its tests. */
void presets_list_caches(const Toolchains *recognised, uid_t uid, Strings *patterns);

/* Those for the caches in HOME and elsewhere, which only some runs look at. `directory` is the
 * working directory, or NULL if that has no name. */
void presets_list_stores(const Options *options, const char *directory, Strings *patterns);

void presets_list_daemons(const Toolchains *recognised, Strings *patterns);
