#include "src/blame/blame.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/inet_query.h"
#include "src/blame/culprit.h"
#include "src/blame/living.h"
#include "src/blame/observe.h"

/* One search outside serves two kinds of leak, so its result is kept. */
typedef struct {
    bool is_done;
    Differences leaks;
} OutsideSearch;

struct Blame {
    Notebook notebook;
    Project project;
    const HookCalls *calls;
    InheritedFiles inherited;
    OutsideSearch *outside;
    /* Where each process that blame_processes was asked about came from. */
    pid_t *traced_pids;
    const CallOrigin **traced_calls;
    size_t traced_count;
};

/* The payload is still a copy of nsrun, so it has nsrun's constants at the same addresses. */
static int check_readable(pid_t payload, Error *error) {
    static const char sample = 'x';
    AUTO_FREE Peek *memory = must_have(malloc(sizeof *memory));
    char copy;

    if (!living_share_our_numbers())
        return FAIL(error, ESRCH, "/proc belongs to another PID namespace; mount a new /proc");
    peek_begin(memory, payload);
    int r = peek_bytes(memory, (uintptr_t)&sample, &copy, sizeof copy);
    if (r < 0)
        return FAIL(error, r,
                    "cannot read the command's memory: %m; set the sysctl kernel.yama.ptrace_scope "
                    "to 0 or 1, or in a container pass --cap-add SYS_PTRACE");
    return 0;
}

static void adopt_policy(Notebook *notebook, const LandlockPolicy *policy) {
    Error why;

    error_set(&why, "too many paths are writable to tell which writes are denied; give fewer");
    if (policy->overflowed)
        blame_fall_short(notebook->status, &why);
    else
        notebook->policy = policy;
}

static void adopt_port_query(Notebook *notebook, const BlameSetup *setup) {
    AUTO_FREE char *path = string_format("/proc/%d", setup->payload);
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);

    pthread_mutex_init(&notebook->port_query.turn, NULL);
    notebook->port_query.channel = setup->own_addresses ? setup->port_query : inet_query_open();
    notebook->port_query.network = sockets_network(dir);
}

/* This process still has the descriptors that the payload inherits. */
static InheritedFiles list_inherited(void) {
    FdList all = fd_list_open();
    InheritedFiles files = {must_have(calloc(all.count + 1, sizeof(FileId)))};

    for (size_t i = 0; i < all.count; i++)
        if (fd_is_inherited_output(all.items[i]) &&
            file_id_at(all.items[i], "", &files.items[files.count]) == 0)
            files.count++;
    free(all.items);
    return files;
}

int blame_start(const BlameSetup *setup, Blame **blame, Error *error) {
    Error why;

    *blame = NULL;
    if (setup->listener < 0) {
        blame_fall_short(setup->status, &setup->shared->no_hook);
        return 0;
    }

    /* The threads use it until the process ends. */
    Blame *started = must_have(calloc(1, sizeof *started));
    Notebook *notebook = &started->notebook;
    pthread_mutex_init(&notebook->lock, NULL);
    notebook->listener = setup->listener;
    notebook->account = setup->account;
    notebook->allowed_processes = setup->allowed_processes;
    adopt_port_query(notebook, setup);
    notebook->own_addresses = setup->own_addresses;
    notebook->records.started = clock_wall();
    started->inherited = list_inherited();
    started->outside = must_have(calloc(1, sizeof *started->outside));
    started->calls = &setup->shared->calls;
    living_find_project(&started->project);
    notebook->tracker =
        tracker_new(&started->project, setup->root, setup->init, &setup->status->notes);
    notebook->status = setup->status;
    notebook->can_read = setup->status->complete =
        filter_load_table(&notebook->table, &why) == 0 && check_readable(setup->payload, &why) == 0;
    if (notebook->can_read)
        *blame = started;
    else
        blame_fall_short(setup->status, &why);
    if (setup->confined)
        adopt_policy(notebook, &setup->shared->policy);

    HookObserver observer = observe_into(notebook);
    return hook_start(setup->listener, &setup->shared->calls, &observer, error);
}

void blame_processes(Blame *blame, const Process *processes, Origin *const *origins, size_t count,
                     Usec deadline) {
    AUTO_FREE const CallOrigin **calls = must_have(calloc(count + 1, sizeof(CallOrigin *)));
    Tracker *tracker = blame ? blame->notebook.tracker : NULL;

    living_answer(&(LivingQuery){tracker, processes, origins, calls, count}, deadline);
    for (size_t i = 0; blame && i < count; i++) {
        size_t at = blame->traced_count++;
        blame->traced_pids = array_grow(blame->traced_pids, at, sizeof(pid_t));
        blame->traced_calls = array_grow(blame->traced_calls, at, sizeof(CallOrigin *));
        blame->traced_pids[at] = processes[i].pid;
        blame->traced_calls[at] = calls[i];
    }
}

Snapshot blame_take_snapshot(Blame *blame, BlameStatus *status, const ProcessList *tree,
                             pid_t payload, Usec deadline) {
    return snapshot_take(blame ? blame->notebook.tracker : NULL, &status->notes, tree, payload,
                         deadline);
}

bool blame_describe_process(const Blame *blame, pid_t pid, Origin *origin) {
    for (size_t i = blame ? blame->traced_count : 0; i-- > 0;)
        if (blame->traced_pids[i] == pid && blame->traced_calls[i]) {
            call_origin_describe(blame->traced_calls[i], origin);
            return true;
        }
    return false;
}

void blame_stop(Blame *blame) {
    if (!blame)
        return;
    pthread_mutex_lock(&blame->notebook.lock);
    blame->notebook.closed = true;
    if (blame->calls->interrupted > 0 && !filter_restarts_calls())
        blame->notebook.status->interrupted = blame->calls->interrupted;
    pthread_mutex_unlock(&blame->notebook.lock);
}

bool blame_find_origin(const Blame *blame, int directory, const char *name, Origin *origin) {
    const Records *records = &blame->notebook.records;
    FileState state;
    FileId parent;

    if (file_id_at(directory, "", &parent) < 0 || file_state_at(directory, name, &state) < 0)
        return false;
    const Record *record = directory_record(records_directory(records, parent), name);
    const CallOrigin *maker = record_culprit(record, &state);
    if (S_ISDIR(state.type))
        maker = culprit_of_directory(records, directory, name, maker);
    call_origin_describe(maker, origin);
    return origin_is_known(origin);
}

const Differences *blame_find_outside(const Blame *blame, const OutsideRules *rules,
                                      BlameStatus *status) {
    OutsideSearch *search = blame->outside;
    Error why;

    if (!search->is_done &&
        outside_find(&blame->notebook.records, &blame->inherited, rules, &search->leaks, &why) < 0)
        blame_fall_short(status, &why);
    search->is_done = true;
    return &search->leaks;
}

bool blame_find_denied(const Blame *blame, Collector *collector) {
    if (blame->notebook.policy)
        denials_list(&blame->notebook.denials, collector);
    return blame->notebook.policy != NULL;
}

void blame_find_blocked(const Blame *blame, Collector *collector) {
    connections_list_blocked(&blame->notebook.connections, &blame->notebook.bindings, collector);
}

const PortClashes *blame_find_clashes(const Blame *blame, Store *store) {
    return bindings_list_clashes(&blame->notebook.bindings, store);
}
