/* The outputs that a run was asked for. The supervisor prepares them before the run. */
#pragma once

#include "src/output/formats.h"

/* All zeroes if there are none. */
typedef struct {
    Destination reports[FORMAT_COUNT]; /* but for the formats that are for people */
    Destination trace, keep;
} Outputs;

/* Prepares all that can be, so that a refusal is still reported. Fails if any cannot. */
int outputs_prepare(Outputs *outputs, const Plan *plan, Error *error);
