/* What git says of paths in the checkout: whether it ignores them, tracks them, and finds them
 * changed. A submodule, or any other repository within the checkout, answers for its own paths. */
#pragma once

#include "base/clock.h"
#include "ns/account.h"
#include "src/leaks/landmarks.h"

typedef struct {
    const char *path; /* absolute, and beneath the checkout */
    bool is_directory;
    bool existed; /* before the run. Git's index is consulted only about these */

    /* The answers, which stay false where git was not asked or could not tell. */
    bool is_ignored; /* by the rules alone, even if it is tracked */
    bool is_tracked;
    bool differs; /* it is tracked, and is not as the index has it */
} GitQuestion;

typedef struct {
    const Landmarks *landmarks; /* with a repository */
    const Account *account;     /* of --user, or NULL */
    Usec started;               /* by the wall clock */
    bool wants_ignored;
} Checkout;

/* Each directory must come directly before all that is in it. */
int checkout_ask(const Checkout *checkout, GitQuestion *questions, size_t count, Error *error);
