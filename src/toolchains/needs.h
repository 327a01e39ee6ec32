/* The variables that a suite's toolchains need, so that its tests and their files are inside the
 * run. */
#pragma once

#include "src/options/options.h"
#include "src/toolchains/recognise.h"

typedef struct {
    const Options *options;
    const char *tmpdir; /* the payload's */
    const char
        *config_home; /* the payload's XDG_CONFIG_HOME, or NULL if it has none or a new one */
} NeedsInput;

typedef struct {
    Strings entries;      /* NAME=VALUE, with the caller's part; a later one replaces an earlier */
    Strings explanations; /* for --verbose; they leave out the caller's part, which may be secret */
    Strings passed_prefixes; /* see Toolchain */
} Needs;

/* It may read a tool's file of settings, so call it with the payload's rights. */
Needs needs_gather(const Toolchains *recognised, const NeedsInput *input);
