/* An agent is code of nsrun's that runs inside an interpreter, under --blame, where the test and
 * the stack cannot be read from outside. Its source is part of the binary, and lies in the run root
 * for as long as the run lasts. entry.h tells how it gets into a process, and note.h what it says.
 */
#pragma once

#include "base/error.h"
#include "src/runtimes/agents/files.h"
#include "src/runtimes/program.h"

/* The launcher sets this variable to agent_spare_value(), only so that each new process has room
 * for the option that loads an agent. Where a tool would hide it, a copy with a prefix stands in.
 */
#define AGENT_SPARE "NSRUN_AGENT"

const char *agent_spare_value(void);

/* One file of an agent's source. */
typedef struct {
    const char *name, *text;
} AgentSource;

typedef struct Agent {
    const char *file;
    const char *variable; /* from which the interpreter takes options */
    const char *option;   /* that loads a file, whose path follows directly */

    /* Whether an executable of that name is the interpreter. */
    bool (*is_interpreter)(const char *name);

    /* The option of the program's own with which loading the agent would change what it does, or
     * NULL. `arguments` is its command line, and `options` its value of `variable` or NULL. */
    const char *(*find_conflict)(const Program *program, const Strings *arguments,
                                 const char *options);

    void (*write_source)(Text *out);
} Agent;

/* Writes each agent's file into the run root, for anyone to read. An agent whose file cannot be
 * written is not used. */
void agents_lay_out(int root);

/* Whether the program is the agent's interpreter. */
bool agent_suits(const Agent *agent, const Program *program);

/* Adds `text` in double quotes, in a way that JavaScript and Ruby both read. */
void agent_quote(Text *out, const char *text);
