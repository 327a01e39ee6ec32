/* --blame: who made each file and process of a run.
 *
 * The launcher installs a seccomp filter (filter.h) that stops each creating call of the payload
 * until nsrun has looked at it. Threads of the authority answer (hook.h): they read the call
 * (observe.h), work out which test the caller is in (tracker.h), note both (records.h), and let the
 * call go on unchanged. Once the payload is dead, the notes give each leak its origin.
 *
 * Whatever reads the payload's memory or paths can block for ever. So it happens on those threads,
 * and no function here waits for them without a deadline. */
#pragma once

#include "base/clock.h"
#include "base/process.h"
#include "ns/landlock.h"
#include "src/blame/hook.h"
#include "src/blame/outside.h"
#include "src/blame/snapshot.h"
#include "src/blame/status.h"
#include "src/blame/tracker.h"
#include "src/leaks/clues.h"
#include "src/leaks/collector.h"

typedef struct Blame Blame;

/* What lies in the memory that a run's processes share. All zeroes at first. */
typedef struct {
    Error no_hook;         /* from the launcher, if it sent no listener */
    LandlockPolicy policy; /* from the launcher, with --confine */
    HookCalls calls;
} BlameShared;

typedef struct {
    int listener;   /* from filter_install, or negative; the Blame takes it over */
    int port_query; /* from inet_query_open in a private network; it is taken over too */
    BlameShared *shared;
    const char *root;                 /* the path of the run root, where the agents lie */
    const Account *account;           /* the payload's user; NULL if that is the caller */
    const Strings *allowed_processes; /* patterns of those whose calls need not be readable */
    const Strings *own_addresses;     /* with --private net, those of the host's name; else NULL */
    bool confined;
    pid_t payload; /* which waits to be released */
    pid_t init;    /* of its PID namespace, or 0 */
    BlameStatus *status;
} BlameSetup;

/* Answers the payload's calls from now on, for as long as this process lives. If there is no
 * listener or the payload cannot be read, that still succeeds: the status says why, and `blame`
 * is NULL. After a failure nothing answers, and the payload must not be released. */
int blame_start(const BlameSetup *setup, Blame **blame, Error *error);

/* Fills in the origins of living processes, as far as they can be read by the deadline. Where
 * `blame` is NULL, that is only the test, from each one's environment. Call it in the process that
 * reaps them: under Yama, no other may read them. */
void blame_processes(Blame *blame, const Process *processes, Origin *const *origins, size_t count,
                     Usec deadline);

/* Reads what each thread is doing; see snapshot.h. `blame` may be NULL. */
Snapshot blame_take_snapshot(Blame *blame, BlameStatus *status, const ProcessList *tree,
                             pid_t payload, Usec deadline);

/* In the errand after the drain: the whole origin of a process that blame_processes has read.
 * That leaves out what is slow to work out, such as the test and the lines of a Rust program.
 * Returns false if nothing more is known. */
bool blame_describe_process(const Blame *blame, pid_t pid, Origin *origin);

/* Ends the taking of notes, and does not wait. It does nothing for NULL. */
void blame_stop(Blame *blame);

/* The rest is for after blame_stop. Each may block, and so belongs in an errand. */

/* Returns whether it knows who is to blame for that entry of an open directory. */
bool blame_find_origin(const Blame *blame, int directory, const char *name, Origin *origin);

/* What the run has left or changed outside its own places; see outside.h. The first call searches,
 * and tells `status` if it may have missed something. */
const Differences *blame_find_outside(const Blame *blame, const OutsideRules *rules,
                                      BlameStatus *status);

/* Adds the writes that --confine denied. Returns false if those could not be worked out. */
bool blame_find_denied(const Blame *blame, Collector *collector);

/* Adds the connections that --private net blocked. */
void blame_find_blocked(const Blame *blame, Collector *collector);

/* The binds that met a port which was taken. */
const PortClashes *blame_find_clashes(const Blame *blame, Store *store);
