/* nsrun never undoes what a run did outside its own places. So the next run on that machine may
 * find a directory made already, or a file deleted already, and show no leak though nothing was
 * fixed. */
#pragma once

#include "src/leaks/landmarks.h"
#include "src/options/debt.h"

/* Whether that may happen here to debt for a pattern that starts with /, ~/ or ./: because a path
 * that the suite creates exists, or because one that it changes does not. */
bool leftover_may_hide(const Landmarks *landmarks, DebtKey key, const char *pattern);
