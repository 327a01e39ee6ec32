#include "src/blame/records.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"

/* Two creations of one name within this time may have raced. */
#define RACE_WINDOW SECOND

static int compare_directories(const void *a, const void *b) {
    return memcmp(&((const Directory *)a)->id, &((const Directory *)b)->id, sizeof(FileId));
}

static int compare_records(const void *a, const void *b) {
    return strcmp(((const Record *)a)->name, ((const Record *)b)->name);
}

static Directory *find_directory(const Records *records, FileId id) {
    Directory **found = tfind(&(Directory){.id = id}, &records->directories, compare_directories);
    return found ? *found : NULL;
}

static Record *find_record(const Directory *directory, const char *name) {
    Record **found =
        directory ? tfind(&(Record){.name = name}, &directory->records, compare_records) : NULL;
    return found ? *found : NULL;
}

static Record *record_of(const Records *records, const Entry *entry) {
    return find_record(find_directory(records, entry->directory), entry->name);
}

const Directory *records_directory(const Records *records, FileId id) {
    return find_directory(records, id);
}

const Record *directory_record(const Directory *directory, const char *name) {
    return find_record(directory, name);
}

static bool may_write(Act act) {
    return act == ACT_WRITE || act == ACT_LINK;
}

static bool is_as_found(const Record *record, const FileState *now) {
    if (record->found_nothing || record->found.inode != now->id.inode)
        return false;
    if (may_write(record->act))
        return record->found.time == now->modified;
    return !record->found.time || !now->born || record->found.time == now->born;
}

CallOrigin *record_culprit(const Record *record, const FileState *now) {
    if (!record)
        return NULL;
    if (!now->type && !record->was_removed)
        return NULL;
    if (!now->type)
        return record->found_nothing ? record->former : record->caller;
    /* Whoever has opened a file may still write to it, after other calls have come and gone. */
    if (is_as_found(record, now))
        return !record->former && may_write(record->act) ? record->caller : record->former;
    /* The run took its own file away, so the one that is there now is a stranger's. */
    return record->act == ACT_REMOVE ? NULL : record->caller;
}

/* A file that appeared during the run without a record is a stranger's, such as a daemon's. Both
 * times are needed: overlayfs gives an old file a new time of birth when it copies the file up. */
static bool predates_run(const Records *records, const FileState *state) {
    uint64_t started = (uint64_t)records->started * 1000;

    return state->type && (state->born < started || state->modified < started ||
                           state->born > (uint64_t)clock_wall() * 1000);
}

Interest records_interest(const Records *records, const Entry *entry, Act act) {
    const Record *record = record_of(records, entry);
    bool is_old = record ? record->before != NULL : predates_run(records, &entry->state);

    if (act == ACT_REMOVE)
        return is_old ? INTEREST_IN_CALLER : record ? INTEREST_IN_CALL : INTEREST_NONE;
    if (may_write(act))
        return is_old ? INTEREST_IN_CALLER : INTEREST_NONE;
    /* Creating a name that exists does nothing, unless another thread's removal comes first. */
    return !entry->state.type || (record && record->act == ACT_REMOVE) ? INTEREST_IN_CALLER
                                                                       : INTEREST_NONE;
}

char *records_recent_path(const Records *records, FileId id) {
    const Directory *directory =
        file_id_equal(id, records->last_used) ? find_directory(records, id) : NULL;
    return directory && !directory->is_too_deep ? string_copy(directory->path) : NULL;
}

static Directory *obtain_directory(Records *records, FileId id, const char *path,
                                   bool is_too_deep) {
    Directory *directory = find_directory(records, id);

    if (!directory) {
        directory = must_have(calloc(1, sizeof *directory));
        directory->id = id;
        must_have(tsearch(directory, &records->directories, compare_directories));
    }
    if (!directory->path || !string_equal(directory->path, path)) {
        free(directory->path);
        directory->path = string_copy(path);
    }
    directory->is_too_deep = is_too_deep;
    return directory;
}

/* If an old directory is moved, its entries must be found again to tell what its path has lost. */
static void remember_directory(Records *records, const Entry *entry) {
    AUTO_FREE char *path = entry->is_too_deep ? string_copy(entry->directory_path)
                                              : path_join(entry->directory_path, entry->name);
    obtain_directory(records, entry->state.id, path, entry->is_too_deep)->is_remembered = true;
}

static Record *add_record(Records *records, Directory *directory, const Entry *entry) {
    size_t size = strlen(entry->name) + 1;
    Record *record = must_have(malloc(sizeof *record + size));

    /* It starts as if a call had found nothing there and done nothing. */
    *record = (Record){.name = memcpy(record + 1, entry->name, size), .found_nothing = true};
    must_have(tsearch(record, &directory->records, compare_records));
    records->count++;
    if (!predates_run(records, &entry->state))
        return record;

    record->before = must_have(malloc(sizeof *record->before));
    *record->before = entry->state;
    if (S_ISDIR(entry->state.type))
        remember_directory(records, entry);
    return record;
}

static void list_as_removed(Directory *directory, Record *record) {
    if (!record->before && !record->is_listed_as_removed)
        strings_add(&directory->removed, record->name);
    record->is_listed_as_removed = true;
}

/* Another test's call to create the same name may have been let go, and not have run yet. */
static bool may_lose_race(const Record *record, const Entry *entry, const CallOrigin *caller) {
    return record->act == ACT_MAKE && record->found_nothing && !entry->state.type &&
           record->caller && clock_now() - record->when < RACE_WINDOW &&
           !call_origin_same_test(record->caller, caller);
}

/* Of several who write one file, the blame stays with the first whose change is still there. The
 * content is not kept, so a file that has its old size again is taken to have been put back. */
static bool keeps_blame(const Record *record, const Entry *entry) {
    return record->former && record->before && record->before->size != entry->state.size;
}

/* Returns NULL if there is no room for it. */
static Record *note(Records *records, const Entry *entry, Act act, CallOrigin *caller) {
    const FileState *state = &entry->state;
    Record *record = record_of(records, entry);

    if (!record && records->count >= RECORDS_MAX) {
        records->full = true;
        return NULL;
    }
    Directory *directory =
        obtain_directory(records, entry->directory, entry->directory_path, entry->is_too_deep);
    records->last_used = entry->directory;
    if (!record)
        record = add_record(records, directory, entry);

    call_origin_assign(&record->former, record_culprit(record, state));
    AUTO_DROP CallOrigin *unknown = act == ACT_MAKE && may_lose_race(record, entry, caller)
                                        ? call_origin_new(&(CallFacts){0})
                                        : NULL;
    if (unknown)
        caller = unknown;
    else if (may_write(act) && keeps_blame(record, entry))
        caller = record->former;
    call_origin_assign(&record->caller, caller);

    record->act = act;
    record->when = clock_now();
    record->found_nothing = !state->type;
    record->found.inode = state->id.inode;
    record->found.time = may_write(act) ? state->modified : state->born;
    record->was_written |=
        act == ACT_WRITE && record->before && file_id_equal(record->before->id, state->id);
    record->was_made |= act == ACT_MAKE && !state->type;
    record->was_removed |= act == ACT_REMOVE;
    if (act == ACT_REMOVE)
        list_as_removed(directory, record);
    return record;
}

void records_note(Records *records, const Entry *entry, Act act, CallOrigin *caller) {
    note(records, entry, act, caller);
}

static void note_move(Records *records, const Entry *entry, Act act, CallOrigin *caller,
                      bool of_directory) {
    Record *record = note(records, entry, act, caller);
    if (record)
        record->was_moved |= of_directory;
}

/* Who will answer for the file at `from` once it has the name `to`. To overwrite an old name is the
 * mover's own doing. */
static CallOrigin *hold_heir(const Records *records, const Entry *from, const Entry *to,
                             CallOrigin *mover) {
    const Record *source = record_of(records, from), *target = record_of(records, to);
    bool is_onto_old = target ? target->before != NULL : predates_run(records, &to->state);
    CallOrigin *maker =
        source && !source->before && !is_onto_old ? record_culprit(source, &from->state) : NULL;

    return call_origin_hold(maker ? maker : mover);
}

void records_rename(Records *records, const Entry *from, const Entry *to, CallOrigin *mover) {
    AUTO_DROP CallOrigin *heir = hold_heir(records, from, to, mover);

    note_move(records, to, ACT_REPLACE, heir, S_ISDIR(from->state.type));
    note_move(records, from, ACT_REMOVE, mover, S_ISDIR(from->state.type));
}

void records_exchange(Records *records, const Entry *a, const Entry *b, CallOrigin *mover) {
    AUTO_DROP CallOrigin *at_b = hold_heir(records, a, b, mover);
    AUTO_DROP CallOrigin *at_a = hold_heir(records, b, a, mover);
    bool of_directory = S_ISDIR(a->state.type) || S_ISDIR(b->state.type);

    note_move(records, a, ACT_REPLACE, at_a, of_directory);
    note_move(records, b, ACT_REPLACE, at_b, of_directory);
}

Strings records_take_removed(Records *records, FileId id, bool is_last_chance) {
    Directory *directory = find_directory(records, id);

    /* Names that cannot be removed would otherwise be looked at in every call. */
    if (!directory || (!is_last_chance && directory->removed.count <= 2 * directory->survivors))
        return (Strings){0};
    Strings names = directory->removed;
    directory->removed = (Strings){0};
    directory->survivors = 0;
    for (size_t i = 0; i < names.count; i++) {
        Record *record = find_record(directory, names.items[i]);
        if (record)
            record->is_listed_as_removed = false;
    }
    return names;
}

static void free_record(void *item) {
    Record *record = item;

    call_origin_drop(&record->caller);
    call_origin_drop(&record->former);
    free(record->before);
    free(record);
}

static void free_directory(void *item) {
    Directory *directory = item;

    tdestroy(directory->records, free_record);
    strings_free(&directory->removed);
    free(directory->path);
    free(directory);
}

void records_settle(Records *records, FileId id, const char *name, bool is_gone) {
    Directory *directory = find_directory(records, id);
    Record *record = find_record(directory, name);

    /* A later call may have touched the name since it was handed out. */
    if (!record || record->before || record->act != ACT_REMOVE || record->is_listed_as_removed)
        return;
    if (!is_gone) {
        list_as_removed(directory, record);
        directory->survivors++;
        return;
    }
    tdelete(record, &directory->records, compare_records);
    free_record(record);
    records->count--;
    if (!directory->records && !directory->is_remembered) {
        tdelete(directory, &records->directories, compare_directories);
        free_directory(directory);
    }
}

typedef struct {
    void (*visit_directory)(const Directory *directory, void *context);
    void (*visit_record)(const Record *record, void *context);
    void *context;
} Visit;

static void visit_node(const void *node, VISIT order, void *context) {
    const void *item = *(void *const *)node;
    const Visit *visit = context;

    if (order != postorder && order != leaf)
        return;
    if (visit->visit_directory)
        visit->visit_directory(item, visit->context);
    else
        visit->visit_record(item, visit->context);
}

void records_visit(const Records *records, void (*visit)(const Directory *directory, void *context),
                   void *context) {
    twalk_r(records->directories, visit_node,
            &(Visit){.visit_directory = visit, .context = context});
}

void directory_visit(const Directory *directory, void (*visit)(const Record *record, void *context),
                     void *context) {
    if (directory)
        twalk_r(directory->records, visit_node,
                &(Visit){.visit_record = visit, .context = context});
}

void records_free(Records *records) {
    tdestroy(records->directories, free_directory);
    *records = (Records){0};
}
