/* Node.js. V8 keeps nothing that tells for which test a callback runs, so an agent follows that
 * from inside. Its source is the JavaScript in this folder, from loader.js and main.js on. */
#pragma once

#include "src/runtimes/agents/agent.h"
#include "src/runtimes/runtime.h"

extern const Runtime node_runtime;
extern const Agent node_agent;
