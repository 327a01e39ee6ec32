#include "src/runtimes/go/go.h"
#include "src/runtimes/python/python.h"
#include "src/runtimes/runtime.h"

const Runtime *const runtimes[] = {
    &python_runtime,
    &go_runtime,
    NULL,
};
