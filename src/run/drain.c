#include "src/run/drain.h"

#include "base/descendants.h"
#include "cgroup/cgroup.h"
#include "src/report/render.h"
#include "src/run/census.h"
#include "src/run/watch.h"

#define KILL_PATIENCE (5 * SECOND)
/* A child that escapes cgroup.kill causes no event for gc, which is not its reaper. */
#define KILL_REPEAT (100 * MSEC)
#define LULL (100 * MSEC)
#define CENSUS_ATTEMPTS 50

typedef struct {
    Run *run;
    int events; /* of the cgroup, or negative */
    ProcessList members, noted;
} Drain;

static bool is_empty(Drain *drain) {
    bool populated = drain->events >= 0 && cgroup_is_populated(drain->events);
    return !watch_reap(drain->run) && !populated;
}

static bool await_event(Drain *drain, Usec deadline) {
    return watch_once(drain->run, deadline, &(struct pollfd){drain->events, POLLPRI});
}

/* The first signal starts the run's only drain budget. */
static Usec within_budget(const Run *run, Usec deadline) {
    if (!run->outcome->interrupted_by)
        return deadline;
    return deadline_first(deadline, run->ledger->interrupted_at + run->options->drain);
}

static void take_leftovers(Drain *drain, ProcessList *leftovers) {
    leftovers->count = 0;
    for (size_t i = 0; i < drain->members.count; i++)
        process_list_add(leftovers, &drain->members.items[i]);
    census_keep_leftovers(drain->run, leftovers);
}

static bool only_display_is_left(Drain *drain) {
    if (!drain->run->ledger->display)
        return false;
    census_take(drain->run, &drain->members);
    take_leftovers(drain, &drain->noted);
    return drain->noted.count == 0;
}

/* Resource trackers and agents exit by themselves soon after their parent. Killed at once, they
 * would leave locks and shared memory. */
static void settle(Drain *drain) {
    Run *run = drain->run;
    Usec deadline = deadline_in(run->options->settle);

    while (!run_is_cut_short(run) && !is_empty(drain) && !only_display_is_left(drain) &&
           await_event(drain, deadline))
        continue;
}

static bool is_gated(const Run *run) {
    return run->options->process_gate != GATE_OFF && outcome_payload_ran(run->outcome);
}

static void note_leftover(Run *run, const Process *process, int ended_by) {
    ProcessNote *note = census_note(&run->outcome->leftovers, process);
    if (note)
        note->ended_by = ended_by;
}

static void terminate(const Process *process) {
    AUTO_CLOSE int handle = process_open(process);
    (void)process_signal_pidfd(handle, SIGTERM);
    (void)process_signal_pidfd(handle, SIGCONT);
}

static void send_term(Drain *drain) {
    Run *run = drain->run;

    /* One that keeps forking and exiting can slip through a census. */
    drain->members.count = 0;
    for (int i = 0; i < CENSUS_ATTEMPTS && drain->members.count == 0 && !is_empty(drain); i++)
        census_take(run, &drain->members);

    take_leftovers(drain, &drain->noted);
    if (is_gated(run) && !run->outcome->leftovers.taken) {
        run->outcome->leftovers.count = run->outcome->leftovers.listed = 0;
        for (size_t i = 0; i < drain->noted.count; i++)
            note_leftover(run, &drain->noted.items[i], SIGTERM);
        run->outcome->leftovers.taken = true;
    }
    for (size_t i = 0; i < drain->members.count; i++)
        terminate(&drain->members.items[i]);
}

/* One that was forked just as its parent got TERM would sit out the whole budget. One whose parent
 * lives may be that parent's cleanup, and is left to work. */
static void send_term_to_new_orphans(Drain *drain) {
    Run *run = drain->run;
    ProcessList now = {0};

    census_take(run, &now);
    for (size_t i = 0; i < now.count; i++) {
        const Process *process = &now.items[i];
        if (census_contains(&drain->members, process->pid, process->birth) ||
            !census_is_orphan(&now, process))
            continue;
        if (is_gated(run) && !run_is_cut_short(run))
            note_leftover(run, process, SIGTERM);
        census_insert(&drain->members, process);
        census_insert(&drain->noted, process);
        terminate(process);
    }
    process_list_free(&now);
}

static void await_effect_of_term(Drain *drain) {
    Usec budget = deadline_in(drain->run->options->drain), lull = deadline_in(LULL);

    while (!is_empty(drain) && clock_now() < within_budget(drain->run, budget)) {
        if (await_event(drain, deadline_first(lull, within_budget(drain->run, budget)))) {
            lull = deadline_in(LULL);
        } else if (clock_now() >= lull) {
            send_term_to_new_orphans(drain);
            lull = NEVER;
        }
    }
}

static void mark_members(Drain *drain, int ended_by) {
    ProcessNotes *notes = &drain->run->outcome->leftovers;
    for (ProcessNote *note = notes->items; note < notes->items + notes->listed; note++)
        if (census_contains(&drain->members, note->pid, note->birth))
            note->ended_by = ended_by;
}

static void add_held(FileId file, void *context) {
    FileIds *held = context;
    held->items = array_grow(held->items, held->count, sizeof file);
    held->items[held->count++] = file;
}

static void note_stubborn(Drain *drain, FileIds *held) {
    Run *run = drain->run;
    const Outcome *outcome = run->outcome;
    ProcessList leftovers = {0};

    census_take(run, &drain->members);
    mark_members(drain, SIGKILL);
    take_leftovers(drain, &leftovers);
    /* Those born since TERM. In a run that was cut short they are no leak of the suite's. */
    for (size_t i = 0; is_gated(run) && !run_is_cut_short(run) && i < leftovers.count; i++)
        if (!census_contains(&drain->noted, leftovers.items[i].pid, leftovers.items[i].birth))
            note_leftover(run, &leftovers.items[i], SIGKILL);
    if (is_gated(run) && !run_is_cut_short(run) && outcome->leftovers.count == 0 &&
        drain->members.count == 0 && !is_empty(drain))
        note_leftover(run, &(Process){0}, SIGKILL);
    process_list_free(&leftovers);

    for (size_t i = 0; run->options->leak_gate != GATE_OFF && i < drain->members.count; i++)
        process_visit_files(&drain->members.items[i], add_held, held);
}

static void send_kill(Drain *drain, bool first) {
    Run *run = drain->run;
    bool populated = drain->events >= 0 && cgroup_is_populated(drain->events);

    if (populated)
        cgroup_kill(run->cgroup);
    if (populated && !first)
        return;
    if (run->is_reaper)
        descendants_kill_children();
    if (!first)
        census_take(run, &drain->members);
    for (size_t i = 0; i < drain->members.count; i++)
        (void)process_signal(&drain->members.items[i], SIGKILL);
}

static void name_survivors(Drain *drain) {
    AUTO_TEXT Text names = {0};
    Error problem;

    census_take(drain->run, &drain->members);
    mark_members(drain, 0);
    for (size_t i = 0; i < drain->members.count && names.length < sizeof problem.text / 2; i++) {
        ProcessNote note = {0};
        const Process *process = &drain->members.items[i];
        note.command_length = process_command(process, note.command, sizeof note.command);
        text_format(&names, "%s pid %d (", i ? "," : ":", process->pid);
        render_command(&note, &names);
        text_add(&names, ")");
    }
    error_set(&problem,
              "cleanup is unproven: processes outlived KILL by 5 s%s; they are blocked in the "
              "kernel or another user's, so end them and run `nsrun gc`",
              text_string(&names));
    outcome_add_problem(drain->run->outcome, &problem);
}

static bool kill_all(Drain *drain, FileIds *held) {
    note_stubborn(drain, held);
    drain->run->outcome->sent_kill = true;

    Usec deadline = deadline_in(KILL_PATIENCE);
    for (bool first = true; !is_empty(drain); first = false) {
        if (clock_now() >= deadline) {
            name_survivors(drain);
            return false;
        }
        send_kill(drain, first);
        await_event(drain, deadline_in(KILL_REPEAT));
    }
    return true;
}

static bool end_all(Drain *drain, FileIds *held) {
    Run *run = drain->run;

    settle(drain);
    run->draining = true;
    if (is_empty(drain))
        return true;
    send_term(drain);
    await_effect_of_term(drain);
    return is_empty(drain) || kill_all(drain, held);
}

bool drain(Run *run, FileIds *held) {
    Drain drain = {.run = run, .events = cgroup_open_events(run->cgroup)};

    /* It waits at the gate with TERM blocked, and has nothing to clean up. */
    if (!run->outcome->gate_opened)
        (void)process_signal_pidfd(run->payload_pidfd, SIGKILL);
    if (!run->outcome->gate_opened)
        release_fd(&run->launcher);

    bool proven = is_empty(&drain) || end_all(&drain, held);
    run->draining = true;
    run->outcome->leftovers.taken = is_gated(run);
    release_fd(&drain.events);
    process_list_free(&drain.members);
    process_list_free(&drain.noted);
    return proven;
}
