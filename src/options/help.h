/* The text of --help. */
#pragma once

#include "src/options/options.h"

void help_write(Command command, Text *out);
