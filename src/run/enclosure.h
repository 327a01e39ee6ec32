/* The launcher's work inside its new namespaces: the scratch, private areas and read-only paths. */
#pragma once

#include "ns/spawn.h"
#include "src/run/run.h"

/* Leaves each area open in the Run, and no capability that the caller lacked. */
int enclosure_enter(Run *run, const Spawn *spawn, Error *error);
