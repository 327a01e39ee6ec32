/* What a run has made on this host, and so what its teardown must remove.
 *
 * Whoever is about to create something enters it in the record first, and the teardown strikes it
 * out afterwards. So after a SIGKILL at any instant, the record is enough to finish from. A live
 * run keeps it in the Ledger; gc makes one from the arm marker. */
#pragma once

#include <limits.h>

#include "src/leaks/places.h"
#include "src/options/options.h"
#include "src/run/root.h"

#define UNIT_NAME_SIZE 256

typedef struct {
    bool requested; /* stays set even if nsrun stopped waiting for the manager's answer */
    bool exists;    /* or is being made */
    char unit[UNIT_NAME_SIZE];
    char cgroup[PATH_MAX]; /* empty until it is known */
} ScopeRecord;

/* nsrun's own processes, by their pids. `front` is 0 if there is none. */
typedef struct {
    pid_t front, supervisor, authority;
} OwnProcesses;

/* A cgroup that nsrun's processes moved to, so that controllers could be enabled in its parent. */
typedef struct {
    OwnProcesses occupants;
    unsigned controllers_enabled;
    char path[PATH_MAX]; /* empty if there is none */
} LeafRecord;

typedef struct {
    Containment containment; /* AUTO until one is chosen */
    Scratch scratch;         /* the same */
    RootRecord root;
    char cgroup[PATH_MAX]; /* the payload's; empty if there is none */
    ScopeRecord scope;
    LeafRecord leaf;
} ResourceRecord;

/* The record, and what one process has open of it. */
typedef struct {
    ResourceRecord *record;
    Root root;
    int cgroup;
    Places places; /* those that the launcher opens */
} Resources;

/* With nothing open. `base` and `root_path` are borrowed. */
Resources resources_new(ResourceRecord *record, int base, const char *root_path);
void resources_close(Resources *resources);

/* The scratch: the tmpfs if there is one, else the directory. */
int resources_scratch(const Resources *resources);

/* Every place to scan, the root among them. The descriptors are borrowed. */
Places resources_places(const Resources *resources);

/* Once the processes are dead: gives the files of subordinate ids to the payload's user. */
void resources_reclaim_files(const Resources *resources);

/* If the suite has removed its private HOME and made a new one, that is the one to scan. */
void resources_follow_home(Resources *resources);

/* The scope that holds the payload, or "". */
const char *record_unit(const ResourceRecord *record);
