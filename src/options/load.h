/* Makes the Options from the command line, the environment and the config files. */
#pragma once

#include "src/options/options.h"

/* Reads the environment and the config files only if the command takes settings from them. Any
 * failure is the caller's mistake. `options` needs options_free either way. */
int options_load(Options *options, char **argv, Error *error);
