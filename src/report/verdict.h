/* From what happened to how nsrun ends. */
#pragma once

#include "src/report/outcome.h"
#include "src/run/caller.h"

enum {
    EXIT_USAGE = 64,
    EXIT_LEAKED = 65,
    EXIT_REFUSED = 70,
    EXIT_UNPROVEN = 78,
    EXIT_TIMEOUT = 124,
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

typedef enum {
    REASON_EXIT,
    REASON_SIGNAL,
    REASON_TIMEOUT,
    REASON_SENTINEL,
    REASON_OOM,
    REASON_INTERRUPTED,
    REASON_SUPERVISOR_DIED,
    REASON_AUTHORITY_DIED,
    REASON_EXEC_FAILED,
    REASON_REFUSED,
} Reason;

extern const char *const reason_names[];

typedef struct {
    int exit_code;
    Reason reason;
    int die_by; /* a signal for nsrun to die by, or 0 */
} Verdict;

/* What the sets of one gate's kinds come to. This is the one answer to "did it leak?". */
typedef struct {
    bool looked;
    uint64_t leaks;
    const char *doubt; /* why some may have been missed, or NULL */
    bool fails;        /* it is enforced, and has leaks or a doubt */
} GateResult;

GateResult verdict_of_gate(const Options *options, const Outcome *outcome, GateId gate);

Verdict verdict_reach(const Options *options, const Outcome *outcome);

/* The same, were there no gates and no doubt about cleanup. */
Verdict verdict_of_payload(const Options *options, const Outcome *outcome);

/* Whether the suite was ended with no chance to clean up, so that what it left is no leak. */
bool verdict_is_cut_short(Verdict verdict);

/* The same for the verdict of a run. */
bool was_cut_short(const Options *options, const Outcome *outcome);
