/* The edits of `allow --all` and `allow --prune`. They make no system call. */
#pragma once

#include "src/adopt/config_edit.h"
#include "src/adopt/review.h"

typedef struct {
    bool prunes;        /* else it records */
    const char *reason; /* the comment of each new line, or NULL */
} DebtRequest;

/* Returns how many lines of debt it added, changed or dropped, or -EINVAL. `review` was made from
 * `edit->content`. */
int debt_edit(ConfigEdit *edit, const Review *review, const DebtRequest *request, Error *error);
