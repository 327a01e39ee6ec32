/* The writes that --confine denies. The hook never sees a call's result, so that is worked out as
 * Landlock does it: a write is allowed if the file or a directory above it has been granted. */
#pragma once

#include "base/map.h"
#include "ns/landlock.h"
#include "src/blame/call_origin.h"
#include "src/blame/location.h"
#include "src/leaks/collector.h"

#define DENIALS_MAX 10000

typedef enum {
    WRITE_CONTENT, /* of the file at the location; of a directory, an unnamed file in it */
    WRITE_ENTRY,   /* its name is added or removed */
    WRITE_SOCKET,  /* a socket gets its name */
} WriteKind;

/* It can block. Returns 1, 0 if the write is allowed, or -errno. */
int denied_by(const LandlockPolicy *policy, const Location *location, WriteKind kind);

/* All zeroes at first. */
typedef struct {
    Map by_path;
} Denials;

/* Returns false if there is no room for it. */
bool denials_add(Denials *denials, const Location *location, WriteKind kind, CallOrigin *origin);

/* Adds them in the order of their paths. */
void denials_list(const Denials *denials, Collector *collector);
