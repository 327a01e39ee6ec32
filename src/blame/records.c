#include "src/blame/records.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/walk.h"

/* The newest removals are kept for the end of the run, when the file system has the last word. */
#define REMOVED_KEPT ((size_t)4096)

/* Two creations of one name within this time may have raced. */
#define RACE_WINDOW SECOND

typedef struct Directory {
    FileId id;
    size_t records;
    size_t present; /* those of them that are not presumed gone */
    char *path;
} Directory;

typedef struct Record {
    Directory *directory;
    const char *name;   /* lies behind the record */
    CallOrigin *origin; /* of the pinned file; with no pin, of any. NULL if it is not the run's */
    CallOrigin *former; /* of any other file: the one that a failed rename has left in place */
    union {
        Incarnation pin;
        Usec created; /* while there is no pin */
    };
    bool is_pinned;
    bool is_gone;   /* presumably */
    bool is_queued; /* in `removed` */
} Record;

Incarnation incarnation_of(const struct statx *status) {
    /* It only has to differ, so it may wrap. */
    uint64_t birth = (uint64_t)status->stx_btime.tv_sec * 1000000000U + status->stx_btime.tv_nsec;
    return (Incarnation){status->stx_ino, status->stx_mask & STATX_BTIME ? birth : 0};
}

static int compare_directories(const void *a, const void *b) {
    return memcmp(&((const Directory *)a)->id, &((const Directory *)b)->id, sizeof(FileId));
}

static int compare_records(const void *left, const void *right) {
    const Record *a = left, *b = right;
    if (a->directory != b->directory)
        return (uintptr_t)a->directory < (uintptr_t)b->directory ? -1 : 1;
    return strcmp(a->name, b->name);
}

static Directory *find_directory(const Records *records, FileId id) {
    Directory **found = tfind(&(Directory){.id = id}, &records->directories, compare_directories);
    return found ? *found : NULL;
}

static Record *find(const Records *records, FileId directory, const char *name) {
    Record key = {.directory = find_directory(records, directory), .name = name};
    Record **found = key.directory ? tfind(&key, &records->by_name, compare_records) : NULL;
    return found ? *found : NULL;
}

static Record *find_at(const Records *records, const Location *location) {
    return find(records, walk_file_id(&location->dir_status), location->name);
}

static CallOrigin *origin_of(const Record *record, Incarnation file) {
    if (!record)
        return NULL;
    const Incarnation *pin = &record->pin;
    bool fits = !record->is_pinned || (pin->inode == file.inode &&
                                       (!pin->birth || !file.birth || pin->birth == file.birth));
    return fits ? record->origin : record->former;
}

static CallOrigin *origin_at(const Records *records, const Location *location) {
    if (!location->exists)
        return NULL;
    return origin_of(find_at(records, location), incarnation_of(&location->status));
}

static bool has_room(Records *records) {
    records->full |=
        records->count + records->older.map.count >= RECORDS_MAX + records->removed_count;
    return !records->full;
}

static void set_gone(Record *record, bool is_gone) {
    if (record->is_gone != is_gone)
        record->directory->present += is_gone ? (size_t)-1 : 1;
    record->is_gone = is_gone;
}

static Record *add(Records *records, const Location *location) {
    FileId id = walk_file_id(&location->dir_status);
    Directory *directory = find_directory(records, id);
    size_t size = strlen(location->name) + 1;

    if (!directory) {
        directory = must_have(calloc(1, sizeof *directory));
        directory->id = id;
        must_have(tsearch(directory, &records->directories, compare_directories));
    }
    Record *record = must_have(malloc(sizeof *record + size));
    *record = (Record){directory, memcpy(record + 1, location->name, size), .is_gone = true};
    must_have(tsearch(record, &records->by_name, compare_records));
    directory->records++;
    records->count++;
    return record;
}

/* The record of a name that is about to be in use; NULL if there is no room for it. `record` is the
 * one that it has, if any. */
static Record *obtain(Records *records, const Location *location, Record *record) {
    if (!record && !has_room(records))
        return NULL;
    if (!record)
        record = add(records, location);
    set_gone(record, false);

    Directory *directory = record->directory;
    if (directory != records->last_used) {
        free(directory->path);
        directory->path = location_dir_path(location);
        records->last_used = directory;
    }
    return record;
}

static void forget(Records *records, Record *record) {
    Directory *directory = record->directory;

    tdelete(record, &records->by_name, compare_records);
    call_origin_drop(&record->origin);
    call_origin_drop(&record->former);
    free(record);
    records->count--;
    if (--directory->records == 0) {
        tdelete(directory, &records->directories, compare_directories);
        records->last_used = NULL;
        free(directory->path);
        free(directory);
    }
}

static void queue_removal(Records *records, Record *record) {
    set_gone(record, true);
    if (record->is_queued)
        return;
    record->is_queued = true;
    if (!records->removed)
        records->removed = must_have(calloc(2 * REMOVED_KEPT, sizeof(Record *)));
    records->removed[records->removed_count++] = record;
    if (records->removed_count < 2 * REMOVED_KEPT)
        return;

    for (size_t i = 0; i < REMOVED_KEPT; i++) {
        Record *oldest = records->removed[i];
        oldest->is_queued = false;
        if (oldest->is_gone)
            forget(records, oldest);
        records->removed[i] = records->removed[REMOVED_KEPT + i];
    }
    records->removed_count = REMOVED_KEPT;
}

/* An earlier call for the same name may have been let go, and not have run yet. */
static bool may_lose_race(const Record *record, const CallOrigin *origin) {
    return record && !record->is_pinned && clock_now() - record->created < RACE_WINDOW &&
           !call_origin_same_test(record->origin, origin);
}

void records_create(Records *records, const Location *location, CallOrigin *origin) {
    Record *record = find_at(records, location);
    AUTO_DROP CallOrigin *unknown =
        may_lose_race(record, origin) ? call_origin_new(&(CallFacts){0}) : NULL;

    record = obtain(records, location, record);
    if (!record)
        return;
    call_origin_assign(&record->origin, unknown ? unknown : origin);
    call_origin_drop(&record->former);
    record->is_pinned = false;
    record->created = clock_now();
}

static bool is_writable(const struct statx *directory) {
    return (directory->stx_mode & (S_IWUSR | S_IXUSR)) == (S_IWUSR | S_IXUSR);
}

static bool is_occupied(const Records *records, const Location *location) {
    const Directory *directory = location->exists && S_ISDIR(location->status.stx_mode)
                                     ? find_directory(records, walk_file_id(&location->status))
                                     : NULL;
    return directory && directory->present > 0;
}

static void note_older(Records *records, const Location *location) {
    AUTO_FREE char *path = location_path(location);
    if (path && has_room(records))
        string_set_add(&records->older, path);
}

/* The file is about to lose that name. */
static void vacate(Records *records, const Location *location, bool is_likely) {
    Record *record = find_at(records, location);
    CallOrigin *origin = origin_of(record, incarnation_of(&location->status));

    /* Paths beneath it change, or its inode's number goes to another directory. */
    if (S_ISDIR(location->status.stx_mode))
        records->last_used = NULL;
    if (!origin)
        note_older(records, location);
    if (!record)
        return;
    call_origin_assign(&record->origin, origin);
    call_origin_drop(&record->former);
    record->is_pinned = true;
    record->pin = incarnation_of(&location->status);
    if (is_likely && is_writable(&location->dir_status))
        queue_removal(records, record);
}

void records_remove(Records *records, const Location *location) {
    vacate(records, location, !is_occupied(records, location));
}

/* The file at `from` is about to get the name `to`. */
static void occupy(Records *records, const Location *from, const Location *to, CallOrigin *origin) {
    AUTO_DROP CallOrigin *former = call_origin_hold(origin_at(records, to));

    /* To replace a file that was there before the run is not to create one. */
    Record *record = to->exists && !former ? NULL : obtain(records, to, find_at(records, to));
    if (!record)
        return;
    call_origin_assign(&record->origin, origin);
    call_origin_assign(&record->former, former);
    record->is_pinned = true;
    /* Without the time of birth, which changes when overlayfs copies a file up to rename it. */
    record->pin = (Incarnation){.inode = from->status.stx_ino};
}

static CallOrigin *hold_origin(const Records *records, const Location *location,
                               CallOrigin *mover) {
    CallOrigin *origin = origin_at(records, location);
    return call_origin_hold(origin ? origin : mover);
}

void records_rename(Records *records, const Location *from, const Location *to, CallOrigin *mover) {
    AUTO_DROP CallOrigin *origin = hold_origin(records, from, mover);

    occupy(records, from, to, origin);
    vacate(records, from, is_writable(&to->dir_status) && !is_occupied(records, to));
}

void records_exchange(Records *records, const Location *a, const Location *b, CallOrigin *mover) {
    AUTO_DROP CallOrigin *of_a = hold_origin(records, a, mover);
    AUTO_DROP CallOrigin *of_b = hold_origin(records, b, mover);

    occupy(records, a, b, of_a);
    occupy(records, b, a, of_b);
    records->last_used = NULL;
}

const CallOrigin *records_find(const Records *records, FileId directory, const char *name,
                               Incarnation file) {
    return origin_of(find(records, directory, name), file);
}

typedef struct {
    RecordVisitor visit;
    void *context;
} Visit;

static void visit_node(const void *node, VISIT order, void *context) {
    const Record *record = *(Record *const *)node;
    const Visit *visit = context;

    if (order == postorder || order == leaf)
        visit->visit(record->directory->id, record->directory->path, record->name, visit->context);
}

void records_visit(const Records *records, RecordVisitor visit, void *context) {
    twalk_r(records->by_name, visit_node, &(Visit){visit, context});
}
