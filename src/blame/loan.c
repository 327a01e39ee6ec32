#include "src/blame/loan.h"

#include <stdlib.h>

Loan *loan_new(LoanKind kind, const Process *lender, const Test *test, Loan *outer) {
    Loan *loan = must_have(malloc(sizeof *loan));

    *loan = (Loan){1, kind, *lender, *test, .outer = loan_hold(outer)};
    return loan;
}

Loan *loan_hold(Loan *loan) {
    if (loan)
        loan->holders++;
    return loan;
}

void loan_drop(Loan **loan) {
    for (Loan *last = *loan, *next; last && --last->holders == 0; last = next) {
        next = last->outer;
        free(last);
    }
    *loan = NULL;
}
