/* Each name is folded into a pattern, and names with the same pattern form a group. At the end,
 * and whenever there are too many groups, a large group with wildcards absorbs the smaller ones
 * that it matches. Only one example of each group is remembered. */
#include "src/leaks/groups.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "src/leaks/fold.h"

#define GROUPS_MAX 4096
#define ABSORBERS_MAX 64   /* bounds the time: each is tried on every smaller group */
#define COMMON_FROM 32     /* names */
#define NAMES_TO_SHARPEN 3 /* fewer may agree by chance */

static const char *folded_pattern(const Group *group) {
    return group->key + 1;
}

static bool matches(const Group *group, const char *path, unsigned space) {
    return group->space == space && fnmatch(folded_pattern(group), path, FNM_PATHNAME) == 0;
}

/* Adds `count` names, of which `example` is the first, and which agree in `shared` bytes. */
static void add_names(Group *group, const char *example, size_t shared, uint64_t count) {
    size_t agreed = 0;

    while (group->example && agreed < group->shared && agreed < shared &&
           group->example[agreed] == example[agreed])
        agreed++;
    group->shared = group->example ? agreed : shared;
    group->count += count;
    if (!group->example || strcmp(example, group->example) < 0) {
        free(group->example);
        group->example = string_copy(example);
    }
}

/* The largest come first, and among equals those that can absorb others. */
static int compare_groups(const void *left, const void *right) {
    const Group *a = *(Group *const *)left, *b = *(Group *const *)right;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (a->random != b->random)
        return a->random ? -1 : 1;
    return strcmp(a->key, b->key);
}

static bool covers_every_name(const Group *large, const Group *small) {
    if (!matches(large, small->example, small->space))
        return false;
    /* The other names are forgotten. But a pattern whose only wildcards are stars, and which
     * matches the text of another pattern, also matches every name that the other does. */
    return small->count == 1 || (!strpbrk(folded_pattern(large), "?[\\") &&
                                 matches(large, folded_pattern(small), small->space));
}

/* Leaves `small` with a count of 0. */
static void absorb(const Grouper *grouper, Group *large, Group *small) {
    add_names(large, small->example, small->shared, small->count);
    if (large->data && small->data)
        grouper->merge(large->data, small->data);
    small->count = 0;
}

/* Leaves the groups sorted, so those that were absorbed come last. */
static void absorb_small_groups(Grouper *grouper) {
    Map *groups = &grouper->groups;
    size_t absorbers = 0;

    map_sort(groups, compare_groups);
    for (size_t i = 0; i < groups->count && absorbers < ABSORBERS_MAX; i++) {
        Group *large = groups->items[i];
        if (large->count == 0 || !large->random)
            continue;
        absorbers++;
        for (size_t k = i + 1; k < groups->count; k++) {
            Group *small = groups->items[k];
            if (small->count > 0 && covers_every_name(large, small))
                absorb(grouper, large, small);
        }
    }
    map_sort(groups, compare_groups);
}

void grouper_free(Grouper *grouper) {
    for (size_t i = 0; i < grouper->groups.count; i++) {
        Group *group = grouper->groups.items[i];
        if (group->data)
            grouper->release(group->data);
        free(group->pattern);
        free(group->example);
    }
    map_free(&grouper->groups, NULL);
    grouper->common = NULL;
}

/* Forgets the smaller half of the groups. One of those that has many names still to come is made
 * anew, and then grows large enough to stay. */
static void make_room(Grouper *grouper) {
    Map kept = {0};

    absorb_small_groups(grouper);
    for (size_t i = 0; i < GROUPS_MAX / 2; i++) {
        Group *old = grouper->groups.items[i];
        if (old->count == 0)
            break;
        Group *group = map_obtain(&kept, old->key, sizeof *group);
        group->space = old->space;
        group->random = old->random;
        group->data = old->data;
        old->data = NULL;
        add_names(group, old->example, old->shared, old->count);
    }
    grouper_free(grouper);
    grouper->groups = kept;
}

Group *grouper_add_names(Grouper *grouper, const Names *names) {
    if (grouper->groups.count == GROUPS_MAX && !grouper->keeps_all)
        make_room(grouper);

    AUTO_FREE char *key = string_format("%c%s", 'a' + (int)names->space, names->pattern);
    Group *group = map_obtain(&grouper->groups, key, sizeof *group);
    group->space = names->space;
    group->random |= names->random;
    add_names(group, names->example, names->shared, names->count);
    return group;
}

Group *grouper_add(Grouper *grouper, const char *name, const char *pattern, unsigned space) {
    Names one = {pattern, space, false, 1, name, strlen(name)};

    if (pattern)
        return grouper_add_names(grouper, &one);
    /* Matching takes a fraction of the time of folding. */
    if (grouper->common && matches(grouper->common, name, space)) {
        add_names(grouper->common, name, one.shared, 1);
        return grouper->common;
    }

    AUTO_FREE char *folded = fold_path(name), *literal = fold_nothing(name);
    one.pattern = folded;
    one.random = !string_equal(folded, literal);
    Group *group = grouper_add_names(grouper, &one);
    if (group->random && group->count >= COMMON_FROM)
        grouper->common = group;
    return group;
}

/* One name does not show where a prefix ends that has no separator after it, but several names do:
 * upl????????? becomes upload??????. */
static void sharpen(Group *group) {
    char *pattern = group->pattern;

    for (size_t i = 0; i < group->shared; i++) {
        if (pattern[i] == '?' && isalpha((unsigned char)group->example[i]))
            pattern[i] = group->example[i];
        if (pattern[i] != group->example[i] || strchr("*[\\", pattern[i]))
            return;
    }
}

typedef struct {
    char *key;
    Group *group;
} Settled;

size_t grouper_finish(Grouper *grouper) {
    Map settled = {0};

    absorb_small_groups(grouper);
    for (size_t i = 0; i < grouper->groups.count; i++) {
        Group *group = grouper->groups.items[i];
        if (group->count == 0)
            break;
        group->pattern = string_copy(folded_pattern(group));
        if (group->random && group->count >= NAMES_TO_SHARPEN)
            sharpen(group);

        /* Sharpening may give two groups the same pattern. */
        AUTO_FREE char *key = string_format("%c%s", group->key[0], group->pattern);
        Settled *first = map_obtain(&settled, key, sizeof *first);
        if (first->group)
            absorb(grouper, first->group, group);
        else
            first->group = group;
    }
    map_sort(&grouper->groups, compare_groups);

    const size_t count = settled.count;
    map_free(&settled, NULL);
    return count;
}
