/* Programs in Rust, C and C++, and any others that are compiled to machine code with DWARF. */
#pragma once

#include "src/runtimes/runtime.h"

extern const Runtime native_runtime;
