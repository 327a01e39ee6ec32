/* What root may take from a config file that somebody else can change. */
#pragma once

#include "src/options/options.h"

typedef enum {
    TRUST_HARMLESS,  /* only keys that give its writer no new rights, such as gates and limits */
    TRUST_AS_USER,   /* also those that nsrun acts on with the rights of --user */
    TRUST_AS_CALLER, /* everything but `user`, which a later edit could drop */
    TRUST_EVERYTHING,
} Trust;

/* Whether nobody but root can change what `path` leads to, or its content. It is false if any part
 * of the path cannot be examined. */
bool trust_only_root_can_change(const char *path);

/* Whether nobody but root can keep the search for a config file from reaching `path`. */
bool trust_only_root_can_hide(const char *path);

typedef struct {
    Trust trust;
    const char *why, *remedy; /* of the lack of trust, for messages */
    const Settings *weaker;   /* from the defaults file */
    const Settings *stronger; /* from flags and variables */
} TrustContext;

/* Adds the settings of `file` that may be taken to `taken`, and a warning for each key that is
 * skipped. Fails on a key that a run must not go without. */
int trust_filter(const Settings *file, const TrustContext *context, Command command,
                 Settings *taken, Strings *warnings, Error *error);
