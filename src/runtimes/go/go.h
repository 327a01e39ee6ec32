/* Go, with its package testing. */
#pragma once

#include "src/runtimes/runtime.h"

extern const Runtime go_runtime;
