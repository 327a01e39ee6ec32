/* Messages about a run, on their way to a terminal, a log or a report. */
#pragma once

#include "src/report/verdict.h"

typedef struct {
    const Options *options;
    const Outcome *outcome;
    Text *out;
    bool colour;
} Page;

/* Yellow is hard to read on a light background, and plain red on a dark one. */
typedef enum {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAILURE,
    STYLE_WARNING,
} Style;

/* Adds a line as message_add does. Colour surrounds the whole line, so its words stay together for
 * a program that matches them. */
void page_add(const Page *page, Style style, const char *format, ...) PRINTF_LIKE(3, 4);

/* Adds "FILE:LINE in FUNCTION". The file is named from the directory in which the run started, so
 * that a terminal or an editor can open it. */
void show_frame(const Landmarks *landmarks, Frame frame, Text *line);

/* Adds "in TEST", "in the setup of TEST" and so on, or nothing if neither part is known. */
void show_test(const char *test, Phase phase, Text *line);

/* Adds "3 leaked files", or "1 leaked file". */
void show_count(const LeakKind *kind, uint64_t count, Text *line);
