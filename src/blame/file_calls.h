/* The readers of the hooked calls that make, change, rename or remove a file. */
#pragma once

#include "src/blame/call.h"

void observe_open(Call *call);
void observe_times(Call *call);
void observe_make(Call *call);
void observe_link(Call *call);
void observe_socket_file(Call *call);
void observe_rename(Call *call);
void observe_removal(Call *call);
void observe_queue(Call *call);
