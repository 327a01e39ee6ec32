/* The two markers. The supervisor and the authority each describe the run from the live system,
 * and the gate opens only if each finds its own description in the other's marker. */
#pragma once

#include "src/run/run.h"

/* The supervisor's first step. `description` is for its second. */
int handshake_arm(Run *run, Text *description, Error *error);

/* The authority's first step, beside that one. `expected` is for its second. */
int handshake_examine(const Run *run, Text *expected, Error *error);

int handshake_acknowledge(Run *run, const Text *expected, Error *error);

int handshake_check_acknowledgement(const Run *run, Text *description, Error *error);
