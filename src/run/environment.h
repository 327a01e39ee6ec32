/* What the payload's variables will be. The launcher sets them. */
#pragma once

#include "ns/account.h"
#include "src/options/payload_variables.h"

/* As environment_get for XDG_RUNTIME_DIR, which is not handed on to an `account` that does not own
 * it. */
const char *environment_runtime_dir(const Options *options, const Account *account);

/* Adds the paths that the payload needs unasked: the command, and what SSH_AUTH_SOCK, MAKEFLAGS
 * and, unless it has its `own_display`, DISPLAY and XAUTHORITY name. They may not exist. */
void environment_named_paths(const Options *options, bool own_display, Strings *read,
                             Strings *written);

/* Of this process's variables. Unlike `environ`, the list stays as it is when one is unset. */
void environment_list_names(Strings *names);
