/* The authority's search for a containment and a scratch that work. Some hosts allow a namespace
 * and then deny the first thing done in it, so the only test is to start a launcher and see. One
 * that fails is discarded before its gate opens, which is why the payload runs at most once. */
#pragma once

#include "src/run/run.h"

/* On success a launcher waits at the gate. */
int launch(Run *run, Error *error);
