#include "src/run/handshake.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cgroup/cgroup.h"
#include "cgroup/hierarchy.h"
#include "src/scratch/marker.h"

static int read_process(pid_t pid, const char *role, Process *process, Error *error) {
    int r = process_read_local(pid, process);
    if (r < 0)
        return FAIL(error, r, "cannot find the %s in /proc: %m; mount /proc", role);
    return 0;
}

static int check_root(const Run *run, Error *error) {
    if (root_check_identity(&run->root, NULL, error) < 0)
        return FAIL(error, ESTALE, "%s was removed or replaced; choose a --base that is left alone",
                    run->root.path);
    return 0;
}

/* The fields that both markers have. */
static int describe_run(const Run *run, Text *text, Error *error) {
    FileId root = run->ledger->root.id;
    Process payload;

    int r = read_process(run->ledger->payload, "launcher", &payload, error);
    if (r < 0)
        return r;
    marker_add(text, "version", MARKER_VERSION);
    marker_add(text, "token", "%s", run->outcome->token);
    marker_add(text, "root", "%s", run->root.path);
    marker_add(text, "devino", "%" PRIu64 ":%" PRIu64, root.device, root.inode);
    marker_add(text, "suite", "%s", run->options->suite);
    marker_add(text, "pgid", "%d", payload.group);
    marker_add(text, "birth", "%" PRIu64, payload.birth);
    marker_add(text, "pid", "%d", payload.pid);
    return 0;
}

static int describe_arm(const Run *run, pid_t supervisor, Text *text, Error *error) {
    const Outcome *outcome = run->outcome;
    Process process;

    int r = read_process(supervisor, "supervisor", &process, error);
    if (r < 0)
        return r;
    marker_add(text, "suppid", "%d", process.pid);
    marker_add(text, "supbirth", "%" PRIu64, process.birth);
    marker_add(text, "started", "%" PRId64, outcome->started / SECOND);
    marker_add(text, "containment", "%s", containment_names[outcome->containment]);
    marker_add(text, "scratch", "%s", scratch_names[outcome->scratch]);
    if (outcome->unit[0])
        marker_add(text, "unit", "%s", outcome->unit);
    if (run->ledger->cgroup[0]) {
        marker_add(text, "cgroup", "%s", run->ledger->cgroup);
        marker_add(text, "cgroupns", "%" PRIu64, cgroup_namespace());
    }
    return 0;
}

static void describe_ack(const Run *run, Text *text) {
    marker_add(text, "authority", "%d", process_number_in_proc(run->ledger->authority));
}

static int check_marker(const Run *run, const char *name, const Text *description, Error *error) {
    Marker found, expected;

    int r = marker_read(run->root.dir, name, &found, error);
    if (r == 0)
        r = marker_parse(description->data, description->length, &expected, error);
    if (r == 0)
        r = marker_compare(&found, &expected, error);
    if (r < 0) {
        error_prefix(error, "%s does not describe this run", name);
        error_advise(error, "choose a --base that nothing else tampers with");
    }
    return r;
}

int handshake_arm(Run *run, Text *description, Error *error) {
    AUTO_TEXT Text arm = {0};

    int r = describe_run(run, description, error);
    text_add(&arm, text_string(description));
    if (r == 0)
        r = describe_arm(run, getpid(), &arm, error);
    if (r == 0)
        r = marker_draft(run->root.dir, MARKER_ARM, &arm, error);
    if (r == 0)
        r = marker_commit(run->root.dir, MARKER_ARM, error);
    run->outcome->armed = r == 0;
    return r;
}

static int check_placement(const Run *run, Error *error) {
    PidList pids = {0};
    bool has_payload = false, has_authority = false;

    if (run->cgroup < 0)
        return 0;
    (void)cgroup_read_pids(run->cgroup, &pids);
    for (size_t i = 0; i < pids.count; i++) {
        has_payload |= pids.items[i] == run->ledger->payload;
        has_authority |= pids.items[i] == getpid();
    }
    free(pids.items);
    if (has_payload && !has_authority)
        return 0;
    return FAIL(error, ESTALE,
                "something moved nsrun's processes out of or into %s; use --containment subreaper",
                run->ledger->cgroup);
}

int handshake_examine(const Run *run, Text *expected, Error *error) {
    AUTO_TEXT Text ack = {0};

    int r = describe_run(run, &ack, error);
    text_add(expected, text_string(&ack));
    if (r == 0)
        r = describe_arm(run, run->ledger->supervisor, expected, error);
    if (r == 0)
        r = check_placement(run, error);
    describe_ack(run, &ack);
    return r < 0 ? r : marker_draft(run->root.dir, MARKER_ACK, &ack, error);
}

int handshake_acknowledge(Run *run, const Text *expected, Error *error) {
    if (run->options->authority_refuse)
        return FAIL(error, EPERM,
                    "the authority declined to acknowledge the run, as it was told to; unset "
                    "NSRUN_AUTHORITY_REFUSE and LISA_SCRATCH_AUTHORITY_REFUSE");
    int r = check_root(run, error);
    if (r == 0)
        r = check_marker(run, MARKER_ARM, expected, error);
    if (r == 0)
        r = marker_commit(run->root.dir, MARKER_ACK, error);
    run->outcome->acknowledged = r == 0;
    return r;
}

int handshake_check_acknowledgement(const Run *run, Text *description, Error *error) {
    describe_ack(run, description);
    return check_marker(run, MARKER_ACK, description, error);
}
