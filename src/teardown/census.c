#include "src/teardown/census.h"

#include <stdlib.h>

#include "base/descendants.h"

static int compare_pids(const void *left, const void *right) {
    pid_t a = ((const Process *)left)->pid, b = ((const Process *)right)->pid;
    return (a > b) - (a < b);
}

static const Process *find(const ProcessList *members, pid_t pid) {
    if (members->count == 0)
        return NULL;
    return bsearch(&(Process){.pid = pid}, members->items, members->count, sizeof(Process),
                   compare_pids);
}

bool census_contains(const ProcessList *members, pid_t pid) {
    return find(members, pid) != NULL;
}

void census_insert(ProcessList *members, const Process *process) {
    process_list_add(members, process);
    size_t at = members->count - 1;
    for (; at > 0 && members->items[at - 1].pid > process->pid; at--)
        members->items[at] = members->items[at - 1];
    members->items[at] = *process;
}

const Process *census_parent(const ProcessList *members, const Process *process) {
    return find(members, process->parent);
}

pid_t census_number_of(pid_t pid) {
    return pid > 0 ? process_number_in_proc(pid) : -1;
}

static pid_t init_of(const LiveRun *run) {
    return plan_has_init(run->plan) ? census_number_of(run->ledger->launcher) : -1;
}

pid_t census_payload(const LiveRun *run) {
    return run->ledger->course.payload_ended ? -1 : census_number_of(run->ledger->payload);
}

pid_t census_display(const LiveRun *run) {
    return census_number_of(run->ledger->display);
}

void census_tidy(ProcessList *list, pid_t unwanted) {
    size_t kept = 0;

    if (list->count == 0)
        return;
    qsort(list->items, list->count, sizeof(Process), compare_pids);
    for (size_t i = 0; i < list->count; i++) {
        const Process *process = &list->items[i];
        if (!process->exited && process->pid != unwanted &&
            (kept == 0 || list->items[kept - 1].pid != process->pid))
            list->items[kept++] = *process;
    }
    list->count = kept;
}

static bool is_within(const ProcessList *members, const Process *process, pid_t top) {
    for (size_t steps = 0; top > 0 && process && steps < members->count; steps++) {
        if (process->pid == top)
            return true;
        process = census_parent(members, process);
    }
    return false;
}

/* The processes that a run still has for a reason. A pid or group that there is not is negative. */
typedef struct {
    pid_t payload;
    pid_t display;       /* with its descendants */
    pid_t cut_off;       /* likewise */
    pid_t cut_off_group; /* with all of its members */
} Excused;

static Excused find_excused(const LiveRun *run, const ProcessList *members) {
    const Course *course = &run->ledger->course;
    Excused excused = {census_payload(run), census_display(run), -1, -1};

    /* A payload that nsrun itself cut off had no chance to end its children. */
    if (course->timed_out || course->sentinel_seen)
        excused.cut_off = excused.payload;
    /* It may exit by itself between the text of --until and nsrun's signal. Its children are
     * orphans then, and only their process group still shows whose they were. */
    if (course->group_at_text && !course->signals_sent &&
        !census_contains(members, excused.payload))
        excused.cut_off_group = course->group_at_text;
    return excused;
}

static bool is_excused(const Excused *excused, const ProcessList *members, const Process *process) {
    return process->pid == excused->payload || process->group == excused->cut_off_group ||
           is_within(members, process, excused->display) ||
           is_within(members, process, excused->cut_off);
}

void census_find_leftovers(const LiveRun *run, const ProcessList *members, ProcessList *leftovers) {
    const Excused excused = find_excused(run, members);

    leftovers->count = 0;
    for (const Process *at = members->items; at && at < members->items + members->count; at++)
        if (!at->dying && !is_excused(&excused, members, at))
            process_list_add(leftovers, at);
}

void census_take_tree(const LiveRun *run, ProcessList *tree) {
    pid_t init = init_of(run);
    size_t kept = 0;

    (void)descendants_list(tree);
    for (size_t i = 0; i < tree->count; i++) {
        Process process = tree->items[i];
        process.depth -= init > 0 && process.depth > 1;
        if (process.pid != init)
            tree->items[kept++] = process;
    }
    tree->count = kept;
}
