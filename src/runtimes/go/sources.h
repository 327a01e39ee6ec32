/* Which of a Go program's source files are the project's own. */
#pragma once

#include "src/runtimes/program.h"

/* All zeroes at first. */
typedef struct {
    char *library; /* GOROOT/src/, or NULL */
    bool has_sought_module;
    char *module, *module_directory; /* from the nearest go.mod; or NULL */
} Sources;

/* `path` is that of the standard library's runtime/proc.go. */
void sources_note_library(Sources *sources, const char *path);

/* As project_owns, for a path in the program's tables. */
bool sources_own(Sources *sources, const Program *program, const char *path, char file[PATH_MAX]);

void sources_free(Sources *sources);
