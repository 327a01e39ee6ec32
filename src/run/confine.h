/* The policy of --confine. */
#pragma once

#include "src/run/run.h"

/* For the launcher, after its last mount. */
int confine(const Run *run, Error *error);

/* The system directory that lets every confined run read `path`, or NULL. */
const char *confine_system_path_above(const char *path);
