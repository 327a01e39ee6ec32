#include "cgroup/cgroup.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/quantity.h"
#include "base/walk.h"

#define OWNER_SIZE 256
#define OWNER_ATTRIBUTE "user.nsrun.owner"

/* A live payload could make new cgroups for as long as they are walked. */
#define WALK_PATIENCE SECOND

static const char *remedy_for(int failure) {
    if (failure == -EROFS)
        return "give the container a writable cgroup tree";
    if (failure == -EACCES || failure == -EPERM)
        return "run in a unit with Delegate=yes";
    return "use --containment subreaper";
}

int cgroup_create(const char *path, Error *error) {
    bool made = mkdir(path, 0755) == 0;
    int dir = made ? dir_open_at(AT_FDCWD, path) : negative_errno();

    if (dir >= 0)
        return dir;
    if (made)
        rmdir(path);
    AUTO_FREE char *parent = path_parent(path);
    return FAIL(error, dir, "cannot create a cgroup in %s: %m; %s", parent, remedy_for(dir));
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

typedef int (*CgroupVisitor)(int dir, void *context);

typedef struct {
    CgroupVisitor visit;
    void *context;
    Usec deadline;
    int failure; /* the first */
} Tour;

bool cgroup_has_vanished(int failure) {
    return failure == -ENOENT || failure == -ENODEV;
}

static void note_result(Tour *tour, int result) {
    if (tour->failure == 0 && result < 0 && !cgroup_has_vanished(result))
        tour->failure = result;
}

static int visit_child(const WalkEntry *entry, void *context) {
    Tour *tour = context;

    if (entry->step == WALK_ENTER) {
        AUTO_CLOSE int dir = dir_open_at(entry->parent, entry->name);
        note_result(tour, dir < 0 ? dir : tour->visit(dir, tour->context));
    }
    note_result(tour, entry->failure);
    return clock_now() < tour->deadline ? 0 : -ETIMEDOUT;
}

/* Visits a cgroup and then those beneath it. A failure in one does not spare the others. */
static int visit_all(int dir, CgroupVisitor visit, void *context) {
    Tour tour = {visit, context};

    note_result(&tour, visit(dir, context));
    tour.deadline = deadline_in(WALK_PATIENCE);
    note_result(&tour, walk_tree(dir, visit_child, &tour));
    return tour.failure;
}

static int add_pids(int dir, void *pids) {
    int r = cgroup_read_pids(dir, pids);
    /* A threaded cgroup has only threads. Their processes are listed further up. */
    return r == -EOPNOTSUPP ? 0 : r;
}

int cgroup_list_pids(int dir, PidList *pids) {
    return visit_all(dir, add_pids, pids);
}

int cgroup_list_processes(int dir, ProcessList *list) {
    PidList pids = {0};
    int failure = cgroup_list_pids(dir, &pids);

    for (size_t i = 0; i < pids.count; i++) {
        Process process;
        int r = pids.items[i] > 0 ? process_read_local(pids.items[i], &process) : -ESRCH;
        if (r == 0)
            process_list_add(list, &process);
        else if (failure == 0 && r != -ESRCH && r != -ENOENT)
            failure = r;
    }
    free(pids.items);
    return failure;
}

static int thaw_one(int dir, void *unused) {
    (void)unused;
    return file_write_at(dir, "cgroup.freeze", "0");
}

int cgroup_thaw(int dir) {
    return visit_all(dir, thaw_one, NULL);
}

static int kill_members(int dir, void *unused) {
    PidList pids = {0};
    int r = add_pids(dir, &pids);

    (void)unused;
    for (size_t i = 0; i < pids.count; i++)
        if (pids.items[i] > 0)
            kill(pids.items[i], SIGKILL);
    free(pids.items);
    return r;
}

void cgroup_kill(int dir) {
    if (file_write_at(dir, "cgroup.kill", "1") == 0)
        return;

    /* Before Linux 5.14. Frozen processes can neither fork nor exit and give up their pids, but
     * KILL still ends them. What a failure leaves alive is found by the caller's next round. */
    (void)file_write_at(dir, "cgroup.freeze", "1");
    (void)visit_all(dir, kill_members, NULL);
}

static int remove_child(const WalkEntry *entry, void *context) {
    Tour *tour = context;

    if (entry->step == WALK_LEAVE && unlinkat(entry->parent, entry->name, AT_REMOVEDIR) < 0)
        note_result(tour, negative_errno());
    note_result(tour, entry->failure);
    return 0;
}

int cgroup_remove(const char *path, Error *error) {
    Tour tour = {0};

    if (rmdir(path) == 0 || errno == ENOENT)
        return 0;
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    note_result(&tour, dir < 0 ? dir : walk_tree(dir, remove_child, &tour));
    if (rmdir(path) == 0 || errno == ENOENT)
        return 0;
    return FAIL(error, tour.failure ? tour.failure : errno, "cannot remove the cgroup %s: %m",
                path);
}

void cgroup_set_owner(int dir, const char *owner) {
    fsetxattr(dir, OWNER_ATTRIBUTE, owner, strlen(owner), 0);
}

/* Returns the length of the attribute, or -errno. */
static ssize_t read_owner(int dir, char value[OWNER_SIZE]) {
    ssize_t length = fgetxattr(dir, OWNER_ATTRIBUTE, value, OWNER_SIZE - 1);

    value[length > 0 ? length : 0] = '\0';
    return length < 0 ? negative_errno() : length;
}

bool cgroup_owner_starts_with(int dir, const char *start) {
    char value[OWNER_SIZE];
    return read_owner(dir, value) > 0 && string_after(value, start);
}

int cgroup_check_owner(int dir, const char *owner) {
    char value[OWNER_SIZE];

    ssize_t length = read_owner(dir, value);
    if (length < 0)
        return (int)length;
    return (size_t)length == strlen(owner) && string_equal(value, owner) ? 0 : -ESTALE;
}
