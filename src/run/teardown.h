/* The one teardown. The authority calls it on every run, the supervisor if the authority died, and
 * gc if both did. It can be called again after being killed at any point. */
#pragma once

#include "src/run/run.h"

void teardown(Run *run);
