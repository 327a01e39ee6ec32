/* The least debt with which the current runs of a history would pass. */
#pragma once

#include "src/adopt/debt_pattern.h"

typedef enum {
    NEED_TO_RECORD, /* each leak goes to the line that fits it best */
    NEED_TO_KEEP,   /* each goes to a line that is there already, or else to that of the run */
} NeedPurpose;

typedef struct {
    Map quotas;
    StringSet seen;   /* the tests that have ever left the pattern */
    StringSet untied; /* of those, the ones that only happened to be the first to need it */
} DebtNeed;

DebtNeed debt_need(const DebtPattern *debt, const PastRuns *past, NeedPurpose purpose);
void debt_need_free(DebtNeed *need);
