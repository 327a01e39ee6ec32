/* Which source files are the project's own, and what they are called in a report. */
#pragma once

#include <limits.h>
#include <stdbool.h>

/* It does not change during a run. */
typedef struct {
    char *root;      /* the repository, or else the working directory; with no link in it */
    char *directory; /* the working directory in which nsrun started; the same */
    char *alias;     /* the root as the caller's $PWD spells it, if that goes through a link */
} Project;

/* `repository` may be NULL. */
void project_init(Project *project, const char *repository, const char *directory);
void project_free(Project *project);

/* Whether `path` lies beneath the root, and is no dependency such as those in node_modules. If so,
 * `file` gets the path from the root. A relative `path` starts at `directory`. This goes by the
 * spelling alone, and makes no system call. */
bool project_owns(const Project *project, const char *path, char file[PATH_MAX]);
