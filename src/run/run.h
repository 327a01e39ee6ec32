/* A run, as each of its processes holds it.
 *
 *     caller -- supervisor -- authority -- launcher --exec--> payload
 *
 * What must survive the death of any one of them is in the Ledger, which they share. Everything
 * is entered there before it is created, so a successor always knows what to remove. The protocol
 * gives it one writer at a time. */
#pragma once

#include "base/fd.h"
#include "cgroup/manager.h"
#include "src/report/destination.h"
#include "src/report/outcome.h"
#include "src/run/caller.h"
#include "src/run/plan.h"

typedef enum {
    /* From the launcher. */
    MESSAGE_DISPLAY, /* from Xvfb's process, with its pidfd */
    MESSAGE_READY,   /* from the payload's process, with the areas that it mounted and its pidfd */
    MESSAGE_NEWS,    /* the ledger has changed */
    /* To the launcher. */
    MESSAGE_PLACED, /* in its process group, which an init waits for before it forks */
    MESSAGE_GO,
    /* From the authority to the supervisor. */
    MESSAGE_PREPARED, /* with the areas, the root and its `tmp` */
    MESSAGE_ACKNOWLEDGED,
    MESSAGE_TMP_DONE,  /* a takeover would no longer need the descriptor of `tmp` */
    MESSAGE_ROOT_DONE, /* nor the others */
    /* From the supervisor. */
    MESSAGE_ARMED, /* or it has refused */
    MESSAGE_OPEN,  /* or it has refused */
    MESSAGE_ENDING_SIGNAL,
    MESSAGE_PASSED_SIGNAL,
    MESSAGE_KEY,
    MESSAGE_SUSPENDED,
    MESSAGE_RESUMED,
} MessageKind;

/* What a launcher failed at tells the authority what to fall back from. */
typedef enum {
    LAUNCH_OK,
    LAUNCH_NO_CONTAINMENT,
    LAUNCH_NO_NAMESPACE,
    LAUNCH_IMPOSSIBLE,
} LaunchFailure;

typedef enum {
    OUTPUT_REPORT,
    OUTPUT_JUNIT,
    OUTPUT_HISTORY,
    OUTPUT_REPORT_FD,
    OUTPUT_COUNT
} Output;

typedef struct {
    pid_t front, supervisor, authority;
    pid_t launcher; /* the authority's child: the payload, or the init of its PID namespace */
    pid_t payload, display;

    RootRecord root;
    bool scope_exists;    /* or is being made */
    bool scope_requested; /* even if that was given up on */
    unsigned controllers_enabled;

    bool launcher_born;
    LaunchFailure launch_failure;

    Usec began, interrupted_at;
    bool inspected; /* usage, leaks and --keep */
    bool torn_down, concluded;
    bool published[OUTPUT_COUNT], printed;

    Outcome outcome;
    Error launch_error;
    char cgroup[PATH_MAX]; /* the payload's */
    char scope_cgroup[PATH_MAX];
    char keeper[PATH_MAX]; /* nsrun's own place in a delegated cgroup */
    uint64_t matches[];
} Ledger;

typedef struct {
    const Options *options;
    const char *role; /* in the trace */
    Caller caller;
    FdList inherited;
    Plan plan;
    Strings patterns;
    Ledger *ledger;
    Outcome *outcome;

    Root root;
    int areas[AREA_COUNT];
    int cgroup;
    Manager manager; /* the authority's, until the run is launched */
    Destination outputs[OUTPUT_COUNT];
    int trace, keep;
    int display_number;

    /* What this process watches; -1 or NULL for what it does not. */
    bool is_reaper; /* all its descendants belong to the run */
    int signals, peer, launcher, payload_pidfd, display_pidfd;
    struct Sentinel *sentinel;

    /* What it has learnt by watching. */
    unsigned heard; /* a bit for each MessageKind */
    bool draining;
    pid_t payload_group; /* 0: the payload stays in the caller's */
    int last_signal;
    Usec last_signal_at, suspended_at, time_suspended;
} Run;

/* Makes nothing outside this process. `options` must outlive the run. */
void run_init(Run *run, const Options *options, const char *role);
void run_close_areas(Run *run);
void run_free(Run *run);

/* The scratch: the tmpfs if there is one, else the directory. */
int run_scratch(const Run *run);

/* Whether something other than the payload has decided that the run ends. */
bool run_is_cut_short(const Run *run);

/* Appends "EPOCH ROLE EVENT [k=v...]" to the trace, if there is one. */
void run_trace(const Run *run, const char *format, ...) PRINTF_LIKE(2, 3);
