/* Puts what a call is about to do into the notebook. Each of these first does all that may block,
 * and takes the lock only for the note itself. */
#pragma once

#include "src/blame/call.h"

/* Returns whether --confine will deny this write, and if so records it. */
bool note_if_denied(Call *call, const Location *location, WriteKind kind);

void note_act(Call *call, const Location *location, Act act);

void note_rename(Call *call, const Location *from, const Location *to, bool is_exchange);

/* For the POSIX message queue of that name. */
void note_queue_act(Call *call, const char *name, Act act);
