#include "src/blame/tracker.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/process_detail.h"
#include "src/blame/exposure.h"
#include "src/blame/family.h"
#include "src/blame/vfork.h"
#include "src/runtimes/agents/entry.h"

/* A thread that has its turn for this long is stuck in the payload's memory or files. */
#define TURN_PATIENCE_SECONDS 1

struct Tracker {
    pthread_mutex_t turn;      /* it guards the rest */
    atomic_bool is_stuck;      /* somebody has waited for the current turn in vain */
    atomic_bool missed_a_mark; /* since the last turn */
    const Project *project;
    const char *root;
    TrackerNotes *notes;
    Family family;
    CallOrigin **traced;
    size_t traced_count;
};

/* All that is known of one call. */
typedef struct {
    Member *member;
    Program program;
    Reading reading;
    const Runtime *runtime; /* that gave the reading, or NULL */
    enum {
        NOT_ANNOUNCED,
        BY_THE_SUITE,
        BY_THE_RUNNER
    } announced;
    bool by_variable;
    const char *path; /* as in a Thread */
    bool is_exec;
} Look;

Tracker *tracker_new(const Project *project, const char *root, pid_t init, TrackerNotes *notes) {
    Tracker *tracker = must_have(calloc(1, sizeof *tracker));

    pthread_mutex_init(&tracker->turn, NULL);
    tracker->project = project;
    tracker->root = root;
    tracker->notes = notes;
    family_init(&tracker->family, init);
    return tracker;
}

/* Better a call with no origin than a suite that hangs. So once a turn has lasted too long, nobody
 * waits for it again. */
static bool take_turn(Tracker *tracker) {
    struct timespec deadline;

    clock_gettime(CLOCK_REALTIME, &deadline);
    if (!tracker->is_stuck)
        deadline.tv_sec += TURN_PATIENCE_SECONDS;
    bool is_taken = pthread_mutex_timedlock(&tracker->turn, &deadline) == 0;
    tracker->is_stuck = !is_taken;
    if (is_taken && atomic_exchange(&tracker->missed_a_mark, false))
        family_doubt_marks(&tracker->family);
    return is_taken;
}

static void end_turn(Tracker *tracker) {
    family_sweep(&tracker->family);
    tracker->is_stuck = false;
    pthread_mutex_unlock(&tracker->turn);
}

static Program program_of(const Tracker *tracker, const Member *member, int dir, Peek *memory) {
    return image_program(&member->execution->image, member->process.pid, dir, memory,
                         tracker->project);
}

static bool is_forked(const Member *member) {
    return member->process.pid != member->execution->owner.pid;
}

static bool recognise(Tracker *tracker, Member *member, const Program *program) {
    Error later, *unreadable = &tracker->notes->unreadable;
    return reader_recognise(&member->reader, program, unreadable->text[0] ? &later : unreadable);
}

static bool lender_is_in_test(Tracker *tracker, const Loan *loan) {
    Member *lender = family_find(&tracker->family, &loan->lender);
    Peek *memory = &tracker->family.bystander;
    Announcement now;
    Process alive;

    if (!lender || process_read_stat(loan->lender.pid, &alive) < 0 ||
        alive.birth != loan->lender.birth || alive.exited)
        return false;
    if (loan->kind == LOAN_WHILE_ALIVE)
        return true;

    AUTO_CLOSE int dir = process_open(&alive);
    peek_begin(memory, alive.pid);
    if (!image_is_current(&lender->execution->image, memory))
        return false;
    Program program = program_of(tracker, lender, dir, memory);
    if (loan->kind == LOAN_BY_VARIABLE)
        return !announcement_read(&lender->execution->variables, &program, &now) ||
               !now.test.name[0] || string_equal(now.test.name, loan->test.name);
    if (!recognise(tracker, lender, &program))
        return false;
    const Reader *reader = &lender->reader;
    return !reader->runtime->is_running ||
           reader->runtime->is_running(reader->state, &program, &loan->test);
}

/* What the borrower of a name wants it for. */
typedef enum {
    FOR_A_FILE,
    FOR_ITSELF, /* a test may end while the daemon that it has started is still on its way */
} Purpose;

static bool is_over(Tracker *tracker, const Member *borrower, Loan *loan, Purpose purpose) {
    for (; loan; loan = loan->outer) {
        /* A lender that has itself become the other program can run no other test. */
        if (loan->lender.pid == borrower->process.pid ||
            (purpose == FOR_ITSELF &&
             family_was_launched_by(&tracker->family, borrower, loan->lender.pid)))
            continue;
        if (!loan->is_over)
            loan->is_over = !lender_is_in_test(tracker, loan);
        if (loan->is_over)
            return true;
    }
    return false;
}

/* The variable that the program was started with, if it says more than is known of the starter. */
static const Announcement *given_announcement(const Execution *execution) {
    const Announcement *given = &execution->variables.at_exec;
    const Execution *starter = execution->handover.starter;

    if (given->test.state == TEST_UNSAID)
        return NULL;
    if (!starter)
        return given;
    const Test *before = &starter->variables.at_exec.test;
    bool is_passed_on =
        before->state != TEST_UNSAID && string_equal(before->name, given->test.name);
    bool is_doubtful = execution->handover.starter_announced || given->setter == SET_IN_THE_RUNNER;
    return is_passed_on || is_doubtful ? NULL : given;
}

/* Puts a test between a program and the call that started it. */
static void interpose(Execution *execution, const Test *test, bool is_for_good) {
    Handover *handover = &execution->handover;
    Reading reading = {*test};

    AUTO_DROP CallOrigin *link =
        call_origin_new(&(CallFacts){.reading = &reading,
                                     .is_announced = test->state != TEST_FILE,
                                     .started_by = handover->origin});
    call_origin_assign(&handover->origin, link);
    Loan *outer = test->state == TEST_FILE ? handover->loan : NULL;
    Loan *loan = is_for_good ? NULL : loan_new(LOAN_WHILE_ALIVE, &execution->owner, test, outer);
    loan_drop(&handover->loan);
    handover->loan = loan;
}

/* Without the hook no exec was seen, and the process's parent stands in for its starter. */
static void name_script(const Member *member, const Program *program) {
    Execution *execution = member->execution;
    const Handover *handover = &execution->handover;
    const Execution *starter = handover->starter ? handover->starter : member->of_parent;
    TestState above = handover->origin ? handover->origin->state : TEST_UNSAID;

    execution->is_in_script = starter && starter->is_in_script;
    if (above == TEST_RUNNING || above == TEST_INHERITED ||
        !scripts_name_test(program, &execution->command, starter ? &starter->command : NULL,
                           execution->is_in_script, &execution->script))
        return;
    execution->is_in_script = true;
    interpose(execution, &execution->script, false);
}

static void find_variables(Execution *execution, const Program *program) {
    announcement_prepare(&execution->variables, &execution->image, program);
    const Announcement *given = given_announcement(execution);
    if (given)
        interpose(execution, &given->test, given->setter == SET_BY_SUITE);
    /* Otherwise a program that keeps calling exec would keep all its forerunners. */
    if (execution->handover.starter)
        execution_drop(&execution->handover.starter->handover.starter);
}

/* A script is named as soon as it starts, since it may then change its directory. */
static Member *meet(Tracker *tracker, const Task *caller, Program *program) {
    Member *member = family_meet(&tracker->family, caller);

    *program = program_of(tracker, member, caller->dir, caller->memory);
    if (!member->execution->sought_script)
        name_script(member, program);
    member->execution->sought_script = true;
    return member;
}

/* Its variables are found later, since the C library is not yet loaded at the start. */
static void begin_look(Tracker *tracker, const Task *caller, Look *look) {
    *look = (Look){0};
    look->member = meet(tracker, caller, &look->program);
    if (!look->member->execution->has_variables)
        find_variables(look->member->execution, &look->program);
    look->member->execution->has_variables = true;
}

/* A child of vfork or posix_spawn has no stack that tells anything. The thread that started it has,
 * and waits for it in the same memory. An agent does not speak between a fork and its exec either,
 * and there too the parent waits. */
static bool read_vfork_parent(Tracker *tracker, Look *look, Member *parent) {
    Member *child = look->member;
    char path[32];

    bool is_silent = parent->reader.runtime->agent && look->is_exec && !child->has_sent_notes;
    if (!child->sought_vfork)
        child->vfork_thread =
            is_silent ? fork_find_thread(&child->process) : vfork_find_thread(&child->process);
    child->sought_vfork = true;
    if (!child->vfork_thread)
        return false;

    format_into(path, sizeof path, "/proc/%d", child->vfork_thread);
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    Program program = program_of(tracker, parent, dir, look->program.memory);
    look->runtime = parent->reader.runtime;
    if (dir >= 0 && look->runtime->read_call)
        look->runtime->read_call(parent->reader.state, &program,
                                 &(Thread){child->vfork_thread, dir}, &look->reading);
    return true;
}

static void read_runtime(Tracker *tracker, const Task *caller, Look *look) {
    Member *member = look->member, *parent = family_twin_parent(&tracker->family, member);

    /* A shell's children are many, and asking about each would find nothing. */
    if (parent && parent->reader.is_settled && !parent->reader.runtime)
        return;
    if (parent && !parent->reader.is_settled) {
        AUTO_CLOSE int dir = process_open(&parent->process);
        Peek *memory = &tracker->family.bystander;
        peek_begin(memory, parent->process.pid);
        Program program = program_of(tracker, parent, dir, memory);
        if (image_is_current(&parent->execution->image, memory) &&
            !recognise(tracker, parent, &program))
            return;
    }
    if (parent && parent->reader.runtime && read_vfork_parent(tracker, look, parent))
        return;
    if (!recognise(tracker, member, &look->program))
        return;
    look->runtime = member->reader.runtime;
    if (look->runtime->read_call)
        look->runtime->read_call(member->reader.state, &look->program,
                                 &(Thread){caller->thread, caller->dir, look->path},
                                 &look->reading);
}

/* The runtime may still know better which part of that test is running. */
static void announce(Look *look, const Test *test, Setter setter) {
    Phase phase = look->reading.test.phase;

    look->reading.test = *test;
    if (phase != PHASE_UNKNOWN)
        look->reading.test.phase = phase;
    look->announced = setter == SET_BY_SUITE ? BY_THE_SUITE : BY_THE_RUNNER;
}

/* `thread` is as for marks_read_test. */
static void read_announcements(Look *look, pid_t thread) {
    const Member *member = look->member;
    TestState of_runtime = look->reading.test.state;
    Announcement said;
    Test marked;

    marks_read_test(&member->marks, thread, &marked);
    if (marked.state == TEST_RUNNING) {
        announce(look, &marked, SET_BY_SUITE);
        return;
    }
    if (marked.state == TEST_UNSAID && member->birth_test)
        test_set(&marked, *member->birth_test ? TEST_INHERITED : TEST_NONE, "%s",
                 member->birth_test);

    /* A runner's variable is the same for all threads, and a suite may change it. So what the
     * runtime has read from this thread counts for more. */
    if (announcement_read(&member->execution->variables, &look->program, &said) &&
        said.test.state != TEST_UNSAID &&
        (said.setter == SET_BY_SUITE || of_runtime == TEST_UNSAID)) {
        announce(look, &said.test, said.setter);
        look->by_variable = true;
    } else if (marked.state == TEST_INHERITED ||
               (marked.state == TEST_NONE && of_runtime == TEST_UNSAID &&
                look->reading.deferred.length == 0)) {
        announce(look, &marked, SET_BY_SUITE);
    }
}

/* For how long the test of this look would hold in a child. NULL if that is for good. */
static Loan *lend(const Tracker *tracker, const Look *look, bool has_outlived_test) {
    const Member *member = look->member, *parent = family_twin_parent(&tracker->family, member);
    const Execution *execution = member->execution;
    const Test *test = &look->reading.test;
    Loan *outer = has_outlived_test ? NULL : execution->handover.loan;

    if (look->announced == BY_THE_SUITE)
        return NULL;
    if (look->announced == BY_THE_RUNNER)
        return loan_new(LOAN_BY_VARIABLE, &execution->owner, test, NULL);
    if (test->state == TEST_INHERITED)
        return loan_new(LOAN_BY_RUNTIME, &execution->owner, test, outer);
    if (!test->name[0] && (look->reading.deferred.length == 0 || !test->handle))
        return loan_hold(outer);
    return loan_new(LOAN_BY_RUNTIME, parent ? &parent->process : &member->process, test, outer);
}

/* A forked child has a copy of its parent's variables and stack, as they were at the fork. */
static void drop_stale_copy(Tracker *tracker, Look *look, Purpose purpose) {
    Test *test = &look->reading.test;
    bool is_copy = look->announced == BY_THE_RUNNER ||
                   (look->announced == NOT_ANNOUNCED && test->state == TEST_INHERITED);

    if (!is_copy || !is_forked(look->member) || look->member->vfork_thread)
        return;
    Loan *loan = lend(tracker, look, true);
    if (is_over(tracker, look->member, loan, purpose)) {
        *test = (Test){TEST_NONE};
        stack_cut(&look->reading.stack, look->reading.stack.count - look->reading.copied_frames);
    }
    loan_drop(&loan);
}

static CallFacts facts_of(const Tracker *tracker, const Look *look) {
    const Execution *execution = look->member->execution;
    return (CallFacts){
        .pid = look->member->process.pid,
        .command = &execution->command,
        .reading = &look->reading,
        .runtime = look->runtime,
        .project = tracker->project,
        .is_announced = look->announced != NOT_ANNOUNCED,
        .started_by = execution->handover.origin,
    };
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

static CallOrigin *read_origin(Tracker *tracker, const Task *caller, Look *look, Purpose purpose) {
    read_runtime(tracker, caller, look);
    read_announcements(look, caller->thread);
    drop_stale_copy(tracker, look, purpose);

    CallFacts facts = facts_of(tracker, look);
    facts.has_outlived_test =
        !facts.is_announced &&
        is_over(tracker, look->member, look->member->execution->handover.loan, purpose);
    return call_origin_new(&facts);
}

CallOrigin *tracker_identify(Tracker *tracker, const Task *caller, const char *path) {
    Look look;

    if (!take_turn(tracker))
        return call_origin_new(&(CallFacts){caller->process.pid});
    begin_look(tracker, caller, &look);
    look.path = path;
    CallOrigin *origin = share(look.member, read_origin(tracker, caller, &look, FOR_A_FILE));
    if (!tracker->notes->exposed[0])
        exposure_check(&look.program, look.runtime, &look.member->signals_seen_at,
                       tracker->notes->exposed);
    text_free(&look.reading.deferred);
    end_turn(tracker);
    return origin;
}

void tracker_note_exec(Tracker *tracker, const Task *caller) {
    Look look;

    if (!take_turn(tracker))
        return;
    begin_look(tracker, caller, &look);
    Member *member = look.member;
    look.is_exec = true;
    /* A search along PATH makes many calls, between which a waiting parent has not moved. */
    if (!member->vfork_thread || !member->pending.origin) {
        CallOrigin *origin = read_origin(tracker, caller, &look, FOR_ITSELF);
        handover_release(&member->pending);
        member->pending = (Handover){
            .origin = origin,
            .loan = lend(tracker, &look, origin->has_outlived_test),
            .starter = execution_hold(member->execution),
            .starter_announced = look.by_variable && look.reading.test.name[0],
        };
    }
    text_free(&look.reading.deferred);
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
    Member *member = meet(tracker, caller, &program);
    const Reader *reader = &member->reader;
    let_agent_in(tracker, member, &program);
    if (caller->thread == caller->process.pid)
        member->is_latecomer =
            is_forked(member) &&
            is_over(tracker, member, member->execution->handover.loan, FOR_ITSELF);
    else if (recognise(tracker, member, &program) && reader->runtime->note_thread)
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
    Member *member = meet(tracker, caller, &program);
    const Reader *reader = &member->reader;
    if (recognise(tracker, member, &program) && reader->runtime->take_note) {
        member->has_sent_notes = true;
        reader->runtime->take_note(reader->state, &(Thread){caller->thread, caller->dir}, text);
    }
    end_turn(tracker);
}

const CallOrigin *tracker_trace(Tracker *tracker, const Task *process) {
    Look look;

    if (!take_turn(tracker))
        return NULL;
    begin_look(tracker, process, &look);
    const Member *member = look.member;
    /* A child that never called exec was not seen to start, but has a copy of the stack. */
    if (is_forked(member))
        read_runtime(tracker, process, &look);
    read_announcements(&look, 0);

    CallFacts facts = facts_of(tracker, &look);
    facts.has_outlived_test = member->is_latecomer;
    facts.pid = member->forked_by;
    facts.command = member->of_parent ? &member->of_parent->command : NULL;
    CallOrigin *origin = call_origin_new(&facts);
    tracker->traced = array_grow(tracker->traced, tracker->traced_count, sizeof(CallOrigin *));
    tracker->traced[tracker->traced_count++] = origin;
    text_free(&look.reading.deferred);
    end_turn(tracker);
    return origin;
}

void tracker_view(Tracker *tracker, const Task *process,
                  void (*show)(const ProcessView *view, void *context), void *context) {
    Look look;

    if (!take_turn(tracker))
        return;
    begin_look(tracker, process, &look);
    const Execution *execution = look.member->execution;
    read_announcements(&look, 0);
    recognise(tracker, look.member, &look.program);
    ProcessView view = {
        .program = &look.program,
        .runtime = look.member->reader.runtime,
        .state = look.member->reader.state,
        .announced = look.announced ? &look.reading.test : &execution->variables.at_exec.test,
        .script = &execution->script,
    };
    show(&view, context);
    end_turn(tracker);
}
