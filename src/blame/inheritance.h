/* The test that a program has from outside: the one that started it, the one that a variable named
 * at its exec, or the one that it is itself, as a script can be. One thread at a time. */
#pragma once

#include "src/blame/family.h"

/* What a process wants the name of its starter's test for. */
typedef enum {
    FOR_A_FILE,
    /* For its own origin. A test may end while the daemon that it has started is still on its way,
     * and that daemon is the test's doing all the same. */
    FOR_ITSELF,
} Purpose;

/* Whether the test of that loan has ended, or one that it depends on. `loan` may be NULL. */
bool inheritance_is_over(Family *family, const Member *borrower, Loan *loan, Purpose purpose);

/* Finds out whether the member's program is a test as a whole. Call it as soon as the program has
 * started, since a script may then change its directory. Later calls do nothing. */
void inheritance_find_script(const Member *member, const Program *program);

/* Finds the program's environment, and takes the test that it named at exec. That needs the C
 * library, which is not yet loaded at the start. Later calls do nothing. */
void inheritance_find_variables(const Member *member, const Program *program);
