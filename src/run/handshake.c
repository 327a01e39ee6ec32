#include "src/run/handshake.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/process_detail.h"
#include "cgroup/cgroup.h"
#include "cgroup/hierarchy.h"
#include "src/run/marker.h"

static int read_process(pid_t pid, const char *role, Process *process, Error *error) {
    int r = process_read_stat(process_number_in_proc(pid), process);
    if (r < 0)
        return FAIL(error, r, "cannot find the %s in /proc: %m; %s", role,
                    r == -ESRCH || r == -ENOENT ? "mount /proc" : "try again");
    return 0;
}

static int check_root(const Handshake *handshake, Error *error) {
    int r = root_check_identity(&handshake->resources->root, error);
    if (r == -ESTALE || r == -ENOENT || r == -EBADMSG)
        return FAIL(error, ESTALE, "%s was removed or replaced; choose a --base that is left alone",
                    handshake->plan->root);
    return r;
}

/* The fields that both markers have. */
static int describe_run(const Handshake *handshake, Text *text, Error *error) {
    FileId root = handshake->ledger->resources.root.id;
    Process payload;

    int r = read_process(handshake->ledger->payload, "launcher", &payload, error);
    if (r < 0)
        return r;
    marker_add(text, "version", MARKER_VERSION);
    marker_add(text, "token", "%s", handshake->plan->token);
    marker_add(text, "root", "%s", handshake->plan->root);
    marker_add(text, "devino", "%" PRIu64 ":%" PRIu64, root.device, root.inode);
    marker_add(text, "suite", "%s", handshake->plan->options->suite);
    marker_add(text, "pgid", "%d", payload.group);
    marker_add(text, "birth", "%" PRIu64, payload.birth);
    marker_add(text, "pid", "%d", payload.pid);
    return 0;
}

static int describe_arm(const Handshake *handshake, pid_t supervisor, Text *text, Error *error) {
    const ResourceRecord *record = &handshake->ledger->resources;
    const Account *account = handshake->plan->account;
    Process process;
    uint64_t cgroupns;

    int r = read_process(supervisor, "supervisor", &process, error);
    if (r < 0)
        return r;
    marker_add(text, "suppid", "%d", process.pid);
    marker_add(text, "supbirth", "%" PRIu64, process.birth);
    marker_add(text, "started", "%" PRId64, handshake->plan->started / SECOND);
    marker_add(text, "containment", "%s", containment_names[record->containment]);
    marker_add(text, "scratch", "%s", scratch_names[record->scratch]);
    if (account) {
        marker_add(text, "user", "%s", account->name);
        marker_add(text, "uid", "%u", account->uid);
        marker_add(text, "gid", "%u", account->gid);
    }
    if (*record_unit(record))
        marker_add(text, "unit", "%s", record_unit(record));
    if (record->cgroup[0]) {
        r = cgroup_read_namespace(&cgroupns);
        if (r < 0)
            return FAIL(error, r, "cannot identify the cgroup namespace: %m; mount /proc");
        marker_add(text, "cgroup", "%s", record->cgroup);
        marker_add(text, "cgroupns", "%" PRIu64, cgroupns);
    }
    return 0;
}

static void describe_ack(const Handshake *handshake, Text *text) {
    marker_add(text, "authority", "%d", process_number_in_proc(handshake->ledger->own.authority));
}

static int check_marker(const Handshake *handshake, const char *name, Error *error) {
    const Text *description = &handshake->expected;
    Marker found, expected;

    int r = marker_read(handshake->resources->root.dir, name, &found, error);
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

int handshake_arm(Handshake *handshake, Error *error) {
    AUTO_TEXT Text arm = {0};

    int r = describe_run(handshake, &handshake->expected, error);
    text_add(&arm, text_string(&handshake->expected));
    if (r == 0)
        r = describe_arm(handshake, getpid(), &arm, error);
    if (r == 0)
        r = marker_draft(handshake->resources->root.dir, MARKER_ARM, &arm, error);
    if (r == 0)
        r = marker_commit(handshake->resources->root.dir, MARKER_ARM, error);
    if (r < 0)
        return r;
    memcpy(handshake->ledger->resources.root.token, handshake->plan->token, TOKEN_LENGTH + 1);
    handshake->ledger->course.armed = true;
    return 0;
}

static int check_placement(const Handshake *handshake, Error *error) {
    PidList pids = {0};
    bool has_payload = false, has_authority = false;

    if (handshake->resources->cgroup < 0)
        return 0;
    int r = cgroup_read_pids(handshake->resources->cgroup, &pids);
    for (size_t i = 0; i < pids.count; i++) {
        has_payload |= pids.items[i] == handshake->ledger->payload;
        has_authority |= pids.items[i] == getpid();
    }
    free(pids.items);
    if (r < 0)
        return FAIL(error, r, "cannot list the processes of %s: %m; try again",
                    handshake->ledger->resources.cgroup);
    if (has_payload && !has_authority)
        return 0;
    return FAIL(error, ESTALE,
                "something moved nsrun's processes out of or into %s; use --containment subreaper",
                handshake->ledger->resources.cgroup);
}

int handshake_examine(Handshake *handshake, Error *error) {
    AUTO_TEXT Text ack = {0};

    int r = describe_run(handshake, &ack, error);
    text_add(&handshake->expected, text_string(&ack));
    if (r == 0)
        r = describe_arm(handshake, handshake->ledger->own.supervisor, &handshake->expected, error);
    if (r == 0)
        r = check_placement(handshake, error);
    describe_ack(handshake, &ack);
    return r < 0 ? r : marker_draft(handshake->resources->root.dir, MARKER_ACK, &ack, error);
}

int handshake_acknowledge(Handshake *handshake, Error *error) {
    if (handshake->plan->options->authority_refuse)
        return FAIL(error, EPERM,
                    "the authority declined to acknowledge the run, as it was told to; unset "
                    "NSRUN_AUTHORITY_REFUSE and LISA_SCRATCH_AUTHORITY_REFUSE");
    int r = check_root(handshake, error);
    if (r == 0)
        r = check_marker(handshake, MARKER_ARM, error);
    if (r == 0)
        r = marker_commit(handshake->resources->root.dir, MARKER_ACK, error);
    handshake->ledger->course.acknowledged = r == 0;
    return r;
}

int handshake_check_acknowledgement(Handshake *handshake, Error *error) {
    describe_ack(handshake, &handshake->expected);
    return check_marker(handshake, MARKER_ACK, error);
}
