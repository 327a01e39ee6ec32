#include "src/blame/look.h"

#include <fcntl.h>

#include "base/process_detail.h"
#include "src/blame/vfork.h"

void look_begin(Look *look, Family *family, const Task *task) {
    *look = (Look){family, task, family_meet(family, task)};
    look->program = family_program(family, look->member, task->dir, task->memory);
    inheritance_find_script(look->member, &look->program);
    inheritance_find_variables(look->member, &look->program);
}

void look_end(Look *look) {
    text_free(&look->reading.deferred);
}

/* A child of vfork or posix_spawn has no stack that tells anything, so this reads the thread that
 * started it and now waits for it. It does the same for a forked child of Node.js or Ruby that goes
 * straight to exec, since the agent sends no note from there. Returns false for any other child. */
static bool read_vfork_parent(Look *look, Member *parent) {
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
    Program program = family_program(look->family, parent, dir, look->program.memory);
    look->runtime = parent->reader.runtime;
    if (dir >= 0 && look->runtime->read_call)
        look->runtime->read_call(parent->reader.state, &program,
                                 &(Thread){child->vfork_thread, dir}, &look->reading);
    return true;
}

void look_read_runtime(Look *look) {
    Family *family = look->family;
    Member *member = look->member, *parent = family_twin_parent(family, member);

    /* A shell's children are many, and asking about each would find nothing. */
    if (parent && parent->reader.is_settled && !parent->reader.runtime)
        return;
    if (parent && !parent->reader.is_settled) {
        AUTO_CLOSE int dir = process_open(&parent->process);
        Peek *memory = &family->bystander;
        peek_begin(memory, parent->process.pid);
        Program program = family_program(family, parent, dir, memory);
        if (image_is_current(&parent->execution->image, memory) &&
            !family_recognise(family, parent, &program))
            return;
    }
    if (parent && parent->reader.runtime && read_vfork_parent(look, parent))
        return;
    if (!family_recognise(family, member, &look->program))
        return;
    look->runtime = member->reader.runtime;
    if (look->runtime->read_call)
        look->runtime->read_call(member->reader.state, &look->program,
                                 &(Thread){look->task->thread, look->task->dir, look->path},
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

void look_read_announcements(Look *look, pid_t thread) {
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

Loan *look_lend(const Look *look, bool has_outlived_test) {
    const Member *member = look->member, *parent = family_twin_parent(look->family, member);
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

/* A forked child has a copy of its parent's variables and stack, as they were at the fork. Once the
 * parent has left the test that they show, that test and its frames no longer count. */
static void drop_stale_copy(Look *look, Purpose purpose) {
    Test *test = &look->reading.test;
    bool is_copy = look->announced == BY_THE_RUNNER ||
                   (look->announced == NOT_ANNOUNCED && test->state == TEST_INHERITED);

    if (!is_copy || !member_is_forked(look->member) || look->member->vfork_thread)
        return;
    Loan *loan = look_lend(look, true);
    if (inheritance_is_over(look->family, look->member, loan, purpose)) {
        *test = (Test){TEST_NONE};
        stack_cut(&look->reading.stack, look->reading.stack.count - look->reading.copied_frames);
    }
    loan_drop(&loan);
}

CallFacts look_facts(const Look *look) {
    const Execution *execution = look->member->execution;
    return (CallFacts){
        .pid = look->member->process.pid,
        .command = &execution->command,
        .reading = &look->reading,
        .runtime = look->runtime,
        .project = look->family->project,
        .is_announced = look->announced != NOT_ANNOUNCED,
        .started_by = execution->handover.origin,
    };
}

CallOrigin *look_read_origin(Look *look, Purpose purpose) {
    look_read_runtime(look);
    look_read_announcements(look, look->task->thread);
    drop_stale_copy(look, purpose);

    CallFacts facts = look_facts(look);
    facts.has_outlived_test =
        !facts.is_announced && inheritance_is_over(look->family, look->member,
                                                   look->member->execution->handover.loan, purpose);
    return call_origin_new(&facts);
}
