/* The renderings of an Outcome. None makes a system call, and each adds to `out`. */
#pragma once

#include "src/report/verdict.h"

/* Messages for stderr, in parts that JUnit and annotations reuse. A part with nothing to say adds
 * nothing, and its first line is its summary. After a run that was cut short, those about leaks
 * only tell what was left. */
void render_leaks(const Options *options, const Outcome *outcome, KindId id, Text *out);
void render_problems(const Outcome *outcome, Text *out);
void render_ending(const Options *options, const Outcome *outcome, Text *out);

/* render_leaks for each kind of one gate, which may be NO_GATE; and for each kind that has one. */
void render_leaks_of_gate(const Options *options, const Outcome *outcome, GateId gate, Text *out);
void render_gated_leaks(const Options *options, const Outcome *outcome, Text *out);

/* After the leaks: which of them exceed known debt, and what the debt covered. */
void render_debt(const Options *options, const Outcome *outcome, Text *out);

/* Why --blame could not see everything. */
void render_blame_gap(const Options *options, const Outcome *outcome, Text *out);

/* All of those, in the order in which they are printed. */
void render_messages(const Options *options, const Outcome *outcome, Text *out);

/* For --verbose, before the payload starts. */
void render_choices(const Outcome *outcome, Text *out);

/* One line. jansson must be loaded. */
void render_json(const Options *options, const Outcome *outcome, Text *out);

void render_junit(const Options *options, const Outcome *outcome, Text *out);

/* GitHub's workflow commands. */
void render_annotations(const Options *options, const Outcome *outcome, Text *out);
