/* The few system programs that nsrun runs for itself, such as getent and newuidmap. */
#pragma once

#include <sys/types.h>

#include "base/clock.h"
#include "base/text.h"

/* Its path in the system's directories, allocated, or NULL. PATH is not searched: it may lead into
 * the checkout, which the suite can write. */
char *program_find(const char *name);

/* Starts the program at the path `arguments[0]` with an empty environment. Its stdout is `output`,
 * or /dev/null like its other streams if that is negative. Returns its pid or -errno. */
pid_t program_start(const char *const *arguments, int output);

/* Returns its exit status, 128 and the signal that ended it, or -errno. */
int program_wait(pid_t pid);

/* Runs it to its end, adds what it prints to `output`, and returns as program_wait does. If
 * it has not finished by the `deadline`, it is killed and the result is -ETIMEDOUT. */
int program_capture(const char *const *arguments, Usec deadline, Text *output);
