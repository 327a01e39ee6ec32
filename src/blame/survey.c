/* Most directories are where they were when the run last used them. One that is not has been
 * removed, or it was moved, alone or with a directory above it. A move ends at a name that has a
 * record, so walking the trees at those names finds it again by its inode. */
#include "src/blame/survey.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/path.h"
#include "base/walk.h"
#include "src/blame/location.h"

typedef struct {
    Survey survey;
    DoubtVisitor doubt;
    void *context;
    size_t missing; /* how many sites have no path */

    /* The site whose records are being read, and the top of the tree that is being walked. */
    const Site *site;
    int dir;
    const char *top;
} Surveyor;

static int compare_with_site(const void *id, const void *site) {
    return memcmp(id, &((const Site *)site)->directory->id, sizeof(FileId));
}

Site *survey_find(const Survey *survey, FileId id) {
    if (survey->count == 0)
        return NULL;
    return bsearch(&id, survey->sites, survey->count, sizeof(Site), compare_with_site);
}

static bool is_for_queues(FileId id) {
    return file_id_equal(id, (FileId){0});
}

static int open_path(const char *path) {
    int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return dir < 0 ? negative_errno() : dir;
}

int directory_open(FileId id, const char *path, int *dir) {
    int r = is_for_queues(id) ? 0 : open_path(path);

    *dir = is_for_queues(id) ? QUEUE_DIRECTORY : r < 0 ? -1 : r;
    return r < 0 ? r : 0;
}

/* Returns -errno only if the directory may be at its last path and cannot be reached there. */
static int look_at_last_path(Site *site) {
    const Directory *directory = site->directory;
    FileId found;

    if (is_for_queues(directory->id)) {
        site->path = string_copy(directory->path);
        return 0;
    }
    AUTO_CLOSE int dir = open_path(directory->path);
    int r = dir < 0 ? dir : file_id_at(dir, "", &found);
    if (r < 0)
        return r == -ENOENT || r == -ENOTDIR || r == -ELOOP ? 0 : r;
    if (directory->is_too_deep)
        return -ENAMETOOLONG;
    /* The old path may lead there through a new link, so the kernel is asked for the true one. */
    if (file_id_equal(found, directory->id) && !(site->path = directory_path(dir)))
        return -ENAMETOOLONG;
    return 0;
}

static void add_site(const Directory *directory, void *context) {
    Surveyor *surveyor = context;
    Survey *survey = &surveyor->survey;

    survey->sites = array_grow(survey->sites, survey->count, sizeof *survey->sites);
    Site *site = &survey->sites[survey->count++];
    *site = (Site){directory};
    (void)look_at_last_path(site);
    surveyor->missing += !site->path;
}

/* Allocated; NULL if it is too long. */
static char *path_in(int dir, const char *name) {
    AUTO_FREE char *parent = directory_path(dir);
    return parent ? path_join(parent, name) : NULL;
}

static void recognise(Surveyor *surveyor, int parent, const char *name, FileId id) {
    Site *site = survey_find(&surveyor->survey, id);

    if (!site || site->path)
        return;
    site->path = path_in(parent, name);
    if (site->path)
        surveyor->missing--;
    else
        surveyor->doubt(surveyor->top, -ENAMETOOLONG, surveyor->context);
}

static int look_at_entry(const WalkEntry *entry, void *context) {
    Surveyor *surveyor = context;

    if (entry->step == WALK_ENTER) {
        FileId id = walk_file_id(entry->status);
        recognise(surveyor, entry->parent, entry->name, id);
        Site *site = survey_find(&surveyor->survey, id);
        if (site)
            site->is_searched = true;
    } else if (entry->step == WALK_BARRED && entry->failure != -EXDEV) {
        AUTO_FREE char *path = path_in(entry->parent, entry->name);
        surveyor->doubt(path ? path : surveyor->top, entry->failure, surveyor->context);
    }
    return 0;
}

static void search_if_moved(const Record *record, void *context) {
    Surveyor *surveyor = context;
    FileState now;

    /* A failure to look at a recorded name is reported when that name is compared. */
    if (!record->was_moved || file_state_at(surveyor->dir, record->name, &now) < 0 ||
        !S_ISDIR(now.type))
        return;
    AUTO_FREE char *path = path_join(surveyor->site->path, record->name);
    surveyor->top = path;
    recognise(surveyor, surveyor->dir, record->name, now.id);

    AUTO_CLOSE int top = walk_open_child(surveyor->dir, record->name);
    int r = top < 0 ? top : walk_tree_unchanged(top, look_at_entry, surveyor);
    if (r < 0 && r != -EXDEV)
        surveyor->doubt(path, r, surveyor->context);
    surveyor->top = NULL;
}

static void search_site(Surveyor *surveyor, Site *site) {
    AUTO_CLOSE int dir = -1;

    site->is_searched = true;
    if (directory_open(site->directory->id, site->path, &dir) < 0)
        return;
    surveyor->site = site;
    surveyor->dir = dir;
    directory_visit(site->directory, search_if_moved, surveyor);
}

Survey survey_make(const Records *records, DoubtVisitor doubt, void *context) {
    Surveyor surveyor = {.doubt = doubt, .context = context};
    const Survey *survey = &surveyor.survey;

    records_visit(records, add_site, &surveyor);
    /* A walk covers all that is beneath its top, so the sites that it finds need no search. */
    for (size_t i = 0; i < survey->count && surveyor.missing > 0; i++)
        if (survey->sites[i].path && !survey->sites[i].is_searched)
            search_site(&surveyor, &survey->sites[i]);
    for (size_t i = 0; i < survey->count; i++) {
        Site *site = &survey->sites[i];
        int r = site->path || !site->directory->records ? 0 : look_at_last_path(site);
        if (r < 0)
            doubt(site->directory->path, r, context);
    }
    return *survey;
}

void survey_free(Survey *survey) {
    for (size_t i = 0; i < survey->count; i++)
        free(survey->sites[i].path);
    free(survey->sites);
    *survey = (Survey){0};
}
