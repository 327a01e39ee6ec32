/* A directory is one leak, whatever it holds, so a place is normally listed only at its top. The
 * scan enters a directory only if it is on the way to a path of nsrun's own, or to what a
 * pattern such as cache/v1 names. Whatever else lies in such a directory is then a leak of its
 * own. */
#include "src/leaks/scan.h"

#include <string.h>

#include "base/walk.h"
#include "src/leaks/match.h"
#include "src/leaks/own.h"

typedef struct {
    const Scan *scan;
    OwnPaths own;
    Collector *collector;
    const Place *place;
} Scanner;

/* An entry of a directory in the place. */
typedef struct {
    int parent;
    const char *name;
    const char *path;  /* within the place */
    size_t own_length; /* how much of that is directories that nsrun made */
} Entry;

/* Returns 0 to go on, or else what visit_entries is to return. */
typedef int (*EntryVisitor)(Scanner *scanner, const Entry *entry);

/* The ways in which a pattern may name an entry: a/b, /tmp/a/b and, if nsrun made a, b. */
typedef struct {
    const char *items[3];
    size_t count;
    char rooted[PATH_MAX + 16];
} Spellings;

static void spell(Area area, const Entry *entry, Spellings *spellings) {
    const char *prefix = area_info[area].prefix;

    spellings->count = 0;
    spellings->items[spellings->count++] = entry->path;
    if (entry->own_length > 0)
        spellings->items[spellings->count++] = entry->path + entry->own_length;
    if (prefix) {
        format_into(spellings->rooted, sizeof spellings->rooted, "%s%s", prefix, entry->path);
        spellings->items[spellings->count++] = spellings->rooted;
    }
}

bool scan_pattern_covers(const char *pattern, const Leak *leak) {
    Spellings spellings;

    spell(leak->area, &(Entry){.path = leak->name, .own_length = leak->own_length}, &spellings);
    for (size_t i = 0; i < spellings.count; i++)
        if (pattern_covers_name(pattern, spellings.items[i]))
            return true;
    return false;
}

static bool is_covered(const Scanner *scanner, const Entry *entry,
                       bool (*cover)(PatternIndex *index, const char *path)) {
    Spellings spellings;

    spell(scanner->place->area, entry, &spellings);
    for (size_t i = 0; i < spellings.count; i++)
        if (cover(scanner->scan->patterns, spellings.items[i]))
            return true;
    return false;
}

static Lead lead_of(const Scanner *scanner, const Entry *entry) {
    Lead best = LEADS_NOWHERE;
    Spellings spellings;

    spell(scanner->place->area, entry, &spellings);
    for (size_t i = 0; i < spellings.count; i++) {
        Lead lead = patterns_lead_through(scanner->scan->patterns, spellings.items[i]);
        best = lead > best ? lead : best;
    }
    return best;
}

static int visit_entries(Scanner *scanner, int directory, const Entry *above, EntryVisitor visit) {
    if (scanner->place->access == PLACE_CHANGEABLE)
        walk_open_up(directory);
    AUTO_CLOSEDIR DIR *dir = dir_list_at(directory, ".");
    AUTO_TEXT Text path = {0};

    text_format(&path, "%s%s", above->path, *above->path ? "/" : "");
    const size_t start = path.length;
    for (const struct dirent *found; dir && (found = dir_next(dir));) {
        path.length = start;
        text_add(&path, found->d_name);
        int r = visit(scanner, &(Entry){directory, found->d_name, path.data, above->own_length});
        if (r != 0)
            return r;
    }
    if (dir && errno == 0)
        return 0;
    /* A directory that the suite removed cannot be listed, and holds nothing. */
    int r = negative_errno();
    struct statx status;
    return r == -ENOENT && walk_stat(directory, "", &status) == 0 && status.stx_nlink == 0 ? 0 : r;
}

#define NOT_ENTERED 2

/* Returns NOT_ENTERED for what is no directory, a mount, out of reach, or too deep to be named. */
static int enter(Scanner *scanner, const Entry *entry, EntryVisitor visit) {
    if (strlen(entry->path) + 1 + NAME_MAX >= PATH_MAX)
        return NOT_ENTERED;
    AUTO_CLOSE int directory = walk_open_child(entry->parent, entry->name);
    int r = directory < 0 ? directory : visit_entries(scanner, directory, entry, visit);
    return r == -ENOTDIR || r == -EXDEV || r == -EACCES ? NOT_ENTERED : r;
}

#define FOUND 1

static int find_covered(Scanner *scanner, const Entry *entry) {
    if (is_covered(scanner, entry, patterns_would_cover))
        return FOUND;
    int r = lead_of(scanner, entry) == LEADS_NOWHERE ? 0 : enter(scanner, entry, find_covered);
    return r == NOT_ENTERED ? 0 : r;
}

static int find_any(Scanner *scanner, const Entry *entry) {
    (void)scanner;
    (void)entry;
    return FOUND;
}

/* A pattern that ends with a slash allows a directory, but not what it holds. */
static bool is_allowed_and_empty(Scanner *scanner, const Entry *entry) {
    AUTO_FREE char *path = string_format("%s/", entry->path);
    Entry as_directory = *entry;

    as_directory.path = path;
    return enter(scanner, entry, find_any) == 0 &&
           is_covered(scanner, &as_directory, patterns_cover);
}

static void add_leak(Scanner *scanner, const Entry *entry) {
    const Scan *scan = scanner->scan;
    Leak leak = {entry->path, .area = scanner->place->area, .own_length = entry->own_length};
    Origin origin;

    if (scan->find_origin && scan->find_origin(scan->finder, entry->parent, entry->name, &origin))
        leak.origin = &origin;
    collector_add(scanner->collector, &leak);
}

static int judge(Scanner *scanner, const Entry *entry);

/* A directory that only a wildcard leads through may have nothing to do with that pattern. Unless
 * it holds something allowed, it is one leak, like any other directory. */
static int follow_patterns(Scanner *scanner, const Entry *entry) {
    Lead lead = lead_of(scanner, entry);
    int r = lead == LEADS_BY_WILDCARD ? enter(scanner, entry, find_covered) : 0;

    if (lead == LEADS_BY_NAME || r == FOUND)
        return enter(scanner, entry, judge);
    if (lead == LEADS_BY_WILDCARD && r == 0 && is_allowed_and_empty(scanner, entry))
        return 0;
    return r < 0 ? r : NOT_ENTERED;
}

static int judge(Scanner *scanner, const Entry *entry) {
    Ownership ownership = own_paths_judge(&scanner->own, scanner->place, entry->path);
    int r = NOT_ENTERED;

    if (ownership == OWN_PATH)
        return 0;
    if (ownership == OWN_ABOVE) {
        Entry own = *entry;
        own.own_length = strlen(entry->path) + 1;
        r = enter(scanner, &own, judge);
    }
    if (r == NOT_ENTERED)
        r = is_covered(scanner, entry, patterns_cover) ? 0 : follow_patterns(scanner, entry);
    if (r != NOT_ENTERED)
        return r;
    add_leak(scanner, entry);
    return 0;
}

static void judge_object(const SysvObject *object, void *context) {
    Scanner *scanner = context;
    const Entry entry = {.parent = -1, .name = object->name, .path = object->name};
    const Area area = scanner->place->area;

    if (!is_covered(scanner, &entry, patterns_cover))
        collector_add(scanner->collector,
                      &(Leak){object->name, .area = area,
                              .file = describe_object(&scanner->scan->context, area, object)});
}

static int scan_places(Scanner *scanner, const Places *places, Error *error) {
    for (const Place *place = places->items; place < places->items + places->count; place++) {
        if (place->found_empty)
            collector_note_area(scanner->collector, place->area);
        if (place->fd < 0)
            continue;
        scanner->place = place;
        int r = sysv_is_area(place->area)
                    ? sysv_visit(place->fd, place->area, judge_object, scanner)
                    : visit_entries(scanner, place->fd, &(Entry){.path = ""}, judge);
        if (r < 0)
            return FAIL(error, r, "cannot look for leaks in %s: %m", area_info[place->area].place);
        collector_note_area(scanner->collector, place->area);
    }
    return 0;
}

void scan_for_leaks(const Scan *scan, Collector *collector) {
    Scanner scanner = {scan, own_paths_new(scan->own), collector};
    Error why;

    if (scan_places(&scanner, scan->context.places, &why) < 0)
        collector_fall_short(collector, SEARCH_FAILED, &why);
    own_paths_free(&scanner.own);
}
