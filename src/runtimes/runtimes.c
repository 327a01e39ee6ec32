#include "src/runtimes/runtime.h"

const Runtime *const runtimes[] = {
    NULL,
};
