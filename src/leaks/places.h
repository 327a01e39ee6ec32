/* The places in which a run looks for leaked files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* So many that their descriptors, and a few more, fit in one message. */
#define PLACES_MAX 12

/* The kinds of place, as reports tell them apart. A list has at most one place of each. */
typedef enum {
    AREA_NONE, /* for a leak that lies in no place of the run's */
    AREA_TMPDIR,
    AREA_TMP,
    AREA_VAR_TMP,
    AREA_SHM,
    AREA_MQUEUE,
    AREA_SYSV_SHM,
    AREA_SYSV_SEM,
    AREA_SYSV_MSG,
    AREA_HOME,
    AREA_ROOT,
    AREA_BENEATH_MOUNT,
    AREA_COUNT
} Area;

typedef struct {
    const char *name;   /* in reports */
    const char *place;  /* for people */
    const char *prefix; /* that a rooted pattern would put before a name in it, or NULL */
} AreaInfo;

extern const AreaInfo area_info[AREA_COUNT];

typedef enum {
    PLACE_CHANGEABLE, /* it is the run's own, so the scan may chmod what it cannot read */
    PLACE_READ_ONLY,  /* what is in it is reported, and never changed */
} PlaceAccess;

typedef struct {
    Area area;
    const char *path; /* where the payload sees it, if nsrun may put paths of its own there */
    PlaceAccess access;
    int fd; /* a directory, or a table of /proc/sysvipc; negative unless this process has it open */
    bool found_empty; /* and removed since, which is as good as a scan */
} Place;

/* The Plan has the list, with nothing open. Each process copies that, and opens or receives the
 * descriptors for its copy. The paths stay the Plan's. */
typedef struct {
    Place items[PLACES_MAX];
    size_t count;
} Places;

Place *places_add(Places *places, Area area, const char *path, PlaceAccess access);

/* NULL if the list has no such place. */
const Place *places_find(const Places *places, Area area);

/* Negative if it has none, or that is not open. */
int places_fd(const Places *places, Area area);

/* For sending and receiving: `fds` has one entry for each place, in the order of the list. */
void places_lend_fds(const Places *places, int *fds);
void places_take_fds(Places *places, const int *fds);

void places_close(Places *places);
