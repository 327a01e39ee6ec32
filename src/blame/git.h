/* Running git on the user's behalf, after the suite has had its way with the checkout.
 *
 * The suite may have written the repository's settings, some of which name commands, and it may
 * have put a `git` of its own on the PATH. So git is given a limited time and no file system
 * monitor, and never runs as root in another user's checkout. */
#pragma once

#include "base/clock.h"
#include "base/text.h"
#include "ns/account.h"

typedef struct {
    char *program;
    const Account *account; /* of --user, or NULL */
} Git;

/* The first git on the PATH that is neither in `checkout` nor changed since `started`, by the wall
 * clock; else the system's. Root always gets the system's. Free `program` afterwards. */
int git_find(Git *git, const char *checkout, Usec started, const Account *account, Error *error);

/* Runs it in `repository`. `input` may be NULL. An exit status of 1 says "none", and is a success.
 */
int git_run(const Git *git, const char *repository, const Strings *arguments, const Text *input,
            Text *output, Error *error);
