#include "base/path.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

char *path_join(const char *dir, const char *name) {
    if (name[0] == '/')
        return string_copy(name);

    Text path = {0};
    text_add(&path, dir);
    if (!string_ends_with(dir, "/"))
        text_add(&path, "/");
    text_add(&path, name);
    return path.data;
}

char *path_parent(const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash)
        return string_copy(".");
    return must_have(strndup(path, slash == path ? 1 : (size_t)(slash - path)));
}

const char *path_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_beneath(const char *path, const char *dir) {
    const char *rest = string_after(path, dir);
    if (!rest || !*rest || string_ends_with(dir, "/"))
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

void path_tidy(char *path) {
    char *start = path + (path[0] == '/'), *out = start;
    bool was_empty = !path[0];

    for (const char *at = path; *at;) {
        size_t length = strcspn(at, "/");
        if (length > 1 || (length == 1 && at[0] != '.')) {
            if (out != start)
                *out++ = '/';
            memmove(out, at, length);
            out += length;
        }
        at += length + (at[length] == '/');
    }
    if (out == path && !was_empty)
        *out++ = '.';
    *out = '\0';
}

void path_drop_last_name(Text *path) {
    const char *slash = memrchr(path->data, '/', path->length);
    path->length = slash ? (size_t)(slash - path->data) : 0;
    path->data[path->length] = '\0';
}

char *path_resolve_by_name(const char *directory, const char *path) {
    AUTO_FREE char *absolute = path_join(directory, path);
    char *resolved = string_copy("/");

    for (char *rest = absolute, *name; (name = strsep(&rest, "/"));) {
        char *next = string_equal(name, "..") ? path_parent(resolved) : path_join(resolved, name);
        path_tidy(next);
        free(resolved);
        resolved = next;
    }
    return resolved;
}

char *path_find_repository(const char *directory) {
    char *candidate = string_copy(directory);

    for (;;) {
        AUTO_FREE char *git = path_join(candidate, ".git");
        if (access(git, F_OK) == 0)
            return candidate;
        AUTO_FREE char *child = candidate;
        if (string_equal(child, "/"))
            return NULL;
        candidate = path_parent(child);
    }
}

int path_make_directories(const char *path, mode_t mode) {
    AUTO_FREE char *copy = string_copy(path);
    for (char *end = copy; *end;) {
        end = strchrnul(end + 1, '/');
        char saved = *end;
        *end = '\0';
        if (mkdir(copy, mode) < 0 && errno != EEXIST)
            return negative_errno();
        *end = saved;
    }
    return 0;
}

static int check_executable(const char *path, bool is_searching) {
    struct stat status;

    bool exists = stat(path, &status) == 0;
    if (exists && access(path, X_OK) == 0)
        return S_ISREG(status.st_mode) ? 0 : -EACCES;
    /* An entry of the search path that is broken, or closed to the caller, holds no command. */
    if ((errno == EACCES && !exists && is_searching) || errno == ENOTDIR || errno == ELOOP ||
        errno == ENAMETOOLONG || errno == ESTALE || errno == ENODEV || errno == ETIMEDOUT)
        return -ENOENT;
    return negative_errno();
}

char *path_find_command(const char *command, const char *search) {
    int failure = -ENOENT;

    if (strchr(command, '/'))
        search = "";
    else if (!search)
        search = "/bin:/usr/bin";
    for (const char *at = search; command[0]; at++) {
        int length = (int)strcspn(at, ":");
        char *candidate = string_format("%.*s%s%s", length, at, length ? "/" : "", command);
        int r = check_executable(candidate, !strchr(command, '/'));
        if (r == 0)
            return candidate;
        free(candidate);
        if (r != -ENOENT)
            failure = r;
        at += length;
        if (!*at || (r != -ENOENT && r != -EACCES))
            break;
    }
    errno_select(failure);
    return NULL;
}
