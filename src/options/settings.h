/* Values that were given, gathered from each source before any is applied. */
#pragma once

#include "src/options/table.h"

void settings_add(Settings *settings, const OptionSpec *spec, const char *value,
                  const char *origin);

/* Adds copies of all of `more`. */
void settings_extend(Settings *settings, const Settings *more);

/* The last one of that option, or NULL. */
const Setting *settings_find(const Settings *settings, const OptionSpec *spec);

/* Sets those that the command takes, in order. */
int settings_apply(const Settings *settings, Options *options, Error *error);

void settings_free(Settings *settings);
