/* Two trees are compared, path by path. The one after the run is the file system. The one before
 * the run is gone, but any part of it can be worked out: a name with a record held what the record
 * says, and a name without one holds what it held then, wherever its directory is now.
 *
 * As long as a path still leads to the same directory, only the recorded names in it can differ.
 * Where it leads to another, the old and the new directory are compared with each other; and if a
 * rename has brought that about, all their entries are, since those moved without a call of their
 * own. Whether any one call succeeded never matters. */
#include "src/blame/differences.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/map.h"
#include "base/path.h"
#include "src/blame/survey.h"

/* One of the two directories that a path has led to. */
typedef struct {
    bool exists;
    FileId id;
    char *path; /* where it is now; NULL if it is gone */
} Side;

/* A path whose entries are still to be compared. */
typedef struct {
    char *path;
    Side before, after;
    const CallOrigin *replacer; /* who has made the path lead elsewhere; NULL if not the run */
    const CallOrigin *mover;    /* the same, if that took a rename here or above; else NULL */
} Pair;

/* A Side, while its entries are read. */
typedef struct {
    const Directory *directory; /* NULL if it has no records */
    const char *path;
    bool is_open;
    int dir;
} Listing;

typedef struct {
    const Strings *skipped;
    Survey survey;
    Differences found;
    Pair *waiting;
    size_t waiting_count;

    /* The pair that is being compared. */
    const Pair *pair;
    Listing before, after;
    int failure;
} Comparison;

/* One name in the two directories. */
typedef struct {
    const char *name;
    const Record *old_record, *new_record;
    FileState before, after;
    FileState in_old; /* what the old directory has under that name now */
} Name;

static bool is_skipped(const Comparison *comparison, const char *path) {
    for (size_t i = 0; i < comparison->skipped->count; i++)
        if (path_beneath(path, comparison->skipped->items[i]))
            return true;
    return false;
}

static void add(Comparison *comparison, const char *path, Difference difference) {
    Differences *found = &comparison->found;

    difference.path = string_copy(path);
    found->items = array_grow(found->items, found->count, sizeof *found->items);
    found->items[found->count++] = difference;
}

static void add_doubt(const char *path, int failure, void *context) {
    if (!is_skipped(context, path))
        add(context, path,
            (Difference){.change = PATH_IN_DOUBT, .type = S_IFDIR, .failure = failure});
}

/* For a file that has the size and the time that it had. One that was only moved aside and back is
 * untouched. A new one may have got the old one's inode, and then only its birth tells them apart.
 */
static bool was_rewritten(const Name *name) {
    const FileState *before = &name->before, *after = &name->after;
    const Record *record = name->new_record;

    if (!file_id_equal(before->id, after->id))
        return true;
    if (!record || before->changed == after->changed)
        return false;
    return record->was_written ||
           (record->was_made && (!before->born || before->born != after->born));
}

/* Returns false if there is no difference. */
static bool classify(const Name *name, PathChange *change) {
    const FileState *before = &name->before, *after = &name->after;

    if (!before->type || !after->type) {
        *change = after->type ? PATH_NEW : PATH_DELETED;
        return before->type || after->type;
    }
    *change = PATH_MODIFIED;
    if (before->type != after->type)
        return true;
    if (S_ISDIR(after->type))
        return false;
    if (before->size != after->size || before->modified != after->modified)
        return true;
    *change = PATH_REWRITTEN;
    return was_rewritten(name);
}

/* The run's call may have failed for want of permission, and somebody else's succeeded. */
static bool is_out_of_reach(int dir, const Name *name) {
    return dir >= 0 && name->after.type && name->after.owner != geteuid() &&
           faccessat(dir, ".", W_OK, 0) < 0 &&
           (!name->before.type || faccessat(dir, name->name, W_OK, 0) < 0);
}

static const CallOrigin *find_culprit(const Comparison *comparison, const Name *name) {
    const CallOrigin *culprit = NULL;

    if (name->after.type)
        culprit = record_culprit(name->new_record, &name->after);
    else if (!name->in_old.type)
        culprit = record_culprit(name->old_record, &name->in_old);
    /* The old directory's inode, and with it the record, has gone to one that uses the same name.
     */
    else if (name->old_record && name->old_record->was_removed)
        culprit = comparison->pair->replacer;
    if (!culprit)
        return comparison->pair->mover;
    return is_out_of_reach(comparison->after.dir, name) ? comparison->pair->mover : culprit;
}

static const CallOrigin *first_known(const CallOrigin *a, const CallOrigin *b,
                                     const CallOrigin *c) {
    return a ? a : b ? b : c;
}

static const CallOrigin *if_moved(const Record *record, const CallOrigin *culprit) {
    return record && record->was_moved ? culprit : NULL;
}

/* Where the directory that had this name before the run is now. Allocated, or NULL. */
static char *find_old_directory(const Comparison *comparison, const Name *name) {
    if (S_ISDIR(name->in_old.type) && file_id_equal(name->in_old.id, name->before.id))
        return path_join(comparison->before.path, name->name);
    const Site *site = survey_find(&comparison->survey, name->before.id);
    return site && site->path ? string_copy(site->path) : NULL;
}

static void wait_with(Comparison *comparison, Pair pair) {
    comparison->waiting =
        array_grow(comparison->waiting, comparison->waiting_count, sizeof *comparison->waiting);
    comparison->waiting[comparison->waiting_count++] = pair;
}

/* A directory that has stayed at its path gets a turn of its own, if it has records. But the survey
 * misses one that was removed, if its inode was used elsewhere and has then come back here. */
static bool was_overlooked(const Comparison *comparison, FileId id) {
    const Site *site = survey_find(&comparison->survey, id);
    return site && !site->path;
}

static void descend(Comparison *comparison, const Name *name, const char *path) {
    bool was_directory = S_ISDIR(name->before.type), is_directory = S_ISDIR(name->after.type);

    if (!was_directory && !is_directory)
        return;
    bool is_same = was_directory && is_directory && file_id_equal(name->before.id, name->after.id);
    if (is_same && !was_overlooked(comparison, name->after.id))
        return;
    const CallOrigin *of_new = record_culprit(name->new_record, &name->after);
    const CallOrigin *of_old = record_culprit(name->old_record, &name->in_old);
    Pair pair = {
        .path = string_copy(path),
        .replacer = first_known(of_new, of_old, comparison->pair->replacer),
        .mover = first_known(if_moved(name->new_record, of_new), if_moved(name->old_record, of_old),
                             comparison->pair->mover),
    };
    if (was_directory)
        pair.before = (Side){true, name->before.id, find_old_directory(comparison, name)};
    if (is_directory)
        pair.after = (Side){true, name->after.id, string_copy(path)};
    wait_with(comparison, pair);
}

static int look(const Listing *listing, const char *name, FileState *state) {
    *state = (FileState){0};
    return listing->is_open ? file_state_at(listing->dir, name, state) : 0;
}

static int read_name(const Comparison *comparison, Name *name) {
    const Listing *before = &comparison->before, *after = &comparison->after;

    name->old_record = directory_record(before->directory, name->name);
    name->new_record = directory_record(after->directory, name->name);
    int r = look(after, name->name, &name->after);
    name->in_old = name->after;
    if (r == 0 && (!before->directory || before->directory != after->directory))
        r = look(before, name->name, &name->in_old);

    if (!name->old_record)
        name->before = name->in_old;
    else if (name->old_record->before)
        name->before = *name->old_record->before;
    return r;
}

static void compare_name(Comparison *comparison, const char *text) {
    AUTO_FREE char *path = path_join(comparison->pair->path, text);
    Name name = {text};
    PathChange change;

    if (is_skipped(comparison, path))
        return;
    int r = read_name(comparison, &name);
    if (r < 0) {
        comparison->failure = r;
        return;
    }
    const CallOrigin *culprit = classify(&name, &change) ? find_culprit(comparison, &name) : NULL;
    if (culprit)
        add(comparison, path,
            (Difference){
                .origin = culprit,
                .size = name.after.size,
                .id = name.after.id,
                .type = name.after.type ? name.after.type : name.before.type,
                .change = change,
                .is_queue = comparison->after.dir == QUEUE_DIRECTORY,
            });
    descend(comparison, &name, path);
}

static void compare_record(const Record *record, void *context) {
    compare_name(context, record->name);
}

static void compare_record_if_only_old(const Record *record, void *context) {
    const Comparison *comparison = context;
    if (!directory_record(comparison->after.directory, record->name))
        compare_name(context, record->name);
}

/* `seen` has the names that the other directory has given already. */
static void compare_unrecorded(Comparison *comparison, const Listing *listing, StringSet *seen) {
    if (!listing->is_open)
        return;
    AUTO_CLOSEDIR DIR *entries = dir_list_at(listing->dir, ".");
    for (const struct dirent *entry; entries && (entry = dir_next(entries));)
        if (!directory_record(comparison->before.directory, entry->d_name) &&
            !directory_record(comparison->after.directory, entry->d_name) &&
            string_set_add(seen, entry->d_name))
            compare_name(comparison, entry->d_name);
    if (errno)
        comparison->failure = negative_errno();
}

static int open_listing(Comparison *comparison, const Side *side, Listing *listing) {
    const Site *site = side->exists ? survey_find(&comparison->survey, side->id) : NULL;

    *listing = (Listing){site ? site->directory : NULL, side->path, .dir = -1};
    if (!side->path)
        return 0;
    int r = directory_open(side->id, side->path, &listing->dir);
    listing->is_open = r == 0;
    return r;
}

static void compare_pair(Comparison *comparison, const Pair *pair) {
    Site *site = pair->after.exists ? survey_find(&comparison->survey, pair->after.id) : NULL;
    StringSet seen = {0};

    if (site)
        site->is_compared = true;
    comparison->pair = pair;
    int old_failure = open_listing(comparison, &pair->before, &comparison->before);
    int new_failure = open_listing(comparison, &pair->after, &comparison->after);
    comparison->failure = old_failure < 0 ? old_failure : new_failure;

    if (comparison->failure == 0) {
        directory_visit(comparison->after.directory, compare_record, comparison);
        directory_visit(comparison->before.directory, compare_record_if_only_old, comparison);
    }
    if (comparison->failure == 0 && pair->mover) {
        compare_unrecorded(comparison, &comparison->after, &seen);
        compare_unrecorded(comparison, &comparison->before, &seen);
    }
    if (comparison->failure < 0)
        add_doubt(pair->path, comparison->failure, comparison);
    release_fd(&comparison->before.dir);
    release_fd(&comparison->after.dir);
    string_set_free(&seen);
    comparison->pair = NULL;
}

static void compare_from(Comparison *comparison, const Site *site) {
    FileId id = site->directory->id;

    wait_with(comparison, (Pair){string_copy(site->path),
                                 {true, id, string_copy(site->path)},
                                 {true, id, string_copy(site->path)}});
    while (comparison->waiting_count > 0) {
        Pair pair = comparison->waiting[--comparison->waiting_count];
        compare_pair(comparison, &pair);
        free(pair.path);
        free(pair.before.path);
        free(pair.after.path);
    }
}

static int rank(char character) {
    if (character == '\0' || character == '/')
        return character == '/';
    return 2 + (unsigned char)character;
}

/* Each directory comes directly before all that is in it. */
static int compare_paths(const char *a, const char *b) {
    for (; *a && *a == *b; a++)
        b++;
    return rank(*a) - rank(*b);
}

static int compare_sites(const void *a, const void *b) {
    return compare_paths((*(Site *const *)a)->path, (*(Site *const *)b)->path);
}

/* A doubt about a directory comes after its other difference, as if it were in it. */
static int compare_differences(const void *left, const void *right) {
    const Difference *a = left, *b = right;
    int order = compare_paths(a->path, b->path);
    return order ? order : (int)a->change - (int)b->change;
}

/* From the top down: a directory that was not reached by way of one above it has always been at its
 * path, and so is compared with itself. */
static void compare_sites_in_order(Comparison *comparison) {
    const Survey *survey = &comparison->survey;
    AUTO_FREE Site **order = must_have(calloc(survey->count + 1, sizeof(Site *)));
    size_t count = 0;

    for (size_t i = 0; i < survey->count; i++)
        if (survey->sites[i].path && !is_skipped(comparison, survey->sites[i].path))
            order[count++] = &survey->sites[i];
    qsort(order, count, sizeof(Site *), compare_sites);
    for (size_t i = 0; i < count; i++)
        if (!order[i]->is_compared)
            compare_from(comparison, order[i]);
}

static void arrange(Differences *found) {
    if (found->count > 1)
        qsort(found->items, found->count, sizeof *found->items, compare_differences);
    for (size_t i = found->count; i-- > 0;) {
        size_t end = i + 1;
        while (end < found->count && path_beneath(found->items[end].path, found->items[i].path))
            end = found->items[end].end;
        found->items[i].end = (uint32_t)end;
    }
}

Differences differences_find(const Records *records, const Strings *skipped) {
    Comparison comparison = {skipped};

    comparison.survey = survey_make(records, add_doubt, &comparison);
    compare_sites_in_order(&comparison);
    survey_free(&comparison.survey);
    free(comparison.waiting);
    arrange(&comparison.found);
    return comparison.found;
}
