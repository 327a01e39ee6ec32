/* Where the examination takes place: BASE/nsrun-doctor.XXXXXX, with a fresh room for each trial. */
#pragma once

#include "base/fd.h"
#include "src/options/options.h"

#define SITE_PREFIX "nsrun-doctor."

/* The directories of a room. A probe starts in the first, and names the others from there. */
#define ROOM_WORK "work"
#define ROOM_RUNS "runs"
#define ROOM_OUTSIDE "outside"
#define ROOM_SOCKETS "sockets"

/* A file that is in the first and the third from the start. */
#define PLANTED_NAME "planted"

typedef struct {
    const Options *options;
    pid_t front;
    int lifeline;  /* becomes readable when the examination has to stop */
    char *program; /* nsrun itself */
    char *cgroup;  /* the caller's, or NULL */
    char *path;
    int base, dir;
    unsigned rooms;
} Site;

/* `site` needs site_remove either way. */
int site_create(Site *site, const Options *options, pid_t front, int lifeline, Error *error);
int site_remove(Site *site, Error *error);

bool site_is_abandoned(const Site *site);

/* Returns the path of a new room, allocated, or NULL. */
char *site_add_room(Site *site, Error *error);
