/* Getting an agent into a new process.
 *
 * To set NODE_OPTIONS or RUBYOPT for the whole suite would not do. Scripts set their own values,
 * tests look at them, and an interpreter that cannot read the agent refuses to start. So the option
 * is added for one process at a time, after a look at that process. The C library makes a hooked
 * call before the program has read its environment, and then the spare variable on the new stack is
 * rewritten. The agent's first act is to put both variables back. */
#pragma once

#include "src/runtimes/runtime.h"

/* `program` waits in its first call, and `root` is the path of the run root. Returns false if it is
 * an interpreter that needs an agent and cannot be given one; `why` then has the cause. */
bool agent_enter(const Program *program, const char *root, bool is_sandboxed, Error *why);
