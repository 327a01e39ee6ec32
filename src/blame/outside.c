#include "src/blame/outside.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/walk.h"
#include "src/blame/git_ignore.h"
#include "src/blame/records.h"

/* Python and pytest leave these beside any source that they load. */
static const char *const cache_names[] = {"__pycache__", ".pytest_cache"};

/* A path that the run may have created. */
typedef struct {
    char *path;
    FileId directory;
    /* Once it has been examined: */
    const CallOrigin *origin; /* NULL unless it exists and is the run's */
    mode_t mode;
    int64_t bytes;
    int failure;   /* if it could not be examined */
    bool is_quiet; /* it is no leak, and neither is anything beneath it */
    size_t end;    /* the index past the last one beneath it */
} Candidate;

typedef struct {
    const Records *records;
    const OutsideRules *rules;
    Strings own; /* nothing at or beneath one of these is a leak */
    Candidate *items;
    size_t count;
} Search;

/* The path may not exist, but its directory does. */
static void add_own(Search *search, const char *path) {
    AUTO_FREE char *parent = path && *path ? path_parent(path) : NULL;
    AUTO_FREE char *canonical = parent ? realpath(parent, NULL) : NULL;
    AUTO_FREE char *whole = canonical ? path_join(canonical, path_name(path)) : NULL;

    if (whole && *path_name(path))
        strings_add(&search->own, whole);
}

static void list_own(Search *search) {
    const OutsideRules *rules = search->rules;
    const Options *options = rules->options;
    const char *paths[] = {rules->root,    rules->cgroup,    options->report,
                           options->junit, options->history, options->trace};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        add_own(search, paths[i]);
}

static bool is_own(const Search *search, const char *path) {
    for (size_t i = 0; i < search->own.count; i++)
        if (path_beneath(path, search->own.items[i]))
            return true;
    return false;
}

static void gather(FileId directory, const char *directory_path, const char *name, void *context) {
    Search *search = context;

    /* What lies too deep to have a path is in a new directory, which stands for it. */
    if (!directory_path || directory_path[0] != '/')
        return;
    char *path = path_join(directory_path, name);
    if (is_own(search, path) || string_set_has(&search->records->older, path)) {
        free(path);
        return;
    }
    search->items = array_grow(search->items, search->count, sizeof *search->items);
    search->items[search->count++] = (Candidate){path, directory};
}

static int rank(char character) {
    if (character == '\0' || character == '/')
        return character == '/';
    return 2 + (unsigned char)character;
}

/* Each directory comes directly before all that is in it. */
static int compare_paths(const void *left, const void *right) {
    const char *a = ((const Candidate *)left)->path, *b = ((const Candidate *)right)->path;
    for (; *a && *a == *b; a++)
        b++;
    return rank(*a) - rank(*b);
}

/* The run's call may have failed for want of permission, and somebody else's succeeded. */
static bool is_out_of_reach(int dir, const struct statx *status) {
    return status->stx_uid != geteuid() && faccessat(dir, ".", W_OK, 0) < 0;
}

static int examine(const Search *search, Candidate *candidate) {
    AUTO_FREE char *parent = path_parent(candidate->path);
    const char *name = path_name(candidate->path);
    struct statx status;
    FileId found;

    AUTO_CLOSE int dir = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int r = dir < 0 ? negative_errno() : file_id_at(dir, "", &found);
    /* Another directory has that path now, or had it only in the payload's mount namespace. */
    if (r == 0 && !file_id_equal(found, candidate->directory))
        return 0;
    if (r == 0)
        r = walk_stat(dir, name, &status);
    if (r == 0 && !is_out_of_reach(dir, &status)) {
        candidate->origin = records_find(search->records, found, name, incarnation_of(&status));
        candidate->mode = status.stx_mode;
        candidate->bytes = (int64_t)status.stx_size;
    }
    return r == -ENOENT || r == -ENOTDIR || r == -ELOOP ? 0 : r;
}

/* Keeps those that are there, or may be. */
static void examine_all(Search *search) {
    size_t kept = 0;

    for (size_t i = 0; i < search->count; i++) {
        Candidate *candidate = &search->items[i];
        candidate->failure = examine(search, candidate);
        if (candidate->origin || candidate->failure < 0)
            search->items[kept++] = *candidate;
        else
            free(candidate->path);
    }
    search->count = kept;
    if (kept > 1)
        qsort(search->items, kept, sizeof *search->items, compare_paths);

    for (size_t i = kept; i-- > 0;) {
        size_t end = i + 1;
        while (end < kept && path_beneath(search->items[end].path, search->items[i].path))
            end = search->items[end].end;
        search->items[i].end = end;
    }
}

/* The next one after it, passing over all that is beneath a quiet one. */
static size_t next_open(const Search *search, size_t index) {
    return search->items[index].is_quiet ? search->items[index].end : index + 1;
}

static bool is_in_cache(const char *path) {
    for (size_t i = 0; i < COUNT_OF(cache_names); i++) {
        size_t length = strlen(cache_names[i]);
        for (const char *at = path; (at = strstr(at, cache_names[i])); at += length)
            if (at[-1] == '/' && (at[length] == '/' || at[length] == '\0'))
                return true;
    }
    return false;
}

static void hush_allowed(Search *search) {
    const OutsideRules *rules = search->rules;

    for (size_t i = 0; i < search->count; i = next_open(search, i)) {
        Candidate *candidate = &search->items[i];
        candidate->is_quiet = landmarks_cover(rules->landmarks, rules->patterns, candidate->path) ||
                              (!rules->options->no_presets && is_in_cache(candidate->path));
    }
}

static int hush_ignored(Search *search, Error *error) {
    const char *checkout = search->rules->landmarks->repository;
    Strings questions = {0};
    StringSet ignored = {0};

    for (size_t i = 0; checkout && i < search->count; i = next_open(search, i)) {
        const Candidate *candidate = &search->items[i];
        const char *relative = path_beneath(candidate->path, checkout);
        if (relative && *relative && !candidate->is_quiet)
            strings_add(&questions, candidate->path);
    }
    if (questions.count == 0)
        return 0;
    int r = git_find_ignored(checkout, &questions, search->rules->account, &ignored, error);
    for (size_t i = 0; i < search->count; i++)
        search->items[i].is_quiet |= string_set_has(&ignored, search->items[i].path);
    strings_free(&questions);
    string_set_free(&ignored);
    return r;
}

static bool leads_to_allowed(const OutsideRules *rules, const Candidate *candidate) {
    AUTO_FREE char *spelling = landmarks_shorten(rules->landmarks, candidate->path);
    return S_ISDIR(candidate->mode) &&
           (patterns_lead_through(rules->patterns, candidate->path) == LEADS_BY_NAME ||
            patterns_lead_through(rules->patterns, spelling) == LEADS_BY_NAME);
}

/* Such as a new ~/.config, made only for a cache that is allowed. */
static void hush_mere_containers(Search *search) {
    for (size_t i = search->count; i-- > 0;) {
        Candidate *candidate = &search->items[i];
        size_t inner = i + 1;
        while (inner < candidate->end && search->items[inner].is_quiet)
            inner = search->items[inner].end;
        if (!candidate->is_quiet && inner == candidate->end)
            candidate->is_quiet = inner > i + 1 || leads_to_allowed(search->rules, candidate);
    }
}

static void list(const Search *search, const Candidate *candidate, Collector *collector) {
    AUTO_FREE char *name = landmarks_shorten(search->rules->landmarks, candidate->path);
    Origin origin;

    call_origin_describe(candidate->origin, &origin);
    collector_add(collector, &(Leak){name, candidate->path, .origin = &origin,
                                     .file = {file_type_name(candidate->mode),
                                              {.known = true, .bytes = candidate->bytes}}});
}

int outside_find(const Records *records, const OutsideRules *rules, Collector *collector,
                 Error *error) {
    Search search = {records, rules};

    list_own(&search);
    records_visit(records, gather, &search);
    examine_all(&search);
    hush_allowed(&search);
    int r = rules->options->no_presets ? 0 : hush_ignored(&search, error);
    hush_mere_containers(&search);

    for (size_t i = 0; i < search.count; i = search.items[i].end) {
        const Candidate *candidate = &search.items[i];
        if (candidate->is_quiet)
            continue;
        if (candidate->origin)
            list(&search, candidate, collector);
        else if (r == 0)
            r = FAIL(error, candidate->failure,
                     "cannot tell whether %s is left: %m; check that directory", candidate->path);
    }

    for (size_t i = 0; i < search.count; i++)
        free(search.items[i].path);
    free(search.items);
    strings_free(&search.own);
    return r;
}
