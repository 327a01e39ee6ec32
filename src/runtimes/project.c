#include "src/runtimes/project.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"

/* What lies in a directory of one of these names was installed or fetched, wherever that is. */
static const char *const dependency_directories[] = {
    "node_modules", ".yarn",  ".pnpm-store", "site-packages", "dist-packages", ".venv",
    ".tox",         ".nox",   ".pixi",       ".conda",        "vendor",        "third_party",
    "_deps",        ".cargo", ".rustup",     ".m2",           ".gradle",       ".bundle",
    ".gem",         ".rbenv", ".pyenv",      ".nvm",          ".cache",        "subprojects",
};

/* The root as the shell spells it: $PWD, less as many components as lie beneath the root. */
static char *find_alias(const Project *project) {
    const char *spelt = getenv("PWD"), *inner = path_beneath(project->directory, project->root);
    AUTO_FREE char *real = spelt && inner ? realpath(spelt, NULL) : NULL;

    if (!real || !string_equal(real, project->directory) || string_equal(real, spelt) ||
        !string_ends_with(spelt, inner))
        return NULL;
    char *alias = must_have(strndup(spelt, strlen(spelt) - strlen(inner)));
    path_tidy(alias);
    return alias;
}

void project_init(Project *project, const char *repository, const char *directory) {
    project->root = string_copy(repository ? repository : directory);
    project->directory = string_copy(directory);
    project->alias = find_alias(project);
}

void project_free(Project *project) {
    release_memory(&project->root);
    release_memory(&project->directory);
    release_memory(&project->alias);
}

/* Drops each ".." with the component before it. The path is absolute and tidy. */
static void drop_parent_steps(char *path) {
    for (char *step = path; (step = strstr(step, "/.."));) {
        char *rest = step + strlen("/..");
        if (*rest != '/' && *rest != '\0') {
            step = rest;
            continue;
        }
        char *before = memrchr(path, '/', (size_t)(step - path));
        step = memmove(before ? before : path, rest, strlen(rest) + 1);
    }
}

static bool is_dependency(const char *file) {
    for (const char *end; (end = strchr(file, '/')); file = end + 1) {
        /* An interpreter that was installed in the checkout has its library in lib/python3.N. */
        if (string_after(file, "lib/python3."))
            return true;
        for (size_t i = 0; i < COUNT_OF(dependency_directories); i++)
            if (string_after(file, dependency_directories[i]) == end)
                return true;
    }
    return false;
}

bool project_owns(const Project *project, const char *path, char file[PATH_MAX]) {
    /* Runtimes spell code that has no file as <string>, <frozen os> and so on. */
    if (*path == '\0' || *path == '<')
        return false;
    AUTO_FREE char *whole = path_join(project->directory, path);
    path_tidy(whole);
    drop_parent_steps(whole);

    const char *inner = path_beneath(whole, project->root);
    if (!inner && project->alias)
        inner = path_beneath(whole, project->alias);
    if (!inner || !*inner || strlen(inner) >= PATH_MAX || is_dependency(inner))
        return false;
    /* A container may start in /, which holds the system too. */
    if (string_equal(project->root, "/") && string_after(inner, "usr/"))
        return false;
    memcpy(file, inner, strlen(inner) + 1);
    return true;
}
