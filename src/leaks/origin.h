/* Who made a file or a process. An Origin has a fixed size and owns no memory, since it lies in
 * what nsrun's processes share. Each part may be unknown; all zeroes say that nothing is known.
 * The test and the command are the payload's own text: any bytes but NUL, cut to fit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include "src/runtimes/reading.h"

typedef struct {
    pid_t pid;                 /* 0 if unknown */
    size_t command_length;     /* 0 if unknown */
    char command[512];         /* each argument followed by NUL */
    char test[TEST_NAME_SIZE]; /* "" if unknown */
    Phase phase;
    Stack stack;
} Origin;

static inline bool origin_is_known(const Origin *origin) {
    return origin->pid != 0 || origin->command_length != 0 || origin->test[0] != '\0' ||
           origin->stack.count > 0;
}
