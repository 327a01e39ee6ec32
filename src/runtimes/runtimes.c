#include "src/runtimes/go/go.h"
#include "src/runtimes/jvm/jvm.h"
#include "src/runtimes/native/native.h"
#include "src/runtimes/node/node.h"
#include "src/runtimes/python/python.h"
#include "src/runtimes/ruby/ruby.h"
#include "src/runtimes/runtime.h"

/* The native one comes last, since each of the others is machine code too. */
const Runtime *const runtimes[] = {
    &python_runtime, &go_runtime, &node_runtime, &ruby_runtime, &jvm_runtime, &native_runtime, NULL,
};
