/* The known debt of one pattern in one suite: what the config file states, and what it would state
 * after `allow --all` or `allow --prune`. */
#pragma once

#include "src/adopt/config_lines.h"
#include "src/adopt/findings.h"

/* One line of debt, without its pattern. */
typedef struct {
    char *key; /* a digit for the scope, then the owner */
    DebtScope scope;
    uint64_t count;
} Quota;

/* These take a Map of Quota. `owner` is as in a Debt. */
uint64_t quota_of(const Map *quotas, DebtScope scope, const char *owner);
void quota_raise(Map *quotas, DebtScope scope, const char *owner, uint64_t count);

/* Sets `debt`, which borrows from the quota and from `pattern`. */
Debt quota_as_debt(const Quota *quota, DebtKey key, const char *pattern);

typedef struct DebtPattern {
    char *pattern;
    ConfigLines lines;   /* none if the debt is yet to be recorded */
    bool was_looked_for; /* a run says whether an earlier one had left the path */
    RunList hidden_in;   /* the runs that say so */

    /* Conclusions, once it is judged. */
    Sightings sightings;
    DebtKey key;
    KindId kind;     /* whose search would show it */
    bool is_open;    /* a current run left more than the debt allows */
    bool is_current; /* a run that has not had enough reruns left it */
    bool names_vary;
    bool is_hidden; /* what an earlier run left may keep later ones from showing it */
    const struct DebtPattern *heir; /* whose pattern covers this one, and takes over its lines */
    const ConfigLine *missing;      /* a command under which it was recorded has not passed */
    bool is_judged;                 /* the history shows all that the suite leaves of it */
    Map stated, recorded, pruned;   /* of Quota */
} DebtPattern;

/* Its line of old debt, or NULL. */
const ConfigLine *debt_pattern_old_line(const DebtPattern *debt);

/* Whether `allow --all` and `--prune` would replace or drop that line. */
bool debt_pattern_converts(const DebtPattern *debt);

/* Sets `recorded` and `pruned`, from all the other members. */
void debt_pattern_plan(DebtPattern *debt, const PastRuns *past);

void debt_patterns_free(Map *debts);
