/* The process groups of the authority and the payload, in the order of these calls. */
#pragma once

#include "src/run/run.h"

/* Takes the authority out of the caller's group, and out of reach of a SIGKILL meant for that. */
int group_leave_caller(const Run *run, Error *error);

/* Puts a launcher where the payload belongs. */
int group_place_launcher(Run *run, Error *error);

/* With its parent in another session, the payload cannot be stopped by Ctrl-Z unless a shell is
 * there to continue it. */
int group_part_from_payload(Error *error);
