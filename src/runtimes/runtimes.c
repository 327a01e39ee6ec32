#include "src/runtimes/go/go.h"
#include "src/runtimes/node/node.h"
#include "src/runtimes/python/python.h"
#include "src/runtimes/ruby/ruby.h"
#include "src/runtimes/runtime.h"

const Runtime *const runtimes[] = {
    &python_runtime, &go_runtime, &node_runtime, &ruby_runtime, NULL,
};
