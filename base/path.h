/* Path names. Results are allocated. */
#pragma once

#include <sys/types.h>

#include "base/text.h"

/* `name` beneath `dir`, or `name` itself if it is absolute. */
char *path_join(const char *dir, const char *name);

/* All but the last component: "." for a bare name, "/" at the top. */
char *path_parent(const char *path);

/* The last component, within `path`. */
const char *path_name(const char *path);

/* What follows `dir` in `path`: "" if they are equal, NULL if `path` is not at or beneath it. */
const char *path_beneath(const char *path, const char *dir);

/* Drops repeated and trailing slashes and "." components, in place. */
void path_tidy(char *path);

/* Takes the last component off a relative path, in place. */
void path_drop_last_name(Text *path);

/* What `path` would come to, starting from the absolute `directory`, if it had no links. */
char *path_resolve_by_name(const char *directory, const char *path);

/* The root of the git repository around the absolute `directory`, or NULL. */
char *path_find_repository(const char *directory);

/* mkdir -p */
int path_make_directories(const char *path, mode_t mode);

/* The file that execvp would run with `search` as its PATH, which may be NULL. Returns NULL with
 * errno set: to ENOENT or EACCES if there is none, else to why the search failed. */
char *path_find_command(const char *command, const char *search);
