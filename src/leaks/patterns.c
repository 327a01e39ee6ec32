#include "src/leaks/patterns.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "src/leaks/match.h"

#define WILDCARDS "*?[\\"
#define PREFIX_MAX 63 /* the bits of `prefix_lengths` */

/* The globs that start with one prefix. */
typedef struct {
    char *prefix;
    size_t *patterns; /* their numbers */
    size_t pattern_count;
    StringSet ways; /* the directories above what patterns name: a and a/b for a/b/c */
} Bucket;

static Bucket *bucket_for(PatternIndex *index, const char *glob) {
    char prefix[PREFIX_MAX + 1];

    format_into(prefix, sizeof prefix, "%.*s", (int)strcspn(glob, WILDCARDS), glob);
    index->prefix_lengths |= UINT64_C(1) << strlen(prefix);
    return map_obtain(&index->by_prefix, prefix, sizeof(Bucket));
}

static void build(PatternIndex *index) {
    for (size_t i = 0; i < index->patterns->count; i++) {
        AUTO_FREE char *glob = string_copy(index->patterns->items[i]);
        Bucket *bucket = bucket_for(index, glob);

        bucket->patterns = array_grow(bucket->patterns, bucket->pattern_count, sizeof i);
        bucket->patterns[bucket->pattern_count++] = i;
        /* The first part of a rooted pattern is no name that a directory could have. */
        for (char *slash;
             (slash = strrchr(glob, '/')) && !(is_rooted(glob) && slash == strchr(glob, '/'));) {
            *slash = '\0';
            string_set_add(&bucket_for(index, glob)->ways, glob);
        }
    }
    index->built = true;
}

/* Goes through the buckets whose prefix starts `path`. `*length` must be 0 at first. */
static const Bucket *next_bucket(PatternIndex *index, const char *path, size_t *length) {
    char prefix[PREFIX_MAX + 1];

    if (!index->built)
        build(index);
    for (size_t longest = strnlen(path, PREFIX_MAX); *length <= longest;) {
        size_t tried = (*length)++;
        if (!(index->prefix_lengths >> tried & 1))
            continue;
        *(char *)mempcpy(prefix, path, tried) = '\0';
        const Bucket *bucket = map_find(&index->by_prefix, prefix);
        if (bucket)
            return bucket;
    }
    return NULL;
}

static bool cover(PatternIndex *index, const char *path, uint64_t *matches) {
    bool covered = false;
    size_t length = 0;

    for (const Bucket *bucket; (bucket = next_bucket(index, path, &length));)
        for (size_t i = 0; i < bucket->pattern_count; i++) {
            size_t number = bucket->patterns[i];
            if (!pattern_covers_name(index->patterns->items[number], path))
                continue;
            covered = true;
            if (matches)
                matches[number]++;
        }
    return covered;
}

bool patterns_cover(PatternIndex *index, const char *path) {
    return cover(index, path, index->matches);
}

bool patterns_would_cover(PatternIndex *index, const char *path) {
    return cover(index, path, NULL);
}

Lead patterns_lead_through(PatternIndex *index, const char *path) {
    Lead lead = LEADS_NOWHERE;
    size_t length = 0;

    for (const Bucket *bucket; (bucket = next_bucket(index, path, &length));)
        for (size_t i = 0; i < bucket->ways.map.count; i++) {
            const char *way = *(char **)bucket->ways.map.items[i];
            if (is_rooted(way) != is_rooted(path) || fnmatch(way, path, FNM_PATHNAME) != 0)
                continue;
            if (!strpbrk(way, WILDCARDS))
                return LEADS_BY_NAME;
            lead = LEADS_BY_WILDCARD;
        }
    return lead;
}

static void release_bucket(void *item) {
    Bucket *bucket = item;
    free(bucket->patterns);
    string_set_free(&bucket->ways);
}

void pattern_index_free(PatternIndex *index) {
    map_free(&index->by_prefix, release_bucket);
    index->built = false;
}
