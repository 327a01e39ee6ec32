#include "src/teardown/drain.h"

#include "base/descendants.h"
#include "cgroup/cgroup.h"
#include "src/teardown/census.h"
#include "src/teardown/filters.h"
#include "src/teardown/notes.h"

#define KILL_PATIENCE (5 * SECOND)
/* A child that escapes cgroup.kill causes no event for gc, which is not its reaper. */
#define KILL_REPEAT (100 * MSEC)
#define EXIT_PATIENCE SECOND
#define LULL (100 * MSEC)
#define CENSUS_ATTEMPTS 50
#define FILTER_LOOK_INTERVAL (25 * MSEC)
/* Beyond the drain budget, so that a short budget does not cost the output. */
#define FILTER_EXTRA_TIME SECOND

typedef struct {
    int cgroup, events; /* negative if there is no cgroup */
    Usec budget;        /* from TERM to KILL */
    const LiveRun *run; /* or NULL */
    Loop *loop;
    Outcome *outcome;
    FileIds *held;

    ProcessList members;   /* at the last census */
    ProcessList signalled; /* all that got the first signal */
    ProcessList accounted; /* the leftovers that were noted, or are allowed */
    ProcessList spared;    /* filters that still have time to finish */
    Usec kill_at;
} Drain;

static bool is_populated(const Drain *drain) {
    return drain->events >= 0 && cgroup_is_populated(drain->events);
}

static bool is_empty(const Drain *drain) {
    bool populated = is_populated(drain);
    return !(drain->run && ledger_reap(drain->run->ledger)) && !populated;
}

static bool is_cut_short(const Drain *drain) {
    return !drain->run || course_is_cut_short(&drain->run->ledger->course);
}

static bool await_event(Drain *drain, Usec deadline) {
    return loop_wait_also(drain->loop, deadline, &(struct pollfd){drain->events, POLLPRI});
}

/* A cancel starts the run's only drain budget. */
static Usec kill_time(const Drain *drain) {
    const Course *course = drain->run ? &drain->run->ledger->course : NULL;
    if (!course || !course->interrupted_by)
        return drain->kill_at;
    return deadline_first(drain->kill_at, course->interrupted_at + drain->budget);
}

static void take_census(Drain *drain) {
    census_take(drain->cgroup, drain->run, &drain->members);
}

static bool has(const ProcessList *list, const Process *process) {
    return census_contains(list, process->pid);
}

static bool only_display_is_left(Drain *drain) {
    ProcessList leftovers = {0};

    if (!drain->run->ledger->display)
        return false;
    take_census(drain);
    census_find_leftovers(drain->run, &drain->members, &leftovers);
    bool none = leftovers.count == 0;
    process_list_free(&leftovers);
    return none;
}

/* Resource trackers and agents exit by themselves soon after their parent. Killed at once, they
 * would leave locks and shared memory. */
static void settle(Drain *drain) {
    Usec deadline = deadline_in(drain->run->plan->options->settle);

    while (!is_cut_short(drain) && !is_empty(drain) && !only_display_is_left(drain) &&
           await_event(drain, deadline))
        continue;
}

/* Whether leftovers are noted. gc always notes them, to say how many it ended. */
static bool is_gated(const Drain *drain) {
    const LiveRun *run = drain->run;
    return !run || (run->plan->options->process_gate != GATE_OFF &&
                    course_payload_ran(&run->ledger->course));
}

/* Notes those of `processes` that are leftovers and were not noted yet. One that a cancel has
 * reached may be dying of it, and so counts only once it needs KILL. */
static void account_for(Drain *drain, const ProcessList *processes, int signal) {
    pid_t cancelled = drain->run ? drain->run->ledger->course.cancelled_group : 0;
    ProcessList leftovers = {0}, fresh = {0};

    if (is_gated(drain))
        census_find_leftovers(drain->run, &drain->members, &leftovers);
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
    const LiveRun *run = drain->run;
    return run && run->ledger->course.timed_out ? run->plan->options->timeout_signal : SIGTERM;
}

static void record_signal(const Drain *drain, int signal) {
    if (drain->run && !drain->run->ledger->course.payload_ended)
        drain->run->ledger->course.signals_sent |= signal_bit(signal);
}

static void ask_to_end(Drain *drain, const ProcessList *processes) {
    pid_t display = drain->run ? census_display(drain->run) : -1;

    record_signal(drain, first_signal(drain));
    for (size_t i = 0; i < processes->count; i++) {
        const Process *process = &processes->items[i];
        AUTO_CLOSE int handle = process_open(process);
        (void)process_signal_pidfd(handle, process->pid == display ? SIGTERM : first_signal(drain));
        (void)process_signal_pidfd(handle, SIGCONT);
        census_insert(&drain->signalled, process);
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
           clock_now() < course_hurry_time(&drain->run->ledger->course);
}

static void send_first_signal(Drain *drain, Filters *filters) {
    Ledger *ledger = drain->run ? drain->run->ledger : NULL;
    ProcessList leftovers = {0}, targets = {0};

    /* One that keeps forking and exiting can slip through a census. */
    drain->members.count = 0;
    for (int i = 0; i < CENSUS_ATTEMPTS && drain->members.count == 0 && !is_empty(drain); i++)
        take_census(drain);

    census_find_leftovers(drain->run, &drain->members, &leftovers);
    if (!is_cut_short(drain) && drain->run->streams)
        filters_find(filters, &leftovers, &drain->spared);
    subtract(&drain->members, &drain->spared, &targets);
    if (ledger && ledger->done.leftovers_noted) {
        subtract(&leftovers, &drain->spared, &drain->accounted);
    } else {
        drain->outcome->leftovers.count = drain->outcome->leftovers.listed = 0;
        account_for(drain, &targets, first_signal(drain));
    }
    if (ledger)
        ledger->done.leftovers_noted = true;

    ask_to_end(drain, &targets);
    if (drain->cgroup >= 0)
        (void)cgroup_thaw(drain->cgroup);
    drain->kill_at = deadline_in(drain->budget);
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
        if (!is_cut_short(drain) || has(&drain->signalled, &stubborn->items[i]))
            process_list_add(&leaked, &stubborn->items[i]);
    mark_notes(drain, stubborn, SIGKILL);
    account_for(drain, &leaked, SIGKILL);
    process_list_free(&leaked);

    if (drain->run && drain->run->plan->options->leak_gate != GATE_OFF)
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
    const ProcessList *members = &drain->members;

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

    take_census(drain);
    find_spared(drain, &candidates);
    subtract(&drain->members, &candidates, &others);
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
        else if (!is_cut_short(drain) && !drain->run->ledger->course.interrupt_key)
            report_cut_output(drain);
        else
            drain->outcome->filter_was_ended = true;
        ask_to_end(drain, &ended);
        if (!others_have_time)
            drain->kill_at = deadline_in(drain->budget);
    }

    process_list_free(&candidates);
    process_list_free(&others);
    process_list_free(&ended);
}

/* One that was forked just as its parent got TERM would sit out the whole budget. One whose parent
 * lives may be that parent's cleanup, and is left to work. */
static void end_new_orphans(Drain *drain) {
    ProcessList orphans = {0};

    take_census(drain);
    for (size_t i = 0; i < drain->members.count; i++) {
        const Process *process = &drain->members.items[i];
        if (!has(&drain->signalled, process) && !census_parent(&drain->members, process))
            process_list_add(&orphans, process);
    }
    if (!is_cut_short(drain))
        account_for(drain, &orphans, SIGTERM);
    ask_to_end(drain, &orphans);
    process_list_free(&orphans);
}

static void await_effect_of_signal(Drain *drain) {
    Usec lull = deadline_in(LULL);

    while (!is_empty(drain) && clock_now() < kill_time(drain)) {
        if (await_event(drain, deadline_first(lull, kill_time(drain)))) {
            lull = deadline_in(LULL);
        } else if (clock_now() >= lull) {
            end_new_orphans(drain);
            lull = NEVER;
        }
    }
}

static void send_kill(Drain *drain, bool first) {
    bool populated = is_populated(drain);

    if (populated)
        cgroup_kill(drain->cgroup);
    if (populated && !first)
        return;
    if (drain->run)
        descendants_kill_children();
    if (!first)
        take_census(drain);
    kill_each(&drain->members);
}

static void name_survivors(Drain *drain) {
    AUTO_TEXT Text names = {0};
    Error problem;

    take_census(drain);
    mark_notes(drain, &drain->members, 0);
    note_names(&drain->members, &names);
    error_set(&problem,
              "cleanup is unproven: processes outlived KILL by 5 s%s; they are blocked in the "
              "kernel or another user's, so end them and run `nsrun gc`",
              text_string(&names));
    outcome_add_problem(drain->outcome, &problem);
}

static bool only_unseen_is_left(const Drain *drain) {
    return is_gated(drain) && !is_cut_short(drain) && drain->accounted.count == 0 &&
           drain->members.count == 0 && !is_empty(drain);
}

/* The kernel says that something lives, but no census has shown it: /proc hides it, or it keeps
 * forking and exiting. It is a leak all the same. But on a busy host it may also be the init on its
 * way out, or a cgroup that has yet to notice an exit, so those get a moment. */
static void note_unseen(Drain *drain) {
    Usec deadline = deadline_in(EXIT_PATIENCE);

    while (only_unseen_is_left(drain) && await_event(drain, deadline))
        continue;
    if (only_unseen_is_left(drain))
        note_leftovers(NULL, &(ProcessList){&(Process){0}, 1}, SIGKILL, drain->outcome);
}

static bool kill_all(Drain *drain) {
    take_census(drain);
    note_unseen(drain);
    prepare_kill(drain, &drain->members);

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

static bool end_all(Drain *drain) {
    Filters filters = {.budget = drain->budget + FILTER_EXTRA_TIME};

    if (drain->run) {
        filters.streams = drain->run->streams;
        filters.account = drain->run->plan->account;
        filters.daemons = &drain->run->plan->daemons;
        settle(drain);
    }
    if (is_empty(drain))
        return true;
    send_first_signal(drain, &filters);
    while (drain->spared.count > 0 && !is_empty(drain)) {
        await_event(drain, deadline_in(FILTER_LOOK_INTERVAL));
        review_filters(drain, &filters);
    }
    await_effect_of_signal(drain);
    return is_empty(drain) || kill_all(drain);
}

/* A live run still knows of its processes as their reaper. gc has only the cgroup to go by. */
static bool can_watch(Drain *drain) {
    Error problem;

    if (drain->run || drain->cgroup < 0 || drain->events >= 0 || drain->events == -ENOENT)
        return true;
    (void)FAIL(&problem, drain->events,
               "cleanup is unproven: cannot watch the run's cgroup: %m; try again");
    outcome_add_problem(drain->outcome, &problem);
    return false;
}

bool drain_processes(int cgroup, Usec budget, const LiveRun *run, Loop *loop, Outcome *outcome,
                     FileIds *held) {
    Drain drain = {cgroup, cgroup_open_events(cgroup), budget, run, loop, outcome, held};

    bool proven = can_watch(&drain) && (is_empty(&drain) || end_all(&drain));
    if (run)
        run->ledger->done.leftovers_noted = run->ledger->done.drained = true;
    outcome->leftovers.taken = is_gated(&drain);
    release_fd(&drain.events);
    process_list_free(&drain.members);
    process_list_free(&drain.signalled);
    process_list_free(&drain.accounted);
    process_list_free(&drain.spared);
    return proven;
}
