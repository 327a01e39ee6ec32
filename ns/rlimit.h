/* Resource limits by name. */
#pragma once

#include <sys/resource.h>

#include "base/error.h"

typedef struct {
    const char *name;
    int resource;
    struct rlimit value;
} ResourceLimit;

/* NAME=VALUE or NAME=SOFT:HARD */
int rlimit_parse(const char *assignment, ResourceLimit *limit, Error *error);

int rlimit_apply(const char *assignment, Error *error);
