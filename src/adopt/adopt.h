/* The commands with which an old suite adopts the leak gate. Each returns the exit status. */
#pragma once

#include "src/options/options.h"

int command_review(const Options *options);
int command_allow(const Options *options);
int command_decline(const Options *options);
