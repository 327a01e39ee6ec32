#include <signal.h>
#include <stdlib.h>

#include "src/report/verdict.h"
#include "tests/unit/unit.h"

enum {
    NESTED,
    REFUSED,
    INTERRUPTED,
    TIMED_OUT,
    AUTHORITY_DIED,
    FAILED,
    UNPROVEN,
    LEAKED,
    CLEAN
};

static const int codes[] = {64, 70, 128 + SIGTERM, 124, 78, 3, 78, 65, 0};

static const LeakSet one_leak = {SEARCH_COMPLETE, .count = 1};

static void cause(Outcome *outcome, int what) {
    if (what == NESTED || what == REFUSED)
        outcome->course.refusal = what == NESTED ? REFUSAL_NESTING : REFUSAL_ARMING;
    if (what == INTERRUPTED)
        outcome->course.interrupted_by = SIGTERM;
    if (what == FAILED)
        outcome->course.payload.code = 3;
    outcome->course.timed_out |= what == TIMED_OUT;
    outcome->course.authority_died |= what == AUTHORITY_DIED;
    outcome->cleanup_proven &= what != UNPROVEN;
    if (what == LEAKED)
        outcome->leaks.of[KIND_FILE] = &one_leak;
}

static Outcome *new_pass(void) {
    Outcome *outcome = must_have(calloc(1, sizeof *outcome));
    outcome->course.released = outcome->course.payload_ended = outcome->cleanup_proven = true;
    return outcome;
}

START_TEST(the_first_status_that_applies_wins) {
    ck_assert(_i >= 0 && _i <= CLEAN);
    for (int weaker = _i; weaker <= CLEAN; weaker++) {
        AUTO_FREE Outcome *outcome = new_pass();
        cause(outcome, weaker);
        cause(outcome, _i);
        ck_assert_int_eq(verdict_reach(&(Options){0}, outcome).exit_code, codes[_i]);
    }
}
END_TEST

START_TEST(only_a_payload_that_died_of_the_key_takes_nsrun_with_it) {
    AUTO_FREE Outcome *outcome = new_pass();
    outcome->course.interrupt_key = true;
    ck_assert_int_eq(verdict_reach(&(Options){0}, outcome).exit_code, 0);
    outcome->course.payload.signal = SIGINT;
    ck_assert_int_eq(verdict_reach(&(Options){0}, outcome).die_by, SIGINT);
    outcome->course.interrupt_key = false;
    ck_assert_int_eq(verdict_reach(&(Options){0}, outcome).die_by, 0);
}
END_TEST

START_TEST(a_payload_whose_end_was_not_seen_did_not_pass) {
    AUTO_FREE Outcome *outcome = new_pass();
    outcome->course.payload_ended = false;
    ck_assert_int_eq(verdict_reach(&(Options){0}, outcome).exit_code, 78);
}
END_TEST

START_TEST(a_gate_fails_for_a_leak_or_a_doubt_only_if_it_is_enforced) {
    static const LeakSet in_doubt = {SEARCH_PARTIAL, "why"};
    const Options enforcing = {0};
    const Options reporting = {
        .leak_gate = GATE_REPORT, .process_gate = GATE_REPORT, .outside_gate = GATE_REPORT};
    AUTO_FREE Outcome *outcome = new_pass();
    bool is_gated = leak_kinds[_i]->gate != NO_GATE;

    outcome->leaks.of[_i] = &one_leak;
    ck_assert_int_eq(verdict_reach(&enforcing, outcome).exit_code, is_gated ? 65 : 0);
    ck_assert_int_eq(verdict_reach(&reporting, outcome).exit_code, 0);
    outcome->leaks.of[_i] = &in_doubt;
    ck_assert_int_eq(verdict_reach(&enforcing, outcome).exit_code, is_gated ? 78 : 0);
    ck_assert_int_eq(verdict_reach(&reporting, outcome).exit_code, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_first_status_that_applies_wins, NESTED, CLEAN + 1);
    tcase_add_test(tests, only_a_payload_that_died_of_the_key_takes_nsrun_with_it);
    tcase_add_test(tests, a_payload_whose_end_was_not_seen_did_not_pass);
    tcase_add_loop_test(tests, a_gate_fails_for_a_leak_or_a_doubt_only_if_it_is_enforced, 0,
                        KIND_COUNT);
}
