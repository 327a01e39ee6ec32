/* The parts of a review for people. No line starts with outside text, which a CI runner might obey.
 */
#pragma once

#include "base/quantity.h"
#include "src/adopt/review_view.h"

#define ENTRIES_SHOWN_MAX 10
#define ENTRIES_SHOWN_VERBOSE 1000

/* An entry starts with its status, and these start the lines beneath that. */
#define STATUS "  %-9s"
#define DETAIL "           "

/* Adds the formatted text through escape_line, and a newline. */
void review_add_line(Text *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* "1 run" or "2 runs". */
Quantity review_counted(uint64_t count, const char *noun);

/* The lines of the config files: all, or only those that need attention. */
void review_add_config_lines(Text *out, const Review *review, const ReviewView *view);

/* The table of the suites, and what there is to know about their runs. */
void review_add_suites(Text *out, const Review *review);
void review_add_remarks(Text *out, const Review *review, const ReviewView *view);
