/* What the teardown knows of a run whose processes are the caller's descendants. */
#pragma once

#include "src/blame/blame.h"
#include "src/output/outputs.h"
#include "src/output/tracer.h"
#include "src/run/ledger.h"
#include "src/run/plan.h"
#include "src/run/streams.h"

typedef struct {
    const Plan *plan;
    const Outputs *outputs;
    Ledger *ledger;
    Tracer *tracer;
    Patience *patience;

    /* The rest is only the authority's, and each pointer may be NULL. */
    const Streams *streams;
    Blame *blame;
    Snapshot snapshot;                    /* empty unless the run was timed out or cancelled */
    void (*after_drain)(void *context);   /* called before the look at the files */
    void (*after_removal)(void *context); /* called when descriptors of the root were closed */
    void *context;
} LiveRun;
