/* The two config files of a run: the defaults file, and over it the repository's own. */
#pragma once

#include "src/options/options.h"

/* Adds their settings and warnings to `options`. `given` has the flags and variables applied, and
 * `stronger` lists them. `own` is the repository's file, or NULL. Unless `given->config` names
 * it, a search found it, and it is trusted less. */
int layers_read(const char *own, const Options *given, const Settings *stronger, Options *options,
                Error *error);
