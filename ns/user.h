/* A user namespace in which the caller is itself, and no more. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The ids must have been read before the namespace was entered. */
int user_map_self(uid_t uid, gid_t gid, Error *error);

/* Drops every capability, for good, and checks with the kernel that they are gone. */
int user_drop_capabilities(Error *error);
