/* Another user, whose rights a privileged process takes on: for good, or for a moment.
 *
 * The functions accept NULL for "the caller itself", and then do nothing. They act on the calling
 * thread alone, and keep its parent-death signal, which the kernel clears when ids change. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/clock.h"
#include "base/error.h"

/* How to start nsrun as root with the caller's PATH and settings, both of which sudo would drop. */
#define SUDO_NSRUN "sudo -E env \"PATH=$PATH\" nsrun"

typedef struct {
    uid_t uid;
    gid_t gid;
    gid_t *groups; /* the supplementary ones, with `gid` among them */
    size_t group_count;
    char *name; /* the number, for a user that no database knows */
    char *home;
} Account;

/* NAME or UID, with an optional :GROUP or :GID that replaces the primary group. A number that no
 * database knows has the group of the same number, and / as its home. A database that has not
 * answered by the `deadline` is given up. */
int account_find(const char *spec, Usec deadline, Account *account, Error *error);
void account_free(Account *account);

/* Sets HOME, USER and LOGNAME in this process. */
void account_export(const Account *account);

/* For a child: becomes that user for good, with no capabilities. The bounding set stays, so setuid
 * programs still work. Until it executes a program, the user can signal it but not trace it. */
int account_become(const Account *account, Error *error);

/* What account_give_back needs. All zeroes means that nothing is borrowed. */
typedef struct {
    bool borrowed;
    uid_t uid;
    gid_t gid;
    gid_t *groups;
    size_t group_count;
    uint64_t capabilities;
    int dumpable;
} OwnRights;

#define AUTO_GIVE_BACK __attribute__((cleanup(account_give_back)))

/* Until account_give_back, files are reached and created with that user's rights and no others.
 * The user can neither signal nor trace this process meanwhile. Calls may nest.
 *
 *     AUTO_GIVE_BACK OwnRights own = {0};
 *     if (account_borrow(account, &own, error) < 0) ... */
int account_borrow(const Account *account, OwnRights *own, Error *error);

/* Keeps errno. Ends the process if the kernel refuses, since it could no longer do its job. */
void account_give_back(OwnRights *own);

/* For a thread that follows the user's processes: from now on it reaches files with that user's
 * rights, and of its capabilities keeps only the one to read those processes. Ends the process if
 * the kernel refuses. */
void account_limit_observer(const Account *account);
