/* Controllers in a delegated cgroup. The kernel enables them for a cgroup's children only while it
 * has no process of its own, so nsrun's processes step aside into a leaf, and back afterwards. */
#pragma once

#include "src/run/run.h"

/* Fails if `own` holds any process but nsrun's. The leaf is named after `name`. */
int keeper_enter(Ledger *ledger, const char *own, const char *name, Error *error);

/* Leaves the cgroup as it was found. Idempotent. */
int keeper_leave(Ledger *ledger, Error *error);
