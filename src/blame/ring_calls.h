/* io_uring lets a program make files with no call that names them. nsrun does not follow such
 * requests, but it must not claim to have seen everything once there has been one. */
#pragma once

#include "src/blame/call.h"

void observe_ring_setup(Call *call);
void observe_ring_submission(Call *call);
