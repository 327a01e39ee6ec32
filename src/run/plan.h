/* What the options come to for this run on this host. The supervisor makes it before it starts the
 * authority, and nobody writes it afterwards, so every process has the same. */
#pragma once

#include "ns/account.h"
#include "ns/host_network.h"
#include "src/leaks/places.h"
#include "src/options/options.h"
#include "src/run/caller.h"
#include "src/run/root.h"
#include "src/toolchains/needs.h"

typedef struct {
    const Options *options;
    const Account *account; /* the payload's user; NULL if that is the caller */
    bool by_root;           /* whether the caller is root */
    Caller caller;
    char id[RUN_ID_LENGTH + 1];
    char token[TOKEN_LENGTH + 1];
    Usec began;            /* by the monotonic clock */
    Usec started;          /* the same moment by the wall clock */
    char *directory;       /* the working directory, or NULL if it has no name */
    int directory_failure; /* the errno, in that case */
    char *repository;      /* the root of the one around it, or NULL */
    Toolchains toolchains; /* none with --no-presets */
    Strings patterns;      /* of the names that are no leak */
    Strings daemons; /* patterns for the processes that the toolchains leave running on purpose */
    Strings process_patterns; /* those of --allow-process, and then the daemons */

    /* From plan_complete. */
    int base;
    char *root;
    char *home; /* with --private home */
    bool display, runtime_dir;
    HostNetwork network;      /* with --private net */
    unsigned long namespaces; /* CLONE_NEW... flags that isolation needs */
    Needs needs;              /* the variables for the toolchains */
    Places places;            /* the scratch and the private areas */
    Strings private_paths;    /* of those private areas that are a tmpfs */
    Strings visible;          /* host paths shown inside those; none lies beneath another */
    Strings read_only;        /* canonical, and sorted */
    Strings held_links;       /* the links that lead to those */
    Strings own;              /* all that nsrun puts where the leak scan looks */
} Plan;

/* Fills in what a report needs even if the run is refused, and blocks signals as caller_capture
 * does. The plan and `options` last as long as the process. */
int plan_begin(Plan *plan, const Options *options, Error *error);

int plan_complete(Plan *plan, Error *error);

/* The payload's TMPDIR: the scratch, unless --env names another. Allocated. */
char *plan_tmpdir(const Plan *plan);

/* Whether the launcher stays as pid 1 of a PID namespace, and the payload is its child. */
bool plan_has_init(const Plan *plan);

/* Whether --confine leaves the working directory out. Containers and services start in /, and
 * granting that would confine nothing. */
bool plan_is_confined_at_top(const Plan *plan);

/* The permissions of TMPDIR. */
mode_t plan_scratch_mode(const Plan *plan, Scratch scratch);

/* When the payload must have been released. */
Usec plan_arm_deadline(const Plan *plan);
