#include "src/runtimes/agents/agent.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "src/runtimes/runtime.h"

/* It must hold the option, and also the options that a suite has put into the same variable. */
#define DOTS_64 "................................................................"
#define DOTS_256 DOTS_64 DOTS_64 DOTS_64 DOTS_64

const char *agent_spare_value(void) {
    return DOTS_256 DOTS_256;
}

void agents_lay_out(int root) {
    for (size_t i = 0; runtimes[i]; i++) {
        const Agent *agent = runtimes[i]->agent;
        AUTO_TEXT Text source = {0};

        if (!agent)
            continue;
        agent->write_source(&source);
        /* The umask may have taken some of the rights away. */
        if (file_create_at(root, agent->file, 0444, &source) == 0 &&
            fchmodat(root, agent->file, 0444, 0) < 0)
            unlinkat(root, agent->file, 0);
    }
}

bool agent_suits(const Agent *agent, const Program *program) {
    char path[PATH_MAX];

    return program_read_link(program, "exe", path) && agent->is_interpreter(path_name(path));
}

/* Ruby would take a bare # for the start of an expression. */
void agent_quote(Text *out, const char *text) {
    text_add(out, "\"");
    while (*text) {
        size_t plain = strcspn(text, "\"\\#\n");
        text_add_bytes(out, text, plain);
        text += plain;
        if (!*text)
            break;
        text_format(out, "\\%c", *text == '\n' ? 'n' : *text);
        text++;
    }
    text_add(out, "\"");
}
