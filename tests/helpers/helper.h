/* What the payloads of the tests share. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define EXIT_OWN_FAILURE 125

/* No helper lives longer, even if both nsrun and the test fail to end it. */
#define LIFETIME_SECONDS 300

static inline void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, what, strerror(errno));
    _exit(EXIT_OWN_FAILURE);
}
