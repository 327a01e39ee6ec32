#include "src/leaks/leftover.h"

#include <glob.h>

#include "base/escape.h"

bool leftover_may_hide(const Landmarks *landmarks, DebtKey key, const char *pattern) {
    const char *start = pattern[0] == '~' ? landmarks->home : landmarks->directory;
    AUTO_TEXT Text absolute = {0};
    glob_t found;

    if (pattern[0] != '/' && !start)
        return false;
    if (pattern[0] != '/')
        escape_glob(&absolute, start);
    text_add(&absolute, pattern + (pattern[0] != '/'));
    bool exists = glob(absolute.data, GLOB_NOSORT | GLOB_PERIOD, NULL, &found) == 0;
    globfree(&found);
    return exists != (key == DEBT_CHANGED_PATH);
}
