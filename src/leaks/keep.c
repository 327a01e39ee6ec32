#include "src/leaks/keep.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/walk.h"
#include "src/leaks/copy.h"
#include "src/leaks/own.h"

/* All is first copied to these, in a hidden directory. */
#define STAGED_SCRATCH "scratch"
#define STAGED_PRIVATE "private"
#define STAGED_LINKS "links"

static const Area private_directories[] = {AREA_TMP, AREA_VAR_TMP, AREA_SHM, AREA_HOME};

typedef struct {
    const Place *place;
    OwnPaths own;
    PatternIndex *patterns;
} PrivateCopy;

/* Returns the directory, open. It exists already if the authority died while copying. */
static int make_directory(int parent, const char *name, Error *error) {
    int dir = mkdirat(parent, name, 0700) < 0 && errno != EEXIST ? negative_errno()
                                                                 : dir_open_at(parent, name);
    if (dir < 0 && !error->text[0])
        return FAIL(error, dir, "cannot create %s: %m", name);
    return dir;
}

static int remove_contents(int dir, Error *error) {
    AUTO_TEXT Text left = {0};

    int r = walk_remove_contents(dir, "", &left);
    if (r < 0 && !error->text[0])
        return FAIL(error, r, "cannot remove the unfinished copy: %m");
    return r;
}

static CopyChoice choose_private(const char *path, void *context) {
    const PrivateCopy *copy = context;
    Ownership ownership = own_paths_judge(&copy->own, copy->place, path);

    if (ownership != OWN_NOT)
        return ownership == OWN_PATH ? COPY_NOT : COPY_UNLESS_EMPTY;
    if (copy->place->area != AREA_HOME)
        return COPY_IT;

    AUTO_FREE char *rooted = string_format("%s%s", area_info[AREA_HOME].prefix, path);
    if (patterns_would_cover(copy->patterns, path) || patterns_would_cover(copy->patterns, rooted))
        return COPY_NOT;
    return patterns_lead_through(copy->patterns, rooted) == LEADS_BY_NAME ? COPY_UNLESS_EMPTY
                                                                          : COPY_IT;
}

/* Returns whether there is anything to show for it. */
static bool stage_private_areas(const KeepSource *source, Copier *copier, int staging) {
    PrivateCopy copy = {.own = own_paths_new(source->own), .patterns = source->patterns};
    AUTO_CLOSE int top = make_directory(staging, STAGED_PRIVATE, copier->error);

    copier->choose = choose_private;
    copier->context = &copy;
    for (size_t i = 0; top >= 0 && i < COUNT_OF(private_directories); i++) {
        const char *name = area_info[private_directories[i]].name;
        copy.place = places_find(source->places, private_directories[i]);
        if (!copy.place || copy.place->fd < 0)
            continue;
        AUTO_CLOSE int target = make_directory(top, name, copier->error);
        const char *path = copy.place->area == AREA_HOME ? source->home : copy.place->path;
        if (target >= 0)
            copy_tree(copier, &(LinkTree){copy.place->fd, path}, target);
        unlinkat(top, name, AT_REMOVEDIR); /* if it is empty */
    }
    copier->choose = NULL;
    copier->context = NULL;
    own_paths_free(&copy.own);
    return top >= 0 && unlinkat(staging, STAGED_PRIVATE, AT_REMOVEDIR) < 0;
}

/* RENAME_NOREPLACE is not on every file system; rename replaces only an empty directory. */
static void publish(int staging, const char *staged, int parent, const char *wanted,
                    char name[NAME_MAX + 1], Error *error) {
    FileId unused;

    format_into(name, NAME_MAX + 1, "%s", wanted);
    for (unsigned attempt = 2; file_id_at(parent, name, &unused) == 0; attempt++)
        format_into(name, NAME_MAX + 1, "%s.%u", wanted, attempt);
    if (renameat(staging, staged, parent, name) < 0) {
        error_set(error, "cannot name the copy %s: %m", name);
        name[0] = '\0';
    }
}

static Kept stage_and_publish(const KeepSource *source, int staging, int parent, Error *error) {
    AUTO_CLOSE int links = make_directory(staging, STAGED_LINKS, error);
    AUTO_CLOSE int scratch = make_directory(staging, STAGED_SCRATCH, error);
    AUTO_FREE char *name = string_format("nsrun-%s", source->run_id);
    AUTO_FREE char *private_name = string_format("%s.private", name);
    Copier copier = {.links = links, .error = error};
    Kept kept = {0};

    if (links < 0 || scratch < 0)
        return kept;
    copy_tree(&copier, &(LinkTree){places_fd(source->places, AREA_TMPDIR), source->scratch},
              scratch);
    publish(staging, STAGED_SCRATCH, parent, name, kept.scratch, error);
    if (stage_private_areas(source, &copier, staging))
        publish(staging, STAGED_PRIVATE, parent, private_name, kept.private_areas, error);
    return kept;
}

Kept keep_places(const KeepSource *source, int parent, Error *error) {
    AUTO_FREE char *hidden = string_format(".nsrun-%s.partial", source->run_id);
    AUTO_CLOSE int staging = make_directory(parent, hidden, error);

    if (staging < 0 || remove_contents(staging, error) < 0)
        return (Kept){0};
    Kept kept = stage_and_publish(source, staging, parent, error);
    if (remove_contents(staging, error) == 0)
        unlinkat(parent, hidden, AT_REMOVEDIR);
    return kept;
}
