/* The system's users and groups, without NSS in this process, which a static binary cannot load.
 *
 * getent(1) is asked, so users from LDAP, SSSD or systemd are found. A system without that program
 * has only /etc/passwd and /etc/group, which are then read directly. */
#pragma once

#include "ns/account.h"

/* Fills all but the supplementary groups. `user` is a name or a number. */
int userdb_find_user(const char *user, Usec deadline, Account *account, Error *error);

/* From /etc/passwd alone, which is quick. Allocated, or NULL. */
char *userdb_local_name(uid_t uid);

int userdb_find_group(const char *group, Usec deadline, gid_t *gid, Error *error);

/* Fills the supplementary groups of an account that has its name and its primary group. */
int userdb_list_groups(Account *account, Usec deadline, Error *error);
