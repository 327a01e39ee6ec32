/* Who is to blame for a leaked directory.
 *
 * Many tests may call makedirs on one directory, and only the first of them creates it. If that
 * test has tidied up after itself, the directory stays because of what others have left in it. */
#pragma once

#include "src/blame/records.h"

/* For the directory `name` in `parent`, which `maker` has made. That keeps the blame if the
 * directory is empty, if it still holds something from the same test, or if it was made for many
 * tests. Otherwise the blame goes to a test whose file is in it: of several, the first by name.
 *
 * This may block, and describes origins. `maker` and the result may be NULL. */
const CallOrigin *culprit_of_directory(const Records *records, int parent, const char *name,
                                       const CallOrigin *maker);
