/* The payload's variables. */
#pragma once

#include "src/report/outcome.h"

/* The value that the caller's variable will have for the payload; NULL if unset or empty. */
const char *environment_get(const Options *options, const char *name);

/* Adds the paths that the payload needs unasked: the command, and what SSH_AUTH_SOCK, DISPLAY,
 * XAUTHORITY and MAKEFLAGS name. They may not exist. */
void environment_named_paths(const Options *options, Strings *read, Strings *written);

/* Of this process's variables. Unlike `environ`, the list stays as it is when one is unset. */
void environment_list_names(Strings *names);

/* Changes this process's environment into the payload's. */
void environment_apply(const Options *options, const Outcome *outcome, const char *root);

/* Sets a variable to a name within the run root. */
void environment_set_path(const char *name, const char *root, const char *within);
