/* Ids that a user namespace cannot map, and the files that would suffer from that.
 *
 * In the namespace only the caller's own user and group are themselves. So `sed -i` and `cp -p`
 * silently drop a file's supplementary group, and any entry of its access list that names someone
 * else. With subordinate ids, setfacl even stores another id than the one that it was given. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether `directory` or one of its first few hundred entries has such a group or access list. If
 * so, `why` names it. What cannot be examined counts as having none. */
bool unmapped_ids_are_used(const char *directory, Error *why);
