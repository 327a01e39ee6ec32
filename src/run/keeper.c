#include "src/run/keeper.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/path.h"
#include "cgroup/cgroup.h"

static bool is_ours(const Ledger *ledger, pid_t pid) {
    return pid > 0 &&
           (pid == ledger->front || pid == ledger->supervisor || pid == ledger->authority);
}

static bool holds_strangers(const Ledger *ledger, int dir) {
    PidList pids = {0};
    bool found = cgroup_read_pids(dir, &pids) < 0;
    for (size_t i = 0; i < pids.count; i++)
        found |= !is_ours(ledger, pids.items[i]);
    free(pids.items);
    return found;
}

static int move_ours(const Ledger *ledger, int from, int to) {
    PidList pids = {0};
    int r = cgroup_read_pids(from, &pids);
    for (size_t i = 0; (r == 0 || r == -ESRCH) && i < pids.count; i++)
        if (is_ours(ledger, pids.items[i]))
            r = cgroup_attach(to, pids.items[i]);
    free(pids.items);
    return r == -ESRCH ? 0 : r;
}

int keeper_enter(Ledger *ledger, const char *own, const char *name, Error *error) {
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, own);
    unsigned wanted = cgroup_controllers_offered(dir) & ~cgroup_controllers_enabled(dir);

    if (!wanted)
        return 0;
    if (holds_strangers(ledger, dir))
        return FAIL(error, EBUSY,
                    "limits need %s to themselves, and it holds other processes; start nsrun there "
                    "with `exec`",
                    own);

    format_into(ledger->keeper, sizeof ledger->keeper, "%s/%s.keeper", own, name);
    AUTO_CLOSE int keeper = cgroup_create(ledger->keeper, error);
    if (keeper < 0)
        return keeper;
    ledger->controllers_enabled = wanted;
    int r = move_ours(ledger, dir, keeper);
    if (r == 0)
        r = cgroup_switch_controllers(dir, wanted, true);
    if (r < 0)
        return FAIL(error, r, "cannot enable controllers in %s: %m; give the unit Delegate=yes",
                    own);
    return 0;
}

int keeper_leave(Ledger *ledger, Error *error) {
    if (!ledger->keeper[0])
        return 0;
    AUTO_FREE char *own = path_parent(ledger->keeper);
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, own);
    AUTO_CLOSE int keeper = dir_open_at(AT_FDCWD, ledger->keeper);

    /* If either fails, so does the removal, which names what is left. */
    (void)cgroup_switch_controllers(dir, ledger->controllers_enabled, false);
    (void)move_ours(ledger, keeper, dir);
    int r = cgroup_remove(ledger->keeper, error);
    if (r == 0)
        ledger->keeper[0] = '\0';
    return r;
}
