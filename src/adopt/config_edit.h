/* Adds an allow line to the text of a config file. It makes no system call. */
#pragma once

#include "src/options/options.h"

typedef struct {
    const char *suite, *pattern;
    const char *comment; /* any bytes; they stay on the line */
} Allowance;

/* Whether `allow` and `decline` can take this pattern. */
int pattern_check(const char *pattern, Error *error);

/* Returns 1 with the new text in `edited`, which is `content` and one insertion; 0 if the suite's
 * section has the pattern already; or -EINVAL, as for a `content` with a mistake in it. `*line` is
 * the number of the line that has the pattern. */
int config_add_allowance(const char *path, const Text *content, const Allowance *allowance,
                         Text *edited, unsigned *line, Error *error);
