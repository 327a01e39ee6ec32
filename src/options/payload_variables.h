/* What --env, --keep-env and --clear-env make of the caller's variables. */
#pragma once

#include "src/options/options.h"

/* The value in the last of the strings NAME=VALUE that has this name, or NULL. */
const char *assignments_find(const Strings *assignments, const char *name);

/* Whether --clear-env lets a variable of that name through unasked. */
bool environment_is_basic(const char *name);

/* The value that --env gives it, or NULL. */
const char *environment_assigned(const Options *options, const char *name);

/* The value that the caller's variable will have for the payload; NULL if unset or empty. */
const char *environment_get(const Options *options, const char *name);
