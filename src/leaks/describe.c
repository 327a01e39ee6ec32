#include "src/leaks/describe.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/map.h"
#include "base/walk.h"

/* Entries of one directory among which its first names are chosen. */
#define HOLDS_READ_MAX 1000

typedef struct {
    const FileIds *held;
    FileFacts *facts;
    Effort *effort;
    StringSet linked; /* the inodes with several names that were counted */
} Sizing;

static int compare_ids(const void *left, const void *right) {
    return memcmp(left, right, sizeof(FileId));
}

void file_ids_sort(FileIds *ids) {
    if (ids->count > 0)
        qsort(ids->items, ids->count, sizeof(FileId), compare_ids);
}

static bool was_held(const FileIds *held, FileId id) {
    return held->count > 0 && bsearch(&id, held->items, held->count, sizeof id, compare_ids);
}

static Usec since_start(const LeakContext *context, Usec wall) {
    /* File times come from a coarser clock, and so may seem to lie before the start. */
    return wall > context->started ? wall - context->started : 0;
}

FileFacts describe_object(const LeakContext *context, Area area, const SysvObject *object) {
    return (FileFacts){
        .type = sysv_type(area),
        .size = object->bytes < 0 ? (Size){0} : (Size){.known = true, .bytes = object->bytes},
        .created_known = true,
        .created = since_start(context, object->changed),
        .left_by_kill = area == AREA_SYSV_SHM && was_held(context->held, (FileId){0, object->id}),
    };
}

static Size size_of(const struct statx *status) {
    return (Size){.known = true, .bytes = (int64_t)status->stx_size};
}

static bool is_first_sight(Sizing *sizing, const struct statx *status) {
    char key[48];
    FileId id = walk_file_id(status);

    if (status->stx_nlink < 2)
        return true;
    format_into(key, sizeof key, "%" PRIx64 ":%" PRIx64, id.device, id.inode);
    return string_set_add(&sizing->linked, key);
}

static int add_size(const WalkEntry *entry, void *context) {
    Sizing *sizing = context;
    FileFacts *facts = sizing->facts;

    if (sizing->effort->entries == 0)
        return -E2BIG;
    sizing->effort->entries--;
    facts->size.partial |= entry->step == WALK_BARRED;
    if (entry->step == WALK_FILE && is_first_sight(sizing, entry->status)) {
        size_add(&facts->size, size_of(entry->status));
        facts->left_by_kill |= was_held(sizing->held, walk_file_id(entry->status));
    }
    return 0;
}

static void note_name(Holds *holds, const char *name) {
    size_t rank = holds->listed;

    while (rank > 0 && strcmp(holds->names[rank - 1], name) > 0)
        rank--;
    if (holds->listed < HOLDS_LISTED_MAX)
        holds->listed++;
    else
        holds->more = true;
    if (rank == HOLDS_LISTED_MAX)
        return;
    memmove(holds->names + rank + 1, holds->names + rank,
            (holds->listed - 1 - rank) * sizeof *holds->names);
    format_into(holds->names[rank], sizeof *holds->names, "%s", name);
}

static void list_holds(int directory, Holds *holds) {
    AUTO_CLOSEDIR DIR *dir = dir_list_at(directory, ".");

    holds->listed = 0;
    holds->more = false;
    for (size_t count = 0; dir && count < HOLDS_READ_MAX; count++) {
        const struct dirent *entry = dir_next(dir);
        if (!entry) {
            holds->known = errno == 0;
            return;
        }
        note_name(holds, entry->d_name);
    }
    holds->known = dir != NULL;
}

/* `dir` is negative if it could not be opened. */
static void describe_directory(Sizing *sizing, int dir, PlaceAccess access) {
    __typeof__(&walk_tree) walk = access == PLACE_CHANGEABLE ? walk_tree : walk_tree_unchanged;
    FileFacts *facts = sizing->facts;

    facts->size = (Size){.known = true};
    if (dir < 0 || walk(dir, add_size, sizing) < 0)
        facts->size.partial = true;
    string_set_free(&sizing->linked);
    if (dir >= 0 && !sizing->effort->size_only)
        list_holds(dir, &facts->holds);
}

void describe_foreign_directory(const char *path, FileFacts *facts, Effort *effort) {
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    describe_directory(&(Sizing){&(FileIds){0}, facts, effort}, dir, PLACE_READ_ONLY);
}

void describe_in_place(const LeakContext *context, Leak *leak, Effort *effort) {
    const Place *place = places_find(context->places, leak->area);
    FileFacts *facts = &leak->file;
    struct statx status;

    if (sysv_is_area(leak->area) || walk_stat(place->fd, leak->name, &status) < 0)
        return;
    facts->type = leak->area == AREA_MQUEUE ? "message-queue" : file_type_name(status.stx_mode);
    facts->size = leak->area == AREA_MQUEUE ? (Size){0} : size_of(&status);
    facts->left_by_kill = was_held(context->held, walk_file_id(&status));
    facts->created_known = status.stx_mask & STATX_BTIME;
    if (facts->created_known)
        facts->created = since_start(context, status.stx_btime.tv_sec * SECOND +
                                                  status.stx_btime.tv_nsec / 1000);
    if (S_ISDIR(status.stx_mode)) {
        AUTO_CLOSE int dir = walk_open_child(place->fd, leak->name);
        describe_directory(&(Sizing){context->held, facts, effort}, dir, place->access);
    }
}
