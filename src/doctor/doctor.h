/* `nsrun doctor`: what a run gets on this host, and whether the promises hold here.
 *
 *     caller -- doctor -- examiner -- nsrun ... -- probe
 *
 * The examiner puts each case to a real nsrun, with a probe as the payload, and looks at what came
 * of it. It has a session of its own and stops when its pipe to the first process closes, so it
 * cleans up after any signal to that process or its group, KILL included. */
#pragma once

#include "src/options/options.h"

/* Returns the exit status. */
int command_doctor(const Options *options);
