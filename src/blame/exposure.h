/* Whether a program could be failed by the hook.
 *
 * A signal that comes before nsrun has received a hooked call interrupts it. The kernel then
 * repeats the call, unless the signal's handler lacks SA_RESTART: in that case the call fails with
 * EINTR. That flag cannot be seen from outside. So a program counts as exposed if it catches a
 * signal that comes in ordinary work, and is not known to set the flag or to try again. */
#pragma once

#include "base/clock.h"
#include "src/runtimes/runtime.h"

/* Puts the process's name into `name` if it is exposed. It looks only now and then, and keeps the
 * time of its last look in `looked_at`, which is 0 at first. `runtime` may be NULL. */
void exposure_check(const Program *program, const Runtime *runtime, Usec *looked_at, char name[16]);
