#include "src/leaks/links.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

/* The kernel gives up after as many. */
#define LINKS_FOLLOWED_MAX 40

static void replace(char **string, char *with) {
    free(*string);
    *string = with;
}

/* What lies outside the tree is never looked at, and counts as no link. */
static bool read_link(const LinkTree *tree, const char *path, char target[PATH_MAX + 1]) {
    const char *inner = path_beneath(path, tree->path);
    ssize_t length = inner && *inner ? readlinkat(tree->top, inner, target, PATH_MAX) : -1;

    target[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

/* The absolute path that `target` names from `directory`, with no link of the tree's left in it but
 * for the last name. The kernel cannot be asked, as the tree may no longer be mounted at its path.
 * NULL for a loop of links. */
static char *resolve(const LinkTree *tree, const char *directory, const char *target) {
    AUTO_FREE char *reached = string_copy(*target == '/' ? "/" : directory);
    AUTO_FREE char *pending = string_copy(target);
    char further[PATH_MAX + 1];
    int followed = 0;

    for (char *rest = pending, *name; (name = strsep(&rest, "/"));) {
        AUTO_FREE char *next = path_resolve_by_name(reached, name);
        if (!rest || !read_link(tree, next, further)) {
            replace(&reached, string_copy(next));
            continue;
        }
        if (++followed > LINKS_FOLLOWED_MAX)
            return NULL;
        if (*further == '/')
            replace(&reached, string_copy("/"));
        replace(&pending, string_format("%s/%s", further, rest));
        rest = pending;
    }
    return string_copy(reached);
}

static char *relative_path(const char *from, const char *to) {
    AUTO_FREE char *common = string_copy(from);
    AUTO_TEXT Text steps = {0};

    for (; !path_beneath(to, common); replace(&common, path_parent(common)))
        text_add(&steps, "../");
    text_add(&steps, path_beneath(to, common));
    if (steps.length == 0)
        return string_copy(".");
    return must_have(strndup(steps.data, steps.length - string_ends_with(steps.data, "/")));
}

char *link_target_in_copy(const LinkTree *tree, const char *link, const char *target) {
    AUTO_FREE char *absolute = path_join(tree->path, link);
    AUTO_FREE char *directory = path_parent(absolute);
    AUTO_FREE char *resolved = resolve(tree, directory, target);

    return resolved && path_beneath(resolved, tree->path) ? relative_path(directory, resolved)
                                                          : NULL;
}
