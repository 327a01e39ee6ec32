/* For how long a child process may go by the name of the test that started it.
 *
 * A server or a pool that one test starts may go on to work for other tests. What it makes then is
 * not the first test's doing. So the name is only lent: once the process that ran the test has
 * moved on, the child's work gets no test. One thread at a time. */
#pragma once

#include "base/process.h"
#include "src/runtimes/reading.h"

typedef enum {
    LOAN_WHILE_ALIVE, /* the lender is the test, as a script is */
    LOAN_BY_VARIABLE, /* until the lender's environment names another test */
    LOAN_BY_RUNTIME,  /* until the lender's Runtime says that the test is over */
} LoanKind;

typedef struct Loan {
    size_t holders;
    LoanKind kind;
    Process lender;
    Test test;
    bool is_over;
    struct Loan *outer; /* on which the lender itself depends, or NULL */
} Loan;

/* It holds `outer`, which may be NULL. */
Loan *loan_new(LoanKind kind, const Process *lender, const Test *test, Loan *outer);

/* Returns `loan`, which may be NULL. */
Loan *loan_hold(Loan *loan);

/* Empties the variable. */
void loan_drop(Loan **loan);
