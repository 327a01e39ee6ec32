#include "src/doctor/aside.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "cgroup/cgroup.h"
#include "cgroup/hierarchy.h"

static bool is_delegated(const char *cgroup) {
    AUTO_FREE char *unit = cgroup ? cgroup_enclosing_unit(cgroup) : NULL;
    return unit && cgroup_delegation(unit) != DELEGATION_NO;
}

static bool holds_only_doctor(const Site *site) {
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, site->cgroup);
    PidList pids = {0};
    bool alone = cgroup_read_pids(dir, &pids) == 0;

    for (size_t i = 0; i < pids.count; i++)
        alone &= pids.items[i] == getpid() || pids.items[i] == site->front;
    free(pids.items);
    return alone;
}

static int move_doctor(const Site *site, const char *cgroup) {
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, cgroup);
    int r = cgroup_attach(dir, 0);
    /* Once the first process is dead, its pid may be anyone's. */
    return r == 0 && getppid() == site->front ? cgroup_attach(dir, site->front) : r;
}

static char *waiting_place(const Site *site) {
    return path_join(site->cgroup, path_name(site->path));
}

bool aside_enter(const Site *site) {
    Error unused;

    if (!is_delegated(site->cgroup) || !holds_only_doctor(site))
        return false;
    AUTO_FREE char *path = waiting_place(site);
    AUTO_CLOSE int dir = cgroup_create(path, &unused);
    /* If the move fails, nsrun finds that it has company, and says so. */
    if (dir >= 0)
        (void)move_doctor(site, path);
    return dir >= 0;
}

int aside_rejoin(const Site *site) {
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, site->cgroup);
    return cgroup_attach(dir, 0);
}

int aside_leave(const Site *site, Error *error) {
    AUTO_FREE char *path = waiting_place(site);

    /* If this fails, so does the removal, which names what is left. */
    (void)move_doctor(site, site->cgroup);
    return cgroup_remove(path, error);
}
