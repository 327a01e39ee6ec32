/* The directories that reports and patterns name paths by, so that they hold on another machine. */
#pragma once

#include "src/leaks/patterns.h"

/* Each is canonical and allocated, or NULL if it is unknown. */
typedef struct {
    char *directory;  /* where the run started: ./ */
    char *repository; /* the nearest directory with a .git, at or above that */
    char *home;       /* ~/ */
} Landmarks;

/* `home` may be NULL. */
void landmarks_find(Landmarks *landmarks, const char *home);
void landmarks_free(Landmarks *landmarks);

/* An absolute path as ./x or ~/x, whichever is shorter, or else as it is. Allocated. */
char *landmarks_shorten(const Landmarks *landmarks, const char *path);

/* Whether a pattern covers any of the three spellings of an absolute path. */
bool landmarks_cover(const Landmarks *landmarks, PatternIndex *index, const char *path);

/* The same for one pattern. */
bool landmarks_pattern_covers(const Landmarks *landmarks, const char *pattern, const char *path);
