/* What the reports say of a run's processes, read from /proc just before they are signalled. A
 * process that is stuck in a file system makes such a read block. So it happens in errands, and a
 * process that cannot be read is noted with its name alone. */
#pragma once

#include "base/process.h"
#include "src/leaks/describe.h"
#include "src/report/outcome.h"
#include "src/teardown/live_run.h"

/* Notes those that --allow-process does not cover. */
void note_leftovers(const LiveRun *run, const ProcessList *processes, int ended_by,
                    Outcome *outcome);

/* At a timeout or a cancel, and once at most: notes the process tree as it is now, and the tests
 * and threads that are at work in it. */
void note_hang(LiveRun *run, Outcome *outcome);

/* After the drain: adds to that what was too slow to work out then. */
void note_whole_hang(const LiveRun *run, Outcome *outcome);

/* For the errand after the drain: adds to the notes what was too slow to work out while their
 * processes lived, such as the test and the lines of a Rust program. */
void note_whole_origins(const Blame *blame, ProcessNotes *notes, Store *store);

/* Adds the files that they have open or mapped, and sorts the list. */
void note_held_files(const ProcessList *processes, FileIds *held);

/* Adds ": pid 12 (COMMAND), pid 13 ..." for the first few. */
void note_names(const ProcessList *processes, Text *out);
