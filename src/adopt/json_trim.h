/* Cuts from JSON text the members that nobody will look at, since skipping is several times
 * faster than parsing. */
#pragma once

#include "base/text.h"

/* Adds `json` without the members, at any depth, whose key is not among `keys`. The first member of
 * an object stays, and text that is torn stays torn. */
void json_trim(Text *out, const char *json, size_t length, const char *const *keys, size_t count);
