/* The commands that act on the caller's runs under a base. Each returns its exit status. */
#pragma once

#include "src/options/options.h"

int command_ps(const Options *options);
int command_stop(const Options *options);
int command_gc(const Options *options);
