/* In a delegated unit nsrun enables controllers only if it is alone in the cgroup, as after `exec`.
 * To see what such a run gets, doctor waits in a child cgroup meanwhile. */
#pragma once

#include "src/doctor/site.h"

/* Whether it did step aside: only if the cgroup is delegated and holds nothing but doctor. */
bool aside_enter(const Site *site);

/* For the child that becomes nsrun. */
int aside_rejoin(const Site *site);

int aside_leave(const Site *site, Error *error);
