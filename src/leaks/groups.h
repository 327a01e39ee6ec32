/* Sorts any number of names into groups, each with a pattern that matches all its names.
 *
 * fold.h guesses a pattern from one name. This corrects the guess with what the other names show:
 * upload-qwerty looks like a word, but joins upload-* where that exists. A run uses it for its
 * leaks, and a review for those of many runs. Its memory is bounded, since it forgets the smaller
 * half of the groups when there are too many. */
#pragma once

#include <stdint.h>

#include "base/map.h"

typedef struct {
    char *key;     /* a letter for the space, then the pattern as it was first folded */
    char *pattern; /* from grouper_finish */
    unsigned space;
    bool random;    /* the pattern has wildcards for a part that looked random */
    uint64_t count; /* of its names */
    char *example;  /* the first of them, as strcmp has it */
    size_t shared;  /* how many bytes all of them have in common at their start */
    void *data;     /* the user's; NULL in a new group */
} Group;

/* Set the first three members, and zero the rest. The functions look after a group's `data`. */
typedef struct {
    void (*merge)(void *into, void *from); /* `from` is released afterwards */
    void (*release)(void *data);
    bool keeps_all; /* it never forgets, since its user bounds the number of names */

    Map groups;    /* of Group */
    Group *common; /* a large group that the next name may well belong to, or NULL */
} Grouper;

/* Counts a path, and returns its group, which is valid until the next call. Paths of different
 * `space`s, such as areas, are never in one group. If `pattern` is not NULL, it is taken as it is,
 * and `name` need be no path. */
Group *grouper_add(Grouper *grouper, const char *name, const char *pattern, unsigned space);

/* Names whose pattern is known already, such as those that a report has grouped. */
typedef struct {
    const char *pattern;
    unsigned space;
    bool random; /* as in Group; only such a pattern takes in others, and is sharpened */
    uint64_t count;
    const char *example;
    size_t shared; /* how many bytes all of them are known to have in common at their start */
} Names;

/* The same as grouper_add, for several at once. */
Group *grouper_add_names(Grouper *grouper, const Names *names);

/* Settles the patterns. Returns how many groups there are; they are the first of `groups.items`,
 * and the largest comes first. */
size_t grouper_finish(Grouper *grouper);

void grouper_free(Grouper *grouper);
