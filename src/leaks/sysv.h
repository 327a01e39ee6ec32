/* System V objects, from the tables in /proc/sysvipc. A table shows the IPC namespace in which it
 * was opened, and keeps that alive. */
#pragma once

#include <stdint.h>

#include "base/clock.h"
#include "src/leaks/places.h"

typedef struct {
    char name[32]; /* sysv-shm-0000abcd, by its key, which unlike its id recurs from run to run */
    uint64_t id;
    int64_t bytes;
    Usec changed;
} SysvObject;

bool sysv_is_area(Area area);

/* What the objects of that area are called in a report. */
const char *sysv_type(Area area);

/* Returns -ENOENT if the kernel has no System V IPC. */
int sysv_open_table(Area area);

int sysv_visit(int table, Area area, void (*visit)(const SysvObject *object, void *context),
               void *context);
