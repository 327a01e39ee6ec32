/* From a snapshot of all threads to the tests that hang. */
#pragma once

#include "src/blame/snapshot.h"
#include "src/leaks/hang.h"
#include "src/leaks/store.h"

/* With `resolves`, this may read large files and belongs in an errand; see call_origin_describe.
 * Without, it leaves out what a runtime has left for later. */
const Hang *diagnose_hang(const Snapshot *snapshot, bool resolves, Store *store);
