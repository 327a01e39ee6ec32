/* Cuts from JSON text the members that nobody will look at, since skipping is several times
 * faster than parsing. */
#pragma once

#include "base/text.h"

/* Each list ends with NULL. */
typedef struct {
    const char *const *outer; /* of the outermost object */
    const char *const *inner; /* of any other */
} KeptKeys;

/* Adds `json` without the members whose key is not kept, and without the space after a comma or a
 * key. The first member of an object stays, and text that is torn stays torn. */
void json_trim(Text *out, const char *json, size_t length, const KeptKeys *keys);
