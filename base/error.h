/* A failure is a negative errno. Where a person will read of it, an Error carries the sentence:
 * the cause, a semicolon, the remedy. It is written where the cause is known and printed once. */
#pragma once

#include <errno.h>

#include "base/memory.h"

typedef struct {
    char text[1024];
} Error;

void error_set(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "PREFIX: " before the sentence. */
void error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);

/* Puts "; REMEDY" after it. */
void error_advise(Error *error, const char *remedy);

/* Describes errno after a failed fork or clone, and returns it as FAIL does. */
int error_from_fork(Error *error);

/* -errno after a failed call; never 0. */
static inline int negative_errno(void) {
    int code = -errno;
    return code < 0 ? code : -EIO;
}

/* Makes an errno of either sign the current one, so that %m describes it. */
static inline void errno_select(int code) {
    errno = code < 0 ? -code : code;
}

/* `return FAIL(error, errno, "cannot open %s: %m", path);` describes a failure and returns it. */
#define FAIL(error, code, ...) (errno_select(code), error_set(error, __VA_ARGS__), negative_errno())
