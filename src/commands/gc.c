/* Reads the resources of a dead run from its marker, and hands them to the teardown.
 *
 * A marker proves nothing about what it points at. So gc kills in a cgroup only if the cgroup
 * itself says that it was made for this root. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/path.h"
#include "cgroup/cgroup.h"
#include "cgroup/hierarchy.h"
#include "ns/apparmor.h"
#include "ns/xsocket.h"
#include "src/commands/listing.h"
#include "src/commands/runs.h"
#include "src/commands/survey.h"
#include "src/containment/containment.h"
#include "src/report/verdict.h"
#include "src/runtimes/agents/files.h"
#include "src/teardown/teardown.h"

/* A root is made an instant before it is locked. */
#define UNMARKED_AGE (60 * SECOND)
/* `ps` holds the lock for an instant. */
#define LOCK_PATIENCE (20 * MSEC)

#define CGROUP_UNEXAMINED "its cgroup cannot be examined: %m; try again"

static const Column columns[] = {
    {"ID", "id"},   {"SUITE", "suite"},   {"RESULT", "result"}, {"KILLED", "killed", true},
    {NULL, "root"}, {"DETAIL", "detail"},
};

typedef struct {
    const Options *options;
    Listing listing;
    bool unproven;
} Gc;

static void add_row(Gc *gc, const FoundRun *found, const char *result, const char *killed,
                    const char *detail) {
    listing_add_row(&gc->listing, (const char *[]){found->id, found_field(found, "suite"), result,
                                                   killed, found->path, detail});
}

/* The kernel removes no cgroup that has a process in it. */
static bool is_provably_gone(const FoundRun *found, const char *cgroup) {
    AUTO_FREE char *path = string_copy(cgroup);
    AUTO_CLOSE int dir = -ENOENT;
    uint64_t here;

    while (dir == -ENOENT && path[0] == '/' && path[1]) {
        char *parent = path_parent(path);
        free(path);
        path = parent;
        dir = dir_open_at(AT_FDCWD, path);
    }
    return cgroup_check_v2(dir) == 0 && cgroup_read_namespace(&here) == 0 &&
           found_number(found, "cgroupns") == (int64_t)here;
}

static bool is_shortage(int failure) {
    return failure == -ENOMEM || failure == -EMFILE || failure == -ENFILE;
}

/* The identity of the root changes when its file system is mounted anew, so the one that the marker
 * recorded will do as well. */
static int check_owner(const FoundRun *found, int cgroup) {
    const char *token = found_field(found, "token");
    AUTO_FREE char *mark = containment_owner_mark(found->identity, token);
    AUTO_FREE char *mark_before_remount = containment_owner_mark(found->recorded, token);

    int r = cgroup_check_v2(cgroup);
    if (r < 0)
        return r;
    r = cgroup_check_owner(cgroup, mark);
    return r == -ESTALE ? cgroup_check_owner(cgroup, mark_before_remount) : r;
}

/* Returns the run's cgroup, -ENOENT if it is gone, -ENODATA if there is none to go by, -ESTALE if
 * the marker names one that is not the run's, or the shortage for which that cannot be told. */
static int open_cgroup(const FoundRun *found) {
    const char *path = found_field(found, "cgroup");
    if (!path)
        return -ENODATA;
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    if (dir == -ENOENT)
        return is_provably_gone(found, path) ? -ENOENT : -ESTALE;
    int r = dir < 0 ? dir : check_owner(found, dir);
    if (r == 0)
        return take_fd(&dir);
    return is_shortage(r) ? r : -ESTALE;
}

static int record_cgroup(const FoundRun *found, int cgroup, ResourceRecord *record, Error *error) {
    /* By its true name: the one in the marker may lead through links. */
    AUTO_FREE char *path = realpath(fd_path(cgroup).path, NULL);
    if (!path)
        return errno == ENOENT ? 0 : FAIL(error, errno, CGROUP_UNEXAMINED);
    AUTO_FREE char *parent = path_parent(path);
    AUTO_FREE char *unit = containment_unit_name(found_field(found, "suite"), found->id);
    ScopeRecord *scope = &record->scope;

    format_into(record->cgroup, sizeof record->cgroup, "%s", path);
    scope->exists = string_equal(path_name(parent), unit);
    format_into(scope->unit, sizeof scope->unit, "%s", unit);
    format_into(scope->cgroup, sizeof scope->cgroup, "%s", parent);
    return 0;
}

static int record_run(const FoundRun *found, int cgroup, ResourceRecord *record, Error *error) {
    *record = (ResourceRecord){.root = {.state = ROOT_CREATED, .id = found->identity}};
    format_into(record->root.token, sizeof record->root.token, "%s", found_field(found, "token"));
    return cgroup < 0 ? 0 : record_cgroup(found, cgroup, record, error);
}

/* By number, since the name may be gone or be another user's by now. */
static int find_account(const FoundRun *found, Usec patience, Account *account, Error *error) {
    const char *uid = found_field(found, "uid"), *gid = found_field(found, "gid");
    if (!uid)
        return 0;
    AUTO_FREE char *spec = string_format("%s:%s", uid, gid ? gid : "");
    return account_find(spec, deadline_in(patience), account, error);
}

/* `cgroup` is from open_cgroup, and is closed. The teardown must get that very descriptor: by now
 * the path may lead to another cgroup than the one whose owner was checked. */
static void tear_down(Gc *gc, const FoundRun *found, int cgroup, ResourceRecord *record) {
    const Strings no_patterns = {0};
    Outcome *outcome = outcome_new(&no_patterns);
    Resources resources = resources_new(record, found->base, found->path);
    bool had_cgroup = cgroup != -ENODATA;
    Error error;

    resources.cgroup = cgroup;
    uint64_t ended = teardown_abandoned(&resources, gc->options->drain, outcome);
    if (containment_await_end(record, &error) < 0)
        outcome_add_problem(outcome, &error);
    if (!had_cgroup) {
        error_set(&error, "cleanup is unproven: the run had no cgroup, so its processes may live "
                          "on; its files were removed");
        outcome_add_problem(outcome, &error);
    }
    AUTO_FREE char *killed = string_format("%" PRIu64, ended);
    bool proven = outcome->problem_count == 0;
    gc->unproven |= !proven;
    add_row(gc, found, proven ? "removed" : "unproven", had_cgroup ? killed : NULL,
            proven ? NULL : outcome->problems[0].text);
    outcome_free(outcome);
}

static void finish(Gc *gc, const FoundRun *found, int *cgroup) {
    Account account = {0};
    ResourceRecord record;
    Error error;

    if (record_run(found, *cgroup, &record, &error) < 0 ||
        find_account(found, gc->options->arm_timeout, &account, &error) < 0) {
        add_row(gc, found, "doubtful", NULL, error.text);
    } else {
        record.root.account = account.name ? &account : NULL;
        tear_down(gc, found, take_fd(cgroup), &record);
    }
    account_free(&account);
}

/* A directory that is missing holds nothing. */
static bool holds_only(int parent, const char *name, const char *const *allowed, size_t count) {
    AUTO_CLOSEDIR DIR *entries = dir_list_at(parent, name);
    if (!entries)
        return errno == ENOENT;

    for (struct dirent *entry; (entry = dir_next(entries));) {
        size_t i = 0;
        while (i < count && !string_equal(entry->d_name, allowed[i]))
            i++;
        if (i == count)
            return false;
    }
    return errno == 0;
}

static const char *const made_while_arming[] = {
    ROOT_TMP,
    ROOT_RUNTIME,
    ROOT_HOME,
    ROOT_XAUTHORITY,
    ROOT_XLOG,
    NODE_AGENT_FILE,
    RUBY_AGENT_FILE,
    XSOCKET_LINK,
    (MARKER_ARM MARKER_UNFINISHED),
    (MARKER_ACK MARKER_UNFINISHED),
};

static bool is_bare(const FoundRun *found) {
    return holds_only(found->dir, ".", made_while_arming, COUNT_OF(made_while_arming)) &&
           holds_only(found->dir, ROOT_TMP, NULL, 0) &&
           holds_only(found->dir, ROOT_RUNTIME, NULL, 0) &&
           holds_only(found->dir, ROOT_HOME, NULL, 0);
}

/* With no marker to name it, it is found only if the run was started from gc's own cgroup. */
static void remove_unrecorded_cgroup(const FoundRun *found) {
    AUTO_FREE char *own = NULL;
    Error unused;

    if (cgroup_find_own(&own, &unused) < 0)
        return;
    AUTO_FREE char *path = string_format("%s/" CGROUP_PREFIX "%s", own, found->id);
    AUTO_FREE char *mark = containment_owner_mark(found->identity, "");
    AUTO_CLOSE int cgroup = dir_open_at(AT_FDCWD, path);
    if (cgroup_owner_starts_with(cgroup, mark))
        rmdir(path);
}

static bool remove_bare(const FoundRun *found) {
    Error unused;

    remove_unrecorded_cgroup(found);
    (void)xsocket_remove(found->dir, NULL, &unused);
    for (size_t i = 0; i < COUNT_OF(made_while_arming); i++)
        if (unlinkat(found->dir, made_while_arming[i], AT_REMOVEDIR) < 0)
            unlinkat(found->dir, made_while_arming[i], 0);
    return unlinkat(found->base, path_name(found->path), AT_REMOVEDIR) == 0;
}

/* Its run died before it was armed, so no payload ran, and rmdir has to do. */
static void remove_unmarked(Gc *gc, const FoundRun *found) {
    bool abandoned = clock_wall() - found->modified > UNMARKED_AGE && is_bare(found);

    if (abandoned && gc->options->dry_run)
        add_row(gc, found, "would-remove", NULL, NULL);
    else if (abandoned && remove_bare(found))
        add_row(gc, found, "removed", "0", NULL);
    else
        add_row(gc, found, "doubtful", NULL, "it has no marker, and is new or not empty");
}

/* Held until the survey closes the root, so that two collectors never share a run. */
static bool lock(const FoundRun *found) {
    if (flock(found->dir, LOCK_EX | LOCK_NB) == 0)
        return true;
    poll_until(NULL, 0, deadline_in(LOCK_PATIENCE));
    return flock(found->dir, LOCK_EX | LOCK_NB) == 0;
}

static void add_unexamined(Gc *gc, const FoundRun *found, int failure) {
    Error why;

    errno_select(failure);
    error_set(&why, CGROUP_UNEXAMINED);
    add_row(gc, found, "doubtful", NULL, why.text);
}

static void collect(const FoundRun *found, void *context) {
    Gc *gc = context;
    FileId still;

    if (found->live || (found->dir >= 0 && !lock(found))) {
        add_row(gc, found, "live", NULL, NULL);
        return;
    }
    /* Its own nsrun, or another gc, may have just finished. */
    if (file_id_at(found->base, path_name(found->path), &still) == -ENOENT)
        return;
    if (found->standing == MARKER_MISSING) {
        remove_unmarked(gc, found);
        return;
    }
    AUTO_CLOSE int cgroup = open_cgroup(found);
    if (found->standing == MARKER_DOUBTFUL)
        add_row(gc, found, "doubtful", NULL, found->doubt.text);
    else if (cgroup == -ESTALE)
        add_row(gc, found, "doubtful", NULL, "its marker names a cgroup that is not this run's");
    else if (is_shortage(cgroup))
        add_unexamined(gc, found, cgroup);
    else if (gc->options->dry_run)
        add_row(gc, found, "would-remove", NULL,
                cgroup == -ENODATA ? "cleanup would be unproven: the run had no cgroup" : NULL);
    else
        finish(gc, found, &cgroup);
}

int command_gc(const Options *options) {
    Gc gc = {options, {columns, COUNT_OF(columns)}};
    Error error;

    apparmor_leave_profile();
    if ((options->json && jansson_load(&error) < 0) ||
        survey_runs(options, collect, &gc, &error) < 0 ||
        listing_print(&gc.listing, options, &error) < 0) {
        say("%s", error.text);
        return EXIT_REFUSED;
    }
    return gc.unproven ? EXIT_UNPROVEN : 0;
}
