/* Starts the nsrun of a trial, in a state that owes nothing to the caller's settings. */
#pragma once

#include "src/doctor/trial.h"

/* Fills in `pid` and the descriptors that lead to it. */
int trial_spawn(Trial *trial, Error *error);
