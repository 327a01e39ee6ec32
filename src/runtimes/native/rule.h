/* How to get from a frame to its caller's, as the call frame information of a binary says. */
#pragma once

#include "src/runtimes/native/binary.h"

typedef enum {
    RULE_MISSING, /* the binary says nothing of that address */
    RULE_END,     /* the frame is the outermost, or is described in a way that is not followed */
    RULE_FROM_SP,
    RULE_FROM_FP,
    RULE_VFORK, /* the return address is in the register of the system call's first argument */
} RuleKind;

typedef struct {
    RuleKind kind;
    int32_t top; /* from that register to the caller's sp; the return address lies just below */
    int32_t
        saved_fp;  /* from the caller's sp to its saved fp, or 0 if it is still in the register */
    uint32_t body; /* RULE_FROM_FP: the address after the instruction that set fp, or 0 */
} Rule;

/* `address` is as the file counts. `root` is as for binary_open. */
Rule rule_find(const Binary *binary, int root, uint64_t address);
