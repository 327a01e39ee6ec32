/* The hook's threads share one Family, so each function here takes a turn with it. A turn can last
 * for ever, since it reads the payload's memory and files. Whoever gets no turn does without. */
#include "src/blame/tracker.h"

#include <pthread.h>
#include <stdlib.h>

#include "src/blame/exposure.h"
#include "src/blame/look.h"
#include "src/runtimes/agents/entry.h"

/* A thread that has its turn for this long is stuck in the payload's memory or files. */
#define TURN_PATIENCE_SECONDS 1

struct Tracker {
    atomic_bool is_stuck;      /* somebody has waited for the current turn in vain */
    atomic_bool missed_a_mark; /* since the last turn */
    pthread_mutex_t turn;      /* it guards the rest */
    const char *root;
    TrackerNotes *notes;
    Family family;
    CallOrigin **traced;
    size_t traced_count;
};

Tracker *tracker_new(const Project *project, const char *root, pid_t init, TrackerNotes *notes) {
    Tracker *tracker = must_have(calloc(1, sizeof *tracker));

    pthread_mutex_init(&tracker->turn, NULL);
    tracker->root = root;
    tracker->notes = notes;
    family_init(&tracker->family, project, init, &notes->unreadable);
    return tracker;
}

/* Once a turn has lasted too long, nobody waits for it again: a call with no origin is better than
 * a suite that hangs. */
static bool take_turn(Tracker *tracker) {
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    if (!tracker->is_stuck)
        deadline.tv_sec += TURN_PATIENCE_SECONDS;
    bool is_taken = pthread_mutex_timedlock(&tracker->turn, &deadline) == 0;
    tracker->is_stuck = !is_taken;
    if (!is_taken)
        tracker->notes->was_stuck = true;
    if (is_taken && atomic_exchange(&tracker->missed_a_mark, false))
        family_doubt_marks(&tracker->family);
    return is_taken;
}

static void end_turn(Tracker *tracker) {
    family_sweep(&tracker->family);
    tracker->is_stuck = false;
    pthread_mutex_unlock(&tracker->turn);
}

static Member *meet(Family *family, const Task *caller, Program *program) {
    Member *member = family_meet(family, caller);

    *program = family_program(family, member, caller->dir, caller->memory);
    inheritance_find_script(member, program);
    return member;
}

/* Most of a process's calls come from a few places, which then share one origin. */
static CallOrigin *share(Member *member, CallOrigin *origin) {
    for (size_t i = 0; i < RECENT_ORIGINS_MAX; i++)
        if (member->recent[i] && call_origin_equal(member->recent[i], origin)) {
            call_origin_drop(&origin);
            return call_origin_hold(member->recent[i]);
        }
    call_origin_assign(&member->recent[member->recent_count++ % RECENT_ORIGINS_MAX], origin);
    return origin;
}

CallOrigin *tracker_identify(Tracker *tracker, const Task *caller, const char *path) {
    Look look;

    if (!take_turn(tracker))
        return call_origin_new(&(CallFacts){caller->process.pid});
    look_begin(&look, &tracker->family, caller);
    look.path = path;
    CallOrigin *origin = share(look.member, look_read_origin(&look, FOR_A_FILE));
    if (!tracker->notes->exposed[0])
        exposure_check(&look.program, look.runtime, &look.member->signals_seen_at,
                       tracker->notes->exposed);
    look_end(&look);
    end_turn(tracker);
    return origin;
}

void tracker_note_exec(Tracker *tracker, const Task *caller) {
    Look look;

    if (!take_turn(tracker))
        return;
    look_begin(&look, &tracker->family, caller);
    Member *member = look.member;
    look.is_exec = true;
    /* A search along PATH makes many calls, between which a waiting parent has not moved. */
    if (!member->vfork_thread || !member->pending.origin) {
        CallOrigin *origin = look_read_origin(&look, FOR_ITSELF);
        handover_release(&member->pending);
        member->pending = (Handover){
            .origin = origin,
            .loan = look_lend(&look, origin->has_outlived_test),
            .starter = execution_hold(member->execution),
            .starter_announced = look.by_variable && look.reading.test.name[0],
        };
    }
    look_end(&look);
    end_turn(tracker);
}

static void let_agent_in(Tracker *tracker, Member *member, const Program *program) {
    Error why, *unreadable = &tracker->notes->unreadable;

    if (member->execution->has_started)
        return;
    member->execution->has_started = true;
    if (!agent_enter(program, tracker->root, member->is_sandboxed, &why) && !unreadable->text[0])
        *unreadable = why;
}

void tracker_note_start(Tracker *tracker, const Task *caller) {
    Program program;

    if (!take_turn(tracker))
        return;
    Member *member = meet(&tracker->family, caller, &program);
    const Reader *reader = &member->reader;
    let_agent_in(tracker, member, &program);
    if (caller->thread == caller->process.pid)
        member->is_latecomer = member_is_forked(member) &&
                               inheritance_is_over(&tracker->family, member,
                                                   member->execution->handover.loan, FOR_ITSELF);
    else if (family_recognise(&tracker->family, member, &program) && reader->runtime->note_thread)
        reader->runtime->note_thread(reader->state, &program,
                                     &(Thread){caller->thread, caller->dir});
    end_turn(tracker);
}

void tracker_note_mark(Tracker *tracker, const Task *caller, const Mark *mark) {
    if (!take_turn(tracker)) {
        tracker->missed_a_mark = true;
        return;
    }
    marks_apply(&family_meet(&tracker->family, caller)->marks, mark, instant_now());
    end_turn(tracker);
}

void tracker_note_sandbox(Tracker *tracker, const Task *caller) {
    if (!take_turn(tracker))
        return;
    family_meet(&tracker->family, caller)->is_sandboxed = true;
    end_turn(tracker);
}

void tracker_take_note(Tracker *tracker, const Task *caller, const char *text) {
    Program program;

    if (!take_turn(tracker))
        return;
    Member *member = meet(&tracker->family, caller, &program);
    const Reader *reader = &member->reader;
    if (family_recognise(&tracker->family, member, &program) && reader->runtime->take_note) {
        member->has_sent_notes = true;
        reader->runtime->take_note(reader->state, &(Thread){caller->thread, caller->dir}, text);
    }
    end_turn(tracker);
}

const CallOrigin *tracker_trace(Tracker *tracker, const Task *process) {
    Look look;

    if (!take_turn(tracker))
        return NULL;
    look_begin(&look, &tracker->family, process);
    const Member *member = look.member;
    /* A child that never called exec was not seen to start, but has a copy of the stack. */
    if (member_is_forked(member))
        look_read_runtime(&look);
    look_read_announcements(&look, 0);

    CallFacts facts = look_facts(&look);
    facts.has_outlived_test = member->is_latecomer;
    facts.pid = member->forked_by;
    facts.command = member->of_parent ? &member->of_parent->command : NULL;
    CallOrigin *origin = call_origin_new(&facts);
    tracker->traced = array_grow(tracker->traced, tracker->traced_count, sizeof(CallOrigin *));
    tracker->traced[tracker->traced_count++] = origin;
    look_end(&look);
    end_turn(tracker);
    return origin;
}

void tracker_view(Tracker *tracker, const Task *process,
                  void (*show)(const ProcessView *view, void *context), void *context) {
    Look look;

    if (!take_turn(tracker))
        return;
    look_begin(&look, &tracker->family, process);
    const Execution *execution = look.member->execution;
    look_read_announcements(&look, 0);
    family_recognise(&tracker->family, look.member, &look.program);
    ProcessView view = {
        .program = &look.program,
        .runtime = look.member->reader.runtime,
        .state = look.member->reader.state,
        .announced = look.announced ? &look.reading.test : &execution->variables.at_exec.test,
        .script = &execution->script,
    };
    show(&view, context);
    look_end(&look);
    end_turn(tracker);
}
