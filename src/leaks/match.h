/* What one pattern of --allow or --allow-process means. A run and a review both go by this. */
#pragma once

#include "base/text.h"

/* Whether a pattern or a path starts with /, ~/ or ./, and so is not relative to an area. */
bool is_rooted(const char *path);

/* Whether `pattern` matches `path` or a directory above it. Only a rooted pattern covers a rooted
 * path, and only in such a pattern does a wildcard match a slash. */
bool pattern_covers_name(const char *pattern, const char *path);

/* Whether a pattern of paths has a wildcard and no fixed word but tmp and an extension, as in
 * ??????.json or tmp????????. To allow it would hide the leaks of almost any program. */
bool pattern_is_vague(const char *pattern);

/* Whether `pattern` matches the arguments joined by spaces, or one of the names that they give the
 * process: for `python3 -u /srv/mock.py 80`, "python3", "mock.py" and "python3 mock.py". */
bool pattern_covers_process(const char *pattern, const Strings *arguments);

/* The name of the program, allocated; empty if there are no arguments. */
char *process_program(const Strings *arguments);

/* The name of the script that an interpreter runs, allocated; NULL for other programs. */
char *process_script(const Strings *arguments);
