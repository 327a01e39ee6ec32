/* When a user namespace is needed, and how the caller stays no more than itself in one. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether this process may make other namespaces only inside a user namespace. */
bool user_namespace_is_needed(void);

/* For a process with time to spare: loads what its child will need in a user namespace. */
void user_preload(void);

/* Drops every capability, for good, and checks with the kernel that they are gone. */
int user_drop_capabilities(Error *error);

/* Whether this process has capabilities, but not the one that would spare it a user namespace. */
bool user_namespace_would_cost_capabilities(void);

/* Whether the command, as execvp would find it with `search` as its PATH, is a program such as sudo
 * that starts with rights of its own. In a user namespace it gets none. */
bool user_namespace_disarms(const char *command, const char *search);
