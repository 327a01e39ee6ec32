/* Takes all the differences that the run has made, and excuses them in turn: those that are never a
 * leak, those that a pattern allows, those that git does not mind, and last the directories that
 * hold nothing else. Whatever is beneath an excused path is excused with it. */
#include "src/blame/outside.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "src/blame/checkout.h"
#include "src/blame/culprit.h"
#include "src/blame/links.h"

typedef struct {
    const Records *records;
    const OutsideRules *rules;
    Links links;
    Difference *items;
    size_t count;
} Search;

/* The path may not exist, but its directory does. */
static void add_own(Strings *own, const char *path) {
    AUTO_FREE char *parent = path && *path ? path_parent(path) : NULL;
    AUTO_FREE char *canonical = parent ? realpath(parent, NULL) : NULL;
    AUTO_FREE char *whole = canonical ? path_join(canonical, path_name(path)) : NULL;

    if (whole && *path_name(path))
        strings_add(own, whole);
}

static Strings list_own(const OutsideRules *rules) {
    const Options *options = rules->options;
    const char *paths[] = {rules->root,    rules->cgroup,    options->report,
                           options->junit, options->history, options->trace};
    Strings own = {0};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        add_own(&own, paths[i]);
    return own;
}

/* The next index, passing over all that is beneath an excused path. */
static size_t next_open(const Search *search, size_t index) {
    return search->items[index].is_excused ? search->items[index].end : index + 1;
}

static bool is_in_git_directory(const char *path) {
    return strstr(path, "/.git/") != NULL;
}

/* Even `git status` writes the index anew, to note the times of files that have not changed. */
static bool is_gits_bookkeeping(const char *path) {
    const char *name = path_name(path);
    return strstr(path, ".git/") &&
           (string_equal(name, "index") || string_after(name, "sharedindex."));
}

static bool is_inherited(const InheritedFiles *inherited, FileId id) {
    for (size_t i = 0; i < inherited->count; i++)
        if (file_id_equal(inherited->items[i], id))
            return true;
    return false;
}

/* The files of /proc and /sys are switches, and their sizes and times mean nothing. */
static bool is_never_a_change(const InheritedFiles *inherited, const Difference *item) {
    return S_ISCHR(item->type) || S_ISBLK(item->type) || path_beneath(item->path, "/proc") ||
           path_beneath(item->path, "/sys") || is_gits_bookkeeping(item->path) ||
           is_inherited(inherited, item->id);
}

static bool is_beneath_any(const char *path, const Strings *directories) {
    for (size_t i = 0; i < directories->count; i++)
        if (path_beneath(path, directories->items[i]))
            return true;
    return false;
}

/* A closed directory of the host's hides nothing if the suite used only its private namesake. */
static bool is_never_a_doubt(const OutsideRules *rules, const Difference *item) {
    return is_beneath_any(item->path, rules->private_paths) &&
           !is_beneath_any(item->path, rules->visible);
}

static bool is_covered(const OutsideRules *rules, const char *path) {
    return landmarks_cover(rules->landmarks, rules->patterns, path);
}

static bool leads_to_allowed(const OutsideRules *rules, const char *path) {
    AUTO_FREE char *spelling = landmarks_shorten(rules->landmarks, path);
    return patterns_lead_through(rules->patterns, path) == LEADS_BY_NAME ||
           patterns_lead_through(rules->patterns, spelling) == LEADS_BY_NAME;
}

/* Whether `test` holds for the path, or for a way to it through a link. */
static bool holds_by_any_way(const Search *search, const char *path,
                             bool (*test)(const OutsideRules *rules, const char *path)) {
    if (test(search->rules, path))
        return true;
    for (size_t i = 0; i < search->links.count; i++) {
        AUTO_FREE char *way = link_respell(&search->links.items[i], path);
        if (way && test(search->rules, way))
            return true;
    }
    return false;
}

static void excuse_allowed(Search *search, const InheritedFiles *inherited) {
    for (size_t i = 0; i < search->count; i = next_open(search, i)) {
        Difference *item = &search->items[i];
        if (item->change == PATH_IN_DOUBT)
            item->is_excused = is_never_a_doubt(search->rules, item);
        else if (item->change != PATH_NEW)
            item->is_excused = is_never_a_change(inherited, item);
        if (!item->is_excused)
            item->is_excused = holds_by_any_way(search, item->path, is_covered);
    }
}

static bool is_for_git(const Search *search, const Difference *item) {
    const char *checkout = search->rules->landmarks->repository;
    const char *relative = checkout ? path_beneath(item->path, checkout) : NULL;

    if (search->rules->options->no_presets && item->change == PATH_NEW)
        return false;
    return !item->is_excused && relative && *relative && strlen(item->path) < PATH_MAX &&
           !is_in_git_directory(item->path + strlen(checkout) - 1);
}

/* The questions about what is beneath the item follow its own, up to `end`. Git's ignore rules do
 * not apply to a file that it tracks, and so not to a directory that held one. Nor may a new
 * repository ignore itself. */
static bool is_excused_by_git(const Difference *item, const GitQuestion *question,
                              const GitQuestion *end) {
    if (question->is_tracked)
        return !question->differs;
    if (!question->is_ignored || string_equal(path_name(item->path), ".git"))
        return false;
    for (question++; question < end && path_beneath(question->path, item->path); question++)
        if (question->is_tracked)
            return false;
    return true;
}

/* Afterwards, a rewritten path is either excused or modified. */
static int excuse_by_git(Search *search, Error *error) {
    const OutsideRules *rules = search->rules;
    const Checkout checkout = {rules->landmarks, rules->account, search->records->started,
                               .wants_ignored = !rules->options->no_presets};
    AUTO_FREE GitQuestion *questions = NULL;
    size_t count = 0, answered = 0;

    /* Git refuses to hear of a path beneath what is now a link. */
    for (size_t i = 0; i < search->count;) {
        const Difference *item = &search->items[i];
        if (is_for_git(search, item)) {
            questions = array_grow(questions, count, sizeof *questions);
            questions[count++] =
                (GitQuestion){item->path, S_ISDIR(item->type),
                              .existed = item->change != PATH_NEW && item->change != PATH_IN_DOUBT};
        }
        i = S_ISLNK(item->type) ? item->end : next_open(search, i);
    }
    int r = count > 0 ? checkout_ask(&checkout, questions, count, error) : 0;

    for (size_t i = 0; i < search->count; i++) {
        Difference *item = &search->items[i];
        const GitQuestion *question = answered < count && questions[answered].path == item->path
                                          ? &questions[answered++]
                                          : NULL;
        if (question)
            item->is_excused = is_excused_by_git(item, question, questions + count);
        if (item->change == PATH_REWRITTEN) {
            item->is_excused |= !question || !question->differs;
            item->change = PATH_MODIFIED;
        }
    }
    return r;
}

static bool stands_for_contents(const Difference *item) {
    return item->change == PATH_NEW || item->change == PATH_DELETED;
}

/* A directory on the way to something allowed, such as ~/.config, is shared by many programs. If it
 * were the leak, debt for it would cover all their files on a machine that has it already. */
static bool is_shared_ground(const Search *search, size_t index) {
    const Difference *item = &search->items[index];

    return item->change == PATH_NEW && !item->is_excused && item->end > index + 1 &&
           item[1].change != PATH_IN_DOUBT &&
           holds_by_any_way(search, item->path, leads_to_allowed);
}

/* Such as a new ~/.config, made only for a cache that is allowed. */
static void excuse_mere_containers(Search *search) {
    for (size_t i = search->count; i-- > 0;) {
        Difference *item = &search->items[i];
        if (item->is_excused || !S_ISDIR(item->type) || !stands_for_contents(item))
            continue;
        size_t inner = i + 1;
        while (inner < item->end && search->items[inner].is_excused)
            inner = search->items[inner].end;
        if (inner == item->end)
            item->is_excused =
                inner > i + 1 || holds_by_any_way(search, item->path, leads_to_allowed);
    }
}

static int explain_doubt(const Search *search, const Difference *item, Error *error) {
    AUTO_FREE char *name = landmarks_shorten(search->rules->landmarks, item->path);
    bool is_long = item->failure == -ENAMETOOLONG;

    return FAIL(error, item->failure,
                "cannot tell what the suite did in %.400s%s: %m; %s, or --allow it", name,
                strlen(name) > 400 ? "..." : "",
                is_long ? "have the suite keep to shorter paths" : "make that directory readable");
}

static const CallOrigin *culprit_of(const Search *search, const Difference *item) {
    if (item->change != PATH_NEW || !S_ISDIR(item->type))
        return item->origin;
    return culprit_of_directory(search->records, AT_FDCWD, item->path, item->origin);
}

/* Moves the leaks to the front of the list, and frees the rest. Returns the first doubt, unless
 * `result` is a failure already. */
static int keep_leaks(Search *search, int result, Error *error) {
    size_t kept = 0, covered_until = 0;

    for (size_t i = 0; i < search->count; i++) {
        Difference item = search->items[i];
        bool is_judged = i >= covered_until && !is_shared_ground(search, i);
        bool counts = is_judged && !item.is_excused;
        if (is_judged && (item.is_excused || stands_for_contents(&item)))
            covered_until = item.end;
        if (counts && item.change == PATH_IN_DOUBT && result == 0)
            result = explain_doubt(search, &item, error);
        if (counts && item.change != PATH_IN_DOUBT) {
            item.origin = culprit_of(search, &item);
            item.end = (uint32_t)kept + 1;
            search->items[kept++] = item;
        } else {
            free(item.path);
        }
    }
    search->count = kept;
    return result;
}

int outside_find(const Records *records, const InheritedFiles *inherited, const OutsideRules *rules,
                 Differences *leaks, Error *error) {
    Strings own = list_own(rules);

    *leaks = differences_find(records, &own);
    strings_free(&own);
    if (leaks->count == 0)
        return 0;

    Search search = {records, rules,
                     links_find(rules->patterns->patterns, rules->landmarks, records->started),
                     leaks->items, leaks->count};
    excuse_allowed(&search, inherited);
    int r = excuse_by_git(&search, error);
    excuse_mere_containers(&search);
    r = keep_leaks(&search, r, error);
    leaks->count = search.count;
    links_free(&search.links);
    return r;
}
