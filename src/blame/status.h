/* Whether --blame saw all that it is meant to see. It lies in the Outcome. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* What the tracker has to say of a run as a whole. */
typedef struct {
    Error unreadable;      /* the first runtime that could not be read, and why */
    char exposed[16];      /* a program whose signal handlers may fail a hooked call with EINTR */
    atomic_bool was_stuck; /* calls went on without an origin, since it was stuck in another */
} TrackerNotes;

typedef struct {
    bool looked;          /* --blame was given, and the payload was started */
    bool complete;        /* every call that the hook is meant to see was read */
    Error why;            /* unless complete: the first cause, a semicolon, the remedy */
    uint64_t interrupted; /* hooked calls that a signal may have failed with EINTR */
    TrackerNotes notes;
} BlameStatus;

/* Marks it as incomplete. The first reason stands. */
static inline void blame_fall_short(BlameStatus *status, const Error *why) {
    if (!status->why.text[0])
        status->why = *why;
    status->complete = false;
}
