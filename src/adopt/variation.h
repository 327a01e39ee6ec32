/* What only several runs can show about a name. fold.h guesses from its spelling whether it is
 * random. But a name that never comes back is random after all, and one that does is not. */
#pragma once

#include "src/adopt/findings.h"

/* Whether it is one name, which several runs have left. */
bool guess_came_back(const Guess *guess);

/* For a Map of Guess: sets `corrected` where names turn out to be random. */
void guesses_correct(Map *guesses, const PastRuns *past);
