/* Ruby. An agent tells the test and the stack of each call. Its source is the Ruby in this folder,
 * from loader.rb and notes.rb on. */
#pragma once

#include "src/runtimes/agents/agent.h"
#include "src/runtimes/runtime.h"

extern const Runtime ruby_runtime;
extern const Agent ruby_agent;

/* What a thread's stack tells with no help from the agent: its lines, and the test's file. */
void ruby_read_from_outside(void *state, const Program *program, const Thread *thread,
                            Reading *reading);
