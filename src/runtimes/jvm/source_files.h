/* From a class to the project's source file. This walks the project and caches what it finds, so it
 * is only for the one thread of an errand. */
#pragma once

#include "src/runtimes/project.h"

/* The absolute path of the one file of that name that declares that package, or NULL. `package` has
 * slashes, and `directory` is the JVM's working directory. */
const char *source_files_find(const Project *project, const char *directory, const char *package,
                              const char *name);
