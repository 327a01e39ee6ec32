/* The tests and origins of processes that are alive, and not in a hooked call.
 *
 * Reading them can block, and under Yama only their ancestor may, which rules out a child process.
 * So a thread reads, and is left behind at the deadline. */
#pragma once

#include "base/clock.h"
#include "src/blame/tracker.h"

typedef struct {
    Tracker *tracker; /* NULL without --blame */
    const Process *processes;
    Origin *const *origins;   /* each gets a sketch; see call_origin_sketch */
    const CallOrigin **calls; /* if not NULL, each gets what was sketched */
    size_t count;
} LivingQuery;

void living_answer(const LivingQuery *query, Usec deadline);

/* The project of a run that started in the working directory. It can block. */
void living_find_project(Project *project);

/* Whether /proc numbers processes as this process's system calls do. */
bool living_share_our_numbers(void);
