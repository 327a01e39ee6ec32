/* Holds nsrun's own account of a run, its status and its report, against what happened. */
#pragma once

#include "src/doctor/trial.h"

/* What a right account says, besides what the examiner saw for itself. */
typedef struct {
    int status;
    const char *reason;       /* NULL: "exit" */
    const char *path, *value; /* one more text in the report, or NULL */
} Account;

/* Fails with the first discrepancy. Makes no system call. */
int audit(const Trial *trial, const Account *account, Error *discrepancy);
