/* The readers of the calls that are about TCP and UDP ports. */
#pragma once

#include "src/blame/call.h"

/* A bind to a port; it passes over any other. */
void observe_port(Call *call);

void observe_connection(Call *call);
