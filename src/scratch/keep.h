/* --keep: a copy of the scratch. */
#pragma once

#include "base/error.h"

/* Copies `scratch` to the new directory `name` in `parent`, where it appears when it is complete.
 * Links stay links. After a failure, what could be copied is kept too. */
int keep_scratch(int scratch, int parent, const char *name, Error *error);
