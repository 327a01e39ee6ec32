/* Markdown for a job summary, which a run and `review` both write.
 *
 * Outside text is always shown as code. A backslash would not do, since GitHub still turns escaped
 * text into links, mentions and emoji. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* Any bytes as a code span that is safe in a table cell. NULL or "" adds nothing. */
void markdown_code(Text *out, const char *text);

/* The head of a table, after an empty line. `titles` is the project's own text, as "a | b". */
void markdown_table(Text *out, const char *titles);

/* One cause of leaks. Any string may be NULL. */
typedef struct {
    uint64_t count;
    const char *noun;  /* the project's own text: "leaked files" */
    const char *what;  /* a pattern, or a name */
    const char *place; /* FILE:LINE */
    const char *test;  /* the one that made the most */
    const char *phase; /* the project's own text, such as "shared-setup" */
    size_t other_tests;
} LeakRow;

void markdown_leak_table(Text *out);
void markdown_leak_row(Text *out, const LeakRow *row);
