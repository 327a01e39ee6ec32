/* Landlock for files. It only grants: nothing can be taken away beneath a granted path. */
#pragma once

#include <stdint.h>

#include "base/error.h"

typedef enum {
    GRANT_READ,
    GRANT_WRITE, /* and read */
    GRANT_SOCKETS,
} Grant;

typedef struct {
    int fd;
    uint64_t handled;
} Ruleset;

/* The running kernel's ABI version, or a failure with the remedy. */
int landlock_abi(Error *error);

/* What that ABI cannot do, or NULL. */
const char *landlock_shortfall(int abi);

int landlock_begin(Ruleset *ruleset, Error *error);

/* Returns -errno, with no sentence: most paths are granted only if they exist. */
int landlock_grant(const Ruleset *ruleset, const char *path, Grant grant);

/* Mounts are impossible afterwards. */
int landlock_enforce(const Ruleset *ruleset, Error *error);
