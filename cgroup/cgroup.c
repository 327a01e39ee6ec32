#include "cgroup/cgroup.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/path.h"
#include "base/quantity.h"
#include "base/walk.h"

#define OWNER_ATTRIBUTE "user.nsrun.owner"

int cgroup_create(const char *path, Error *error) {
    int dir = mkdir(path, 0755) < 0 ? negative_errno() : dir_open_at(AT_FDCWD, path);
    if (dir >= 0)
        return dir;
    AUTO_FREE char *parent = path_parent(path);
    return FAIL(error, dir, "cannot create a cgroup in %s: %m; %s", parent,
                dir == -EROFS ? "give the container a writable cgroup tree"
                              : "run in a unit with Delegate=yes");
}

int cgroup_attach(int dir, pid_t pid) {
    char number[16];
    format_into(number, sizeof number, "%d", pid);
    return file_write_at(dir, "cgroup.procs", number);
}

int cgroup_open_events(int dir) {
    int events = openat(dir, "cgroup.events", O_RDONLY | O_CLOEXEC);
    return events < 0 ? negative_errno() : events;
}

bool cgroup_is_populated(int events) {
    char text[256] = "";
    uint64_t populated;
    if (pread(events, text, sizeof text - 1, 0) < 0)
        return errno != ENODEV;
    return !parse_keyed_number(text, "populated", &populated) || populated;
}

int cgroup_read_pids(int dir, PidList *pids) {
    AUTO_TEXT Text text = {0};
    int r = file_read_at(dir, "cgroup.procs", (size_t)64 << 20, &text);
    for (char *rest = text.data, *line; r == 0 && (line = strsep(&rest, "\n")) && *line;) {
        pids->items = array_grow(pids->items, pids->count, sizeof *pids->items);
        pids->items[pids->count++] = (pid_t)strtol(line, NULL, 10);
    }
    return r;
}

static void add_own_processes(int dir, ProcessList *list) {
    PidList pids = {0};
    Process process;
    (void)cgroup_read_pids(dir, &pids);
    /* Those of other PID namespaces are listed as 0. */
    for (size_t i = 0; i < pids.count; i++)
        if (pids.items[i] > 0 && process_read_local(pids.items[i], &process) == 0)
            process_list_add(list, &process);
    free(pids.items);
}

static int add_child_cgroup(const WalkEntry *entry, void *list) {
    if (entry->step == WALK_ENTER) {
        AUTO_CLOSE int dir = dir_open_at(entry->parent, entry->name);
        add_own_processes(dir, list);
    }
    return 0;
}

void cgroup_list_processes(int dir, ProcessList *list) {
    add_own_processes(dir, list);
    (void)walk_tree(dir, add_child_cgroup, list);
}

void cgroup_kill(int dir) {
    if (file_write_at(dir, "cgroup.kill", "1") == 0)
        return;

    /* Before Linux 5.14. Frozen processes cannot fork, but KILL still ends them. */
    ProcessList list = {0};
    (void)file_write_at(dir, "cgroup.freeze", "1");
    cgroup_list_processes(dir, &list);
    for (size_t i = 0; i < list.count; i++)
        (void)process_signal(&list.items[i], SIGKILL);
    process_list_free(&list);
}

static int remove_child_cgroup(const WalkEntry *entry, void *context) {
    (void)context;
    if (entry->step == WALK_LEAVE)
        unlinkat(entry->parent, entry->name, AT_REMOVEDIR);
    return 0;
}

int cgroup_remove(const char *path, Error *error) {
    if (rmdir(path) == 0)
        return 0;
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    if (dir == -ENOENT)
        return 0;
    (void)walk_tree(dir, remove_child_cgroup, NULL);
    if (rmdir(path) < 0 && errno != ENOENT)
        return FAIL(error, errno, "cannot remove the cgroup %s: %m", path);
    return 0;
}

void cgroup_set_owner(int dir, const char *owner) {
    fsetxattr(dir, OWNER_ATTRIBUTE, owner, strlen(owner), 0);
}

bool cgroup_owner_starts_with(int dir, const char *start) {
    char value[256] = "";
    return fgetxattr(dir, OWNER_ATTRIBUTE, value, sizeof value - 1) > 0 &&
           string_after(value, start);
}

bool cgroup_has_owner(int dir, const char *owner) {
    return cgroup_owner_starts_with(dir, owner) &&
           fgetxattr(dir, OWNER_ATTRIBUTE, NULL, 0) == (ssize_t)strlen(owner);
}
