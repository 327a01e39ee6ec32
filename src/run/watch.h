/* The one place where the owner of a run waits. Whatever it waits for, it keeps reaping children,
 * relaying signals and noticing deaths, and it notes all that in the Run and the Ledger. */
#pragma once

#include "src/run/run.h"

/* Handles the next events. Returns false if the deadline came first. `extra` may be NULL. */
bool watch_once(Run *run, Usec deadline, struct pollfd *extra);

bool watch_has_heard(const Run *run, MessageKind kind);

/* Reaps the children that have exited. Returns whether any is left. */
bool watch_reap(Run *run);

/* Waits until `fd` is ready. Once nobody waits for nsrun any more, it does so only briefly. */
bool watch_until_ready(Run *run, int fd, short events);
