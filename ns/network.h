/* A new network namespace. */
#pragma once

#include "base/error.h"

int network_raise_loopback(Error *error);
