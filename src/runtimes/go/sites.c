#include "src/runtimes/go/sites.h"

#include <stdlib.h>
#include <string.h>

#define INLINED_MAX 32

/* The last element of a package's path has its dots escaped, and the brackets of a generic function
 * may hold other paths. */
const char *sites_short_name(const char *function) {
    const char *slash = memrchr(function, '/', strcspn(function, "[("));
    const char *dot = strchr(slash ? slash : function, '.');

    return dot ? dot + 1 : function;
}

static void clear(Site *site) {
    free(site->function);
    free(site->own);
    *site = (Site){0};
}

static void note_landmark(Site *site, const SourceLine *line) {
    if (string_equal(line->function, "testing.(*common).runCleanup"))
        site->phase = PHASE_TEARDOWN;
    else if (string_after(line->function, "runtime.doInit"))
        site->phase = PHASE_IMPORT;
    site->runs_example |= string_equal(line->function, "testing.runExample");
    site->is_test_main |= string_equal(sites_short_name(line->function), "TestMain") &&
                          string_ends_with(line->path, "_test.go");
}

/* From 1.21 the brackets of a generic function hold the shapes of its types, which Go's own
 * tracebacks leave out. */
static void abridge_generic(char *function) {
    char *open = strchr(function, '['), *close = strrchr(function, ']');

    if (open && close && close - open > (ptrdiff_t)strlen("..."))
        memmove(mempcpy(open + 1, "...", strlen("...")), close, strlen(close) + 1);
}

static void learn(Site *site, Sources *sources, const Program *program, const Module *module) {
    Peek *memory = program->memory;
    char file[PATH_MAX];
    Function function;
    SourceLine line;
    Stack own = {0};

    if (!function_find(memory, module, site->pc, &function) ||
        !function_frame_size(memory, module, &function, site->pc, &site->frame_size))
        return;
    uint64_t pc = site->pc;
    for (int depth = 0; pc; depth++) {
        if (depth == INLINED_MAX || !function_next_line(memory, module, &function, &pc, &line))
            return;
        abridge_generic(line.function);
        note_landmark(site, &line);
        if (line.line > 0 && sources_own(sources, program, line.path, file))
            stack_add(&own, (Frame){file, line.line, sites_short_name(line.function)});
    }
    site->is_go = true;
    site->function = string_copy(line.function);
    if (own.count > 0) {
        site->own = must_have(malloc(sizeof own));
        *site->own = own;
    }
}

const Site *sites_find(Sites *sites, const Program *program, const Module *module, uint64_t pc) {
    Site *site = &sites->entries[pc % COUNT_OF(sites->entries)];

    if (site->pc != pc) {
        clear(site);
        site->pc = pc;
        if (pc)
            learn(site, &sites->sources, program, module);
    }
    return site;
}

void sites_free(Sites *sites) {
    for (size_t i = 0; i < COUNT_OF(sites->entries); i++)
        clear(&sites->entries[i]);
    sources_free(&sites->sources);
}
