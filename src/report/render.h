/* The renderings of an Outcome. None makes a system call, and each adds to `out`. */
#pragma once

#include "src/report/page.h"

/* Messages for stderr, in parts that JUnit and annotations reuse. A part with nothing to say adds
 * nothing, and its first line is its summary. After a run that was cut short, those about leaks
 * only tell what was left. */
void render_leaks(const Page *page, KindSet kinds);
void render_advice(const Page *page, KindSet kinds);
void render_verdict(const Page *page);
void render_ending(const Page *page);
void render_problems(const Outcome *outcome, Text *out);

/* Whether the run has leaks, or fails because it cannot tell. A verdict is rendered only then,
 * and after a timeout. */
bool has_leaks_to_tell(const Options *options, const Outcome *outcome);

/* The words of the verdict alone. They hold no outside text. */
void show_verdict(const Page *page, Text *line);

/* After the leaks: which of them exceed known debt, and what the debt covered. */
void render_debt(const Options *options, const Outcome *outcome, Text *out);

/* Why --blame could not see everything. */
void render_blame_gap(const Options *options, const Outcome *outcome, Text *out);

/* All of those, in the order in which they are printed. */
void render_messages(const Page *page);

/* For --verbose, before the payload starts. */
void render_choices(const Outcome *outcome, Text *out);

/* One line. jansson must be loaded. */
void render_json(const Options *options, const Outcome *outcome, Text *out);

void render_junit(const Options *options, const Outcome *outcome, Text *out);

/* GitHub's workflow commands. */
void render_annotations(const Options *options, const Outcome *outcome, Text *out);

/* Markdown for GitHub's job summary. */
void render_summary(const Options *options, const Outcome *outcome, Text *out);
