/* The conformance table. Other programs match its ids, so an id never changes its meaning. */
#pragma once

#include "src/doctor/audit.h"
#include "src/doctor/host.h"
#include "src/doctor/witness.h"

/* A second probe that is there throughout the run. */
typedef enum {
    COMPANY_NONE,
    COMPANY_BYSTANDER, /* in nsrun's process group and cgroup; the witness looks at this one */
    COMPANY_SIBLING,   /* in a run of its own; the probe's argument is its temp file */
} Company;

/* The same probe with other options, and without the script's setting. */
typedef struct {
    const char *expected; /* NULL: there is no control */
    const char *options;  /* NULL: without nsrun */
} Control;

typedef struct {
    const char *id;
    Script script;
    Witness *witness;
    const char *expected;
    Control control;
    Account account;
    unsigned needs;
    Company company;
} Case;

extern const Case case_table[];
extern const size_t case_count;
