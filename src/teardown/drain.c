/* The leftovers first get a moment to exit by themselves. Then all get the first signal, but for
 * the filters of filters.h, which get it when their time is up. What outlives the budget gets KILL.
 *
 * A process is noted as a leak just before nsrun first signals it, since afterwards there may be
 * nothing left to read. Processes keep being born meanwhile, so each round of signals has its own
 * census, and notes those that are new. */
#include "src/teardown/drain.h"

#include "src/teardown/census.h"
#include "src/teardown/filters.h"
#include "src/teardown/members.h"
#include "src/teardown/notes.h"

#define EXIT_PATIENCE SECOND
#define LULL (100 * MSEC)
#define FILTER_LOOK_INTERVAL (25 * MSEC)
/* Beyond the drain budget, so that a short budget does not cost the output. */
#define FILTER_EXTRA_TIME SECOND

typedef struct {
    Members members;
    const LiveRun *run;
    const Options *options;
    Course *course;
    Outcome *outcome;
    FileIds *held;

    ProcessList accounted; /* the leftovers that were noted, or are allowed */
    ProcessList spared;    /* filters that still have time to finish */
    Usec kill_at;
} Drain;

static bool is_cut_short(const Drain *drain) {
    return course_is_cut_short(drain->course);
}

/* A cancel has had a part of the budget already, since the signal was relayed to the payload. */
static Usec kill_time(const Drain *drain) {
    if (!drain->course->interrupted_by)
        return drain->kill_at;
    return deadline_first(drain->kill_at, drain->course->interrupted_at + drain->options->drain);
}

static bool has(const ProcessList *list, const Process *process) {
    return census_contains(list, process->pid);
}

static bool only_display_is_left(Drain *drain) {
    ProcessList leftovers = {0};

    if (!drain->run->ledger->display)
        return false;
    members_take_census(&drain->members);
    census_find_leftovers(drain->run, &drain->members.living, &leftovers);
    bool none = leftovers.count == 0;
    process_list_free(&leftovers);
    return none;
}

/* Resource trackers and agents exit by themselves soon after their parent. Killed at once, they
 * would leave locks and shared memory. */
static void settle(Drain *drain) {
    Usec deadline = deadline_in(drain->options->settle);

    while (!is_cut_short(drain) && !members_are_gone(&drain->members) &&
           !only_display_is_left(drain) && members_await(&drain->members, deadline))
        continue;
}

/* Whether leftovers are noted. */
static bool is_gated(const Drain *drain) {
    return drain->options->process_gate != GATE_OFF && course_payload_ran(drain->course);
}

/* Notes those of `processes` that are leftovers and were not noted yet. One that a cancel has
 * reached may be dying of it, and so counts only once it needs KILL. */
static void account_for(Drain *drain, const ProcessList *processes, int signal) {
    pid_t cancelled = drain->course->cancelled_group;
    ProcessList leftovers = {0}, fresh = {0};

    if (is_gated(drain))
        census_find_leftovers(drain->run, &drain->members.living, &leftovers);
    for (size_t i = 0; i < leftovers.count; i++) {
        const Process *process = &leftovers.items[i];
        if (!has(processes, process) || has(&drain->accounted, process) ||
            (cancelled && process->group == cancelled && signal != SIGKILL))
            continue;
        process_list_add(&fresh, process);
        census_insert(&drain->accounted, process);
    }
    note_leftovers(drain->run, &fresh, signal, drain->outcome);
    process_list_free(&leftovers);
    process_list_free(&fresh);
}

static int first_signal(const Drain *drain) {
    return drain->course->timed_out ? drain->options->timeout_signal : SIGTERM;
}

static void record_signal(const Drain *drain, int signal) {
    if (!drain->course->payload_ended)
        drain->course->signals_sent |= signal_bit(signal);
}

static void ask_to_end(Drain *drain, const ProcessList *processes) {
    pid_t display = census_display(drain->run);

    record_signal(drain, first_signal(drain));
    for (size_t i = 0; i < processes->count; i++) {
        const Process *process = &processes->items[i];
        members_ask_to_end(&drain->members, process,
                           process->pid == display ? SIGTERM : first_signal(drain));
    }
}

/* Adds to `result` those of `all` that are not in `excepted`. */
static void subtract(const ProcessList *all, const ProcessList *excepted, ProcessList *result) {
    for (size_t i = 0; i < all->count; i++)
        if (!has(excepted, &all->items[i]))
            process_list_add(result, &all->items[i]);
}

static bool may_spare_filters(const Drain *drain) {
    return !is_cut_short(drain) && drain->run->streams &&
           clock_now() < course_hurry_time(drain->course);
}

static void send_first_signal(Drain *drain, Filters *filters) {
    StepsDone *done = &drain->run->ledger->done;
    ProcessList leftovers = {0}, targets = {0};

    members_take_first_census(&drain->members);
    census_find_leftovers(drain->run, &drain->members.living, &leftovers);
    if (!is_cut_short(drain) && drain->run->streams)
        filters_find(filters, &leftovers, &drain->spared);
    subtract(&drain->members.living, &drain->spared, &targets);
    /* After a takeover, the notes of the authority stand if it got to finish them. */
    if (done->leftovers_noted) {
        subtract(&leftovers, &drain->spared, &drain->accounted);
    } else {
        drain->outcome->leftovers.count = drain->outcome->leftovers.listed = 0;
        account_for(drain, &targets, first_signal(drain));
    }
    done->leftovers_noted = true;

    ask_to_end(drain, &targets);
    members_thaw(&drain->members);
    drain->kill_at = deadline_in(drain->options->drain);
    process_list_free(&leftovers);
    process_list_free(&targets);
}

static void mark_notes(Drain *drain, const ProcessList *processes, int ended_by) {
    ProcessNotes *notes = &drain->outcome->leftovers;
    for (ProcessNote *note = notes->items; note < notes->items + notes->listed; note++)
        if (census_contains(processes, note->pid))
            note->ended_by = ended_by;
}

/* All that must be read of processes before they get KILL. */
static void prepare_kill(Drain *drain, const ProcessList *stubborn) {
    ProcessList leaked = {0};

    /* In a run that was cut short, one that was born since the first signal is no leak. */
    for (size_t i = 0; i < stubborn->count; i++)
        if (!is_cut_short(drain) || has(&drain->members.signalled, &stubborn->items[i]))
            process_list_add(&leaked, &stubborn->items[i]);
    mark_notes(drain, stubborn, SIGKILL);
    account_for(drain, &leaked, SIGKILL);
    process_list_free(&leaked);

    if (drain->options->leak_gate != GATE_OFF)
        note_held_files(stubborn, drain->held);
    record_signal(drain, SIGKILL);
    drain->outcome->sent_kill = true;
}

static void kill_each(const ProcessList *processes) {
    for (size_t i = 0; i < processes->count; i++)
        (void)process_signal(&processes->items[i], SIGKILL);
}

/* Those that were spared, and what they have started since. */
static void find_spared(const Drain *drain, ProcessList *found) {
    const ProcessList *members = &drain->members.living;

    for (size_t i = 0; i < members->count; i++) {
        const Process *above = &members->items[i];
        for (size_t steps = 0; above && !has(&drain->spared, above); steps++)
            above = steps < members->count ? census_parent(members, above) : NULL;
        if (above)
            process_list_add(found, &members->items[i]);
    }
}

static void report_cut_output(Drain *drain) {
    Error problem;

    error_set(&problem, "the suite's output was cut at --timeout, since a filter such as tee had "
                        "not finished; read the output faster, or raise --timeout");
    outcome_add_problem(drain->outcome, &problem);
}

/* Such a filter is a leak. Its output may be cut too, which is said unless the user has named it
 * as a process that stays on purpose. */
static void account_for_unfinished(Drain *drain, const ProcessList *ended) {
    uint64_t before = drain->outcome->leftovers.count;

    account_for(drain, ended, SIGTERM);
    if (!is_gated(drain) || drain->outcome->leftovers.count > before)
        drain->outcome->filter_was_ended = true;
}

/* Ends the filters whose time is up. The other leftovers keep their time for KILL. */
static void review_filters(Drain *drain, Filters *filters) {
    ProcessList candidates = {0}, others = {0}, ended = {0};
    bool goes_on = may_spare_filters(drain);

    members_take_census(&drain->members);
    find_spared(drain, &candidates);
    subtract(&drain->members.living, &candidates, &others);
    bool others_have_time = others.count > 0 && clock_now() < kill_time(drain);
    if (others.count > 0 && !others_have_time) {
        prepare_kill(drain, &others);
        kill_each(&others);
    }

    drain->spared.count = 0;
    if (goes_on)
        filters_review(filters, &candidates, others_have_time, &drain->spared);
    subtract(&candidates, &drain->spared, &ended);
    if (ended.count > 0) {
        if (goes_on || !filters->output_pending)
            account_for_unfinished(drain, &ended);
        else if (!is_cut_short(drain) && !drain->course->interrupt_key)
            report_cut_output(drain);
        else
            drain->outcome->filter_was_ended = true;
        ask_to_end(drain, &ended);
        if (!others_have_time)
            drain->kill_at = deadline_in(drain->options->drain);
    }

    process_list_free(&candidates);
    process_list_free(&others);
    process_list_free(&ended);
}

static void end_new_orphans(Drain *drain) {
    ProcessList orphans = {0};

    members_find_new_orphans(&drain->members, &orphans);
    if (!is_cut_short(drain))
        account_for(drain, &orphans, SIGTERM);
    ask_to_end(drain, &orphans);
    process_list_free(&orphans);
}

static void await_effect_of_signal(Drain *drain) {
    Usec lull = deadline_in(LULL);

    while (!members_are_gone(&drain->members) && clock_now() < kill_time(drain)) {
        if (members_await(&drain->members, deadline_first(lull, kill_time(drain)))) {
            lull = deadline_in(LULL);
        } else if (clock_now() >= lull) {
            end_new_orphans(drain);
            lull = NEVER;
        }
    }
}

static bool only_unseen_is_left(const Drain *drain) {
    return is_gated(drain) && !is_cut_short(drain) && drain->accounted.count == 0 &&
           drain->members.living.count == 0 && !members_are_gone(&drain->members);
}

/* The kernel says that something lives, but no census has shown it: /proc hides it, or it keeps
 * forking and exiting. It is a leak all the same. But on a busy host it may also be the init on its
 * way out, or a cgroup that has yet to notice an exit, so those get a moment. */
static void note_unseen(Drain *drain) {
    Usec deadline = deadline_in(EXIT_PATIENCE);

    while (only_unseen_is_left(drain) && members_await(&drain->members, deadline))
        continue;
    if (only_unseen_is_left(drain))
        note_leftovers(drain->run, &(ProcessList){&(Process){0}, 1}, SIGKILL, drain->outcome);
}

static bool kill_all(Drain *drain) {
    members_take_census(&drain->members);
    note_unseen(drain);
    prepare_kill(drain, &drain->members.living);

    Error problem;
    if (members_kill(&drain->members, &problem))
        return true;
    mark_notes(drain, &drain->members.living, 0);
    outcome_add_problem(drain->outcome, &problem);
    return false;
}

static bool end_all(Drain *drain) {
    Filters filters = {
        .streams = drain->run->streams,
        .account = drain->run->plan->account,
        .daemons = &drain->run->plan->daemons,
        .budget = drain->options->drain + FILTER_EXTRA_TIME,
    };

    settle(drain);
    if (members_are_gone(&drain->members))
        return true;
    send_first_signal(drain, &filters);
    while (drain->spared.count > 0 && !members_are_gone(&drain->members)) {
        members_await(&drain->members, deadline_in(FILTER_LOOK_INTERVAL));
        review_filters(drain, &filters);
    }
    await_effect_of_signal(drain);
    return members_are_gone(&drain->members) || kill_all(drain);
}

bool drain_processes(int cgroup, const LiveRun *run, Loop *loop, Outcome *outcome, FileIds *held) {
    Ledger *ledger = run->ledger;
    Drain drain = {
        .members = {cgroup, ledger, plan_has_init(run->plan), loop},
        .run = run,
        .options = run->plan->options,
        .course = &ledger->course,
        .outcome = outcome,
        .held = held,
    };

    members_open(&drain.members);
    bool proven = members_are_gone(&drain.members) || end_all(&drain);
    ledger->done.leftovers_noted = ledger->done.drained = true;
    outcome->leftovers.taken = is_gated(&drain);
    members_close(&drain.members);
    process_list_free(&drain.accounted);
    process_list_free(&drain.spared);
    return proven;
}
