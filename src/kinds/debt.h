/* How the kinds of leak relate to known debt. */
#pragma once

#include "src/kinds/kind.h"
#include "src/options/debt.h"

/* A kind that fails no gate needs no debt. */
static inline bool kind_has_debt(const LeakKind *kind) {
    return kind->gate != NO_GATE;
}

/* The setting under which its debt is recorded. */
static inline DebtKey kind_debt_key(const LeakKind *kind) {
    if (kind->gate == PROCESS_GATE)
        return DEBT_PROCESS;
    return kind->existed_before ? DEBT_CHANGED_PATH : DEBT_NEW_PATH;
}

/* Whether its leaks are named by paths, which fold into patterns. */
static inline bool kind_has_paths(const LeakKind *kind) {
    return kind_has_debt(kind) && kind_debt_key(kind) != DEBT_PROCESS;
}
