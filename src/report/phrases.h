/* Pieces of messages that several renderers share. */
#pragma once

#include "base/map.h"
#include "src/kinds/show.h"
#include "src/report/verdict.h"

/* How many leaks of one sort get a line of their own. */
#define SHOWN_MAX 20

size_t shown_of(size_t listed);

/* "  ... and N more", if there are more than were shown. */
void add_rest(uint64_t count, size_t shown, Text *out);

bool was_cut_short(const Options *options, const Outcome *outcome);

/* A line of its own beneath a leak, such as "made in TEST by ...", if anything is known. */
void add_origin_line(const char *verb, const Origin *origin, Text *out);

/* Says that --blame would name the test, unless it was given. A report has this once. */
void add_blame_hint(const Options *options, Text *out);

/* Options to paste into a command line. Starts as all zeroes. */
typedef struct {
    Text text; /* " --allow 'a*' --allow b" */
    StringSet values;
} Advice;

#define AUTO_ADVICE __attribute__((cleanup(advice_free)))

/* Adds the option, unless it is there with that value already. */
void advice_add(Advice *advice, const char *option, const char *value);

/* Adds --allow for the folded `pattern`. If that stands for one `path` alone, the path's own bytes
 * take the place of any ? that a config file would need for them. `path` may be NULL. */
void advice_allow(Advice *advice, const char *pattern, const char *path);

void advice_free(Advice *advice);
