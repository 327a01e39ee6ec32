/* Holds leaks to the ceilings of known debt (src/options/debt.h). A run and a review both go by
 * this, so they cannot disagree about what is new. It makes no system call. */
#pragma once

#include "base/map.h"
#include "src/leaks/origin.h"
#include "src/options/debt.h"

/* As much of an Origin as tells the leaks of one pattern apart. All zeroes: nothing is known. */
typedef struct {
    const char *test; /* NULL if unknown */
    bool shared;      /* it was made by a shared fixture, a hook or an import */
    pid_t pid;
    uint32_t site; /* a hash of its place in the code; 0 if there is no stack */
} OriginKey;

/* `origin` may be NULL. The result borrows from it. */
OriginKey origin_key(const Origin *origin);

bool phase_is_shared(Phase phase);

/* Counts the leaks of code that runs again and again, as a session's fixture does in each worker.
 * Each place in the code counts with the most that it left on any one occasion, so the total does
 * not depend on the number of workers or the order of the tests. All zeroes is an empty one. */
typedef struct {
    Map sites, occasions;
    uint64_t total;
} Repeats;

/* Adds up to `count` leaks, as many as keep the total within `ceiling`, and returns how many. An
 * occasion is a process, or with `by_test` a test in a process. `run` keeps runs apart. */
uint64_t repeats_add(Repeats *repeats, const OriginKey *origin, bool by_test, uint32_t run,
                     uint64_t count, uint64_t ceiling);
void repeats_free(Repeats *repeats);

/* The debt for paths, or that for processes, and how much of it one run has used. Set the first two
 * members, and zero the rest. */
typedef struct {
    unsigned cpus;       /* is taken for the number of workers where leaks have no origin */
    const char *program; /* the run's, from debt_program_name; may be NULL */
    Map patterns;
    bool is_sorted;
} Ceilings;

/* Where a merge has left a line twice, the higher count holds. */
void ceilings_add(Ceilings *ceilings, const Debt *debt);

/* Leaks that have one origin, and that the same patterns cover. */
typedef struct {
    uint64_t count;
    OriginKey origin;
    const char *path; /* as a report names them; NULL for processes */
    bool (*is_covered_by)(const char *pattern, const void *context);
    const void *context;
} Charge;

typedef struct {
    uint64_t known;      /* how many of them the debt has room for */
    const char *pattern; /* that had room, or else the narrowest to cover them, or else NULL */
} Receipt;

Receipt ceilings_charge(Ceilings *ceilings, const Charge *charge);

/* The narrowest pattern that covers them, or NULL. Nothing is charged. */
const char *ceilings_find(Ceilings *ceilings, const Charge *charge);

/* Makes all of the debt unused again, for another run. */
void ceilings_reset(Ceilings *ceilings);
void ceilings_free(Ceilings *ceilings);

/* If `pattern` names a directory above `path`, the length of that directory's path; else 0. */
size_t pattern_directory_length(const char *pattern, const char *path);
