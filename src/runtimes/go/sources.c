/* Paths are absolute, unless the program was built with -trimpath. Each then starts with the path
 * of its module, and a dependency's has its version too. The project's module is taken from the
 * go.mod above the program's directory, since `go test` runs a package's tests in that package. */
#include "src/runtimes/go/sources.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "base/path.h"

#define GO_MOD_SIZE_MAX ((size_t)1 << 20)

void sources_note_library(Sources *sources, const char *path) {
    if (*path == '/' && string_ends_with(path, "/runtime/proc.go"))
        sources->library = must_have(strndup(path, strlen(path) - strlen("runtime/proc.go")));
}

/* Allocated, or NULL. */
static char *read_module_path(const char *directory) {
    AUTO_FREE char *path = path_join(directory, "go.mod");
    AUTO_TEXT Text text = {0};
    struct stat status;

    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        file_read_at(AT_FDCWD, path, GO_MOD_SIZE_MAX, &text) < 0)
        return NULL;
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *separators = " \t\r\"";
        const char *keyword = strtok_r(line, separators, &line);
        if (keyword && string_equal(keyword, "module")) {
            const char *module = strtok_r(NULL, separators, &line);
            return module ? string_copy(module) : NULL;
        }
    }
    return NULL;
}

/* Looks in `start` and above it, as far as the project reaches. */
static bool find_module(Sources *sources, const Project *project, const char *start) {
    char *directory = string_copy(start);

    while (path_beneath(directory, project->root) &&
           !(sources->module = read_module_path(directory)) && !string_equal(directory, "/")) {
        char *parent = path_parent(directory);
        free(directory);
        directory = parent;
    }
    if (sources->module)
        sources->module_directory = directory;
    else
        free(directory);
    return sources->module != NULL;
}

bool sources_own(Sources *sources, const Program *program, const char *path, char file[PATH_MAX]) {
    char directory[PATH_MAX];

    /* The toolchain and the cache of modules may lie in the checkout, as they often do in CI. */
    if (*path == '/')
        return !(sources->library && string_after(path, sources->library)) &&
               !strstr(path, "/pkg/mod/") && project_owns(program->project, path, file);

    if (!sources->has_sought_module && !(program_read_link(program, "cwd", directory) &&
                                         find_module(sources, program->project, directory)))
        find_module(sources, program->project, program->project->directory);
    sources->has_sought_module = true;

    const char *inner = sources->module ? path_beneath(path, sources->module) : NULL;
    if (!inner || strchr(inner, '@'))
        return false;
    AUTO_FREE char *whole = path_join(sources->module_directory, inner);
    return project_owns(program->project, whole, file);
}

void sources_free(Sources *sources) {
    free(sources->library);
    free(sources->module);
    free(sources->module_directory);
}
