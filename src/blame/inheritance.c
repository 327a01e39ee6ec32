/* A program's Handover holds the origin of the call that started it, and the loan of that call's
 * test. Where the program turns out to have a closer name, one more link with that name goes in
 * front of that origin. All its calls and children then find the name there. */
#include "src/blame/inheritance.h"

#include "base/process_detail.h"

static bool lender_is_in_test(Family *family, const Loan *loan) {
    Member *lender = family_find(family, &loan->lender);
    Peek *memory = &family->bystander;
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
    Program program = family_program(family, lender, dir, memory);
    if (loan->kind == LOAN_BY_VARIABLE)
        return !announcement_read(&lender->execution->variables, &program, &now) ||
               !now.test.name[0] || string_equal(now.test.name, loan->test.name);
    if (!family_recognise(family, lender, &program))
        return false;
    const Reader *reader = &lender->reader;
    return !reader->runtime->is_running ||
           reader->runtime->is_running(reader->state, &program, &loan->test);
}

bool inheritance_is_over(Family *family, const Member *borrower, Loan *loan, Purpose purpose) {
    for (; loan; loan = loan->outer) {
        /* A lender that has itself become the other program can run no other test. */
        if (loan->lender.pid == borrower->process.pid ||
            (purpose == FOR_ITSELF && family_was_launched_by(family, borrower, loan->lender.pid)))
            continue;
        if (!loan->is_over)
            loan->is_over = !lender_is_in_test(family, loan);
        if (loan->is_over)
            return true;
    }
    return false;
}

/* The test that a variable named at exec, or NULL if it should not be believed. A starter that only
 * passed on its own value adds nothing. One that changes the variable for each test, as pytest
 * does, may have passed on an old copy, and what was read from the starter itself is right. */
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

/* Puts a test between a program and the call that started it. Unless that is for good, the name
 * holds only while the process that called exec is alive. */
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
void inheritance_find_script(const Member *member, const Program *program) {
    Execution *execution = member->execution;
    const Handover *handover = &execution->handover;
    const Execution *starter = handover->starter ? handover->starter : member->of_parent;
    TestState above = handover->origin ? handover->origin->state : TEST_UNSAID;

    if (execution->sought_script)
        return;
    execution->sought_script = true;
    execution->is_in_script = starter && starter->is_in_script;
    if (above == TEST_RUNNING || above == TEST_INHERITED ||
        !scripts_name_test(program, &execution->command, starter ? &starter->command : NULL,
                           execution->is_in_script, &execution->script))
        return;
    execution->is_in_script = true;
    interpose(execution, &execution->script, false);
}

void inheritance_find_variables(const Member *member, const Program *program) {
    Execution *execution = member->execution;

    if (execution->has_variables)
        return;
    execution->has_variables = true;
    announcement_prepare(&execution->variables, &execution->image, program);
    const Announcement *given = given_announcement(execution);
    if (given)
        interpose(execution, &given->test, given->setter == SET_BY_SUITE);
    /* Otherwise a program that keeps calling exec would keep all its forerunners. */
    if (execution->handover.starter)
        execution_drop(&execution->handover.starter->handover.starter);
}
