#include "src/blame/links.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "src/blame/file_state.h"

static void add_if_link(Links *links, const char *path, Usec started) {
    FileState state;

    if (file_state_at(AT_FDCWD, path, &state) < 0 || !S_ISLNK(state.type) ||
        state.changed > (uint64_t)started * 1000)
        return;
    char *target = realpath(path, NULL);
    if (!target)
        return;
    links->items = array_grow(links->items, links->count, sizeof *links->items);
    links->items[links->count++] = (Link){string_copy(path), target};
}

/* The directory that a pattern starts from; NULL if it is not rooted, or that is unknown. */
static const char *start_of(const char *pattern, const Landmarks *landmarks) {
    if (string_after(pattern, "~/"))
        return landmarks->home;
    if (string_after(pattern, "./"))
        return landmarks->directory;
    return pattern[0] == '/' ? "" : NULL;
}

Links links_find(const Strings *patterns, const Landmarks *landmarks, Usec started) {
    StringSet tried = {0};
    Links links = {0};

    for (size_t i = 0; i < patterns->count; i++) {
        const char *start = start_of(patterns->items[i], landmarks);
        AUTO_TEXT Text path = {0};
        if (!start)
            continue;
        text_add(&path, string_equal(start, "/") ? "" : start);
        for (const char *at = strchr(patterns->items[i], '/'); *at && !strchr("*?[", *at); at++) {
            at += at[0] == '\\' && at[1];
            text_add_bytes(&path, at, 1);
            if ((at[1] == '/' || !at[1]) && string_set_add(&tried, path.data))
                add_if_link(&links, path.data, started);
        }
    }
    string_set_free(&tried);
    return links;
}

char *link_respell(const Link *link, const char *path) {
    const char *rest = path_beneath(path, link->target);
    if (!rest)
        return NULL;
    return *rest ? path_join(link->path, rest) : string_copy(link->path);
}

void links_free(Links *links) {
    for (size_t i = 0; i < links->count; i++) {
        free(links->items[i].path);
        free(links->items[i].target);
    }
    free(links->items);
    *links = (Links){0};
}
