/* The command line. */
#pragma once

#include "src/options/options.h"

/* The command that the first argument names; a run if it names none. */
Command flags_command(char **argv);

/* Gathers the flags, and sets the payload or the operands in `options`. */
int flags_read(char **argv, Options *options, Settings *flags, Error *error);
