#include "src/leaks/landmarks.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "src/leaks/match.h"

void landmarks_find(Landmarks *landmarks, const char *home) {
    landmarks->directory = getcwd(NULL, 0);
    landmarks->repository =
        landmarks->directory ? path_find_repository(landmarks->directory) : NULL;
    landmarks->home = home && home[0] == '/' ? realpath(home, NULL) : NULL;
}

void landmarks_free(Landmarks *landmarks) {
    release_memory(&landmarks->directory);
    release_memory(&landmarks->repository);
    release_memory(&landmarks->home);
}

/* NULL unless `path` lies beneath `landmark`. */
static char *spell_from(const char *landmark, const char *sign, const char *path) {
    const char *rest = landmark ? path_beneath(path, landmark) : NULL;
    return rest && *rest ? path_join(sign, rest) : NULL;
}

char *landmarks_shorten(const Landmarks *landmarks, const char *path) {
    AUTO_FREE char *from_home = spell_from(landmarks->home, "~", path);
    AUTO_FREE char *from_here = spell_from(landmarks->directory, ".", path);
    const char *spellings[] = {from_home, from_here}, *shortest = path;

    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (spellings[i] && strlen(spellings[i]) < strlen(shortest))
            shortest = spellings[i];
    return string_copy(shortest);
}

bool landmarks_cover(const Landmarks *landmarks, PatternIndex *index, const char *path) {
    AUTO_FREE char *from_home = spell_from(landmarks->home, "~", path);
    AUTO_FREE char *from_here = spell_from(landmarks->directory, ".", path);
    const char *spellings[] = {path, from_home, from_here};
    bool covered = false;

    /* Every pattern that matches is counted, so none of the three may be skipped. */
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        covered |= spellings[i] && patterns_cover(index, spellings[i]);
    return covered;
}

bool landmarks_pattern_covers(const Landmarks *landmarks, const char *pattern, const char *path) {
    AUTO_FREE char *from_home = spell_from(landmarks->home, "~", path);
    AUTO_FREE char *from_here = spell_from(landmarks->directory, ".", path);

    return pattern_covers_name(pattern, path) ||
           (from_home && pattern_covers_name(pattern, from_home)) ||
           (from_here && pattern_covers_name(pattern, from_here));
}
