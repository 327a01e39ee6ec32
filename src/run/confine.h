/* The policy of --confine. */
#pragma once

#include "src/run/run.h"

/* For the launcher, after its last mount. */
int confine(const Run *run, Error *error);
