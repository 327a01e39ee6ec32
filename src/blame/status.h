/* Whether --blame saw all that it is meant to see. It lies in the Outcome. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

typedef struct {
    bool looked;   /* --blame was given, and the payload was started */
    bool complete; /* every call that the hook is meant to see was read */
    Error why;     /* unless complete: the first cause, a semicolon, the remedy */
} BlameStatus;

/* Marks it as incomplete. The first reason stands. */
static inline void blame_fall_short(BlameStatus *status, const Error *why) {
    if (!status->why.text[0])
        status->why = *why;
    status->complete = false;
}
