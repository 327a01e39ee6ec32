/* CPython, with pytest and unittest. */
#pragma once

#include "src/runtimes/runtime.h"

extern const Runtime python_runtime;
