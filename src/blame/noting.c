#include "src/blame/noting.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>

#include "base/walk.h"

bool note_if_denied(Call *call, const Location *location, WriteKind kind) {
    Notebook *notebook = call->notebook;
    Error why;

    int r = notebook->policy ? denied_by(notebook->policy, location, kind) : 0;
    if (!call_check(call, r) || r == 0)
        return false;
    CallOrigin *origin = call_identify(call);
    if (!call_begin_noting(call))
        return true;
    if (!denials_add(&notebook->denials, location, kind, origin)) {
        error_set(&why,
                  "writes to more than %d paths were denied; allow those listed, and run again",
                  DENIALS_MAX);
        blame_fall_short(notebook->status, &why);
    }
    call_end_noting(call);
    return true;
}

/* Lets the records forget what earlier calls have removed from a directory that is at hand. */
static void forget_removed(Notebook *notebook, int dir, FileId id, bool is_last_chance) {
    Strings names = {0};

    pthread_mutex_lock(&notebook->lock);
    if (!notebook->closed)
        names = records_take_removed(&notebook->records, id, is_last_chance);
    pthread_mutex_unlock(&notebook->lock);

    for (size_t i = 0; i < names.count; i++) {
        FileState state;
        bool is_gone = file_state_at(dir, names.items[i], &state) == 0 && !state.type;
        pthread_mutex_lock(&notebook->lock);
        if (!notebook->closed)
            records_settle(&notebook->records, id, names.items[i], is_gone);
        pthread_mutex_unlock(&notebook->lock);
    }
    strings_free(&names);
}

/* For an entry that is about to be removed or replaced. */
static void forget_removed_in(Notebook *notebook, int dir, const Entry *entry) {
    if (!S_ISDIR(entry->state.type))
        return;
    AUTO_CLOSE int inner = openat(dir, entry->name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    FileId id;
    if (inner >= 0 && file_id_at(inner, "", &id) == 0)
        forget_removed(notebook, inner, id, true);
}

static bool is_on_overlay(int dir) {
    struct statfs status;
    return fstatfs(dir, &status) == 0 && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

static Entry entry_at(const Location *location) {
    Entry entry = {
        .directory = walk_file_id(&location->dir_status),
        .name = location->name,
        .state = location->exists ? file_state_of(&location->status) : (FileState){0},
    };

    /* Overlayfs copies a directory up as soon as anything in it changes. All its times are then
     * new, and an old directory would pass for one that appeared during the run. */
    if (S_ISDIR(entry.state.type) && is_on_overlay(location->dir))
        entry.state.born = 0;
    return entry;
}

/* Fills in the path of the entry's directory, and returns it to be freed; NULL on failure. */
static char *name_directory(Call *call, int dir, Entry *entry) {
    char *path = dir == QUEUE_DIRECTORY ? string_copy(QUEUE_DIRECTORY_PATH)
                                        : directory_nearest_path(dir, &entry->is_too_deep);
    if (!path)
        call_check(call, negative_errno());
    entry->directory_path = path;
    return path;
}

static void end_recording(const Call *call) {
    Notebook *notebook = call->notebook;
    Error why;

    if (notebook->records.full && notebook->status->complete) {
        error_set(
            &why,
            "recording stopped at %d files that the suite had made or changed; run it in parts",
            RECORDS_MAX);
        blame_fall_short(notebook->status, &why);
    }
    call_end_noting(call);
}

static void note_entry(Call *call, int dir, Entry *entry, Act act) {
    Notebook *notebook = call->notebook;

    pthread_mutex_lock(&notebook->lock);
    Interest interest = records_interest(&notebook->records, entry, act);
    AUTO_FREE char *path = records_recent_path(&notebook->records, entry->directory);
    pthread_mutex_unlock(&notebook->lock);
    if (act == ACT_REMOVE)
        forget_removed_in(notebook, dir, entry);
    if (interest == INTEREST_NONE)
        return;
    forget_removed(notebook, dir, entry->directory, false);

    entry->directory_path = path;
    if (!path)
        path = name_directory(call, dir, entry);
    CallOrigin *caller = interest == INTEREST_IN_CALLER ? call_identify(call) : NULL;
    if (!path || !call_begin_noting(call))
        return;
    records_note(&notebook->records, entry, act, caller);
    end_recording(call);
}

void note_act(Call *call, const Location *location, Act act) {
    Entry entry = entry_at(location);
    note_entry(call, location->dir, &entry, act);
}

void note_queue_act(Call *call, const char *name, Act act) {
    Entry entry = {.name = name};

    /* If nsrun may not even ask for that name, the caller's own call will fail too. */
    if (file_state_at(QUEUE_DIRECTORY, name, &entry.state) < 0)
        return;
    if (entry.state.type || act == ACT_MAKE)
        note_entry(call, QUEUE_DIRECTORY, &entry, act);
}

void note_rename(Call *call, const Location *from, const Location *to, bool is_exchange) {
    Notebook *notebook = call->notebook;
    Entry source = entry_at(from), target = entry_at(to);

    forget_removed(notebook, from->dir, source.directory, false);
    forget_removed_in(notebook, to->dir, &target);
    AUTO_FREE char *source_path = name_directory(call, from->dir, &source);
    AUTO_FREE char *target_path = name_directory(call, to->dir, &target);
    CallOrigin *mover = call_identify(call);
    if (!source_path || !target_path || !call_begin_noting(call))
        return;
    if (is_exchange)
        records_exchange(&notebook->records, &source, &target, mover);
    else
        records_rename(&notebook->records, &source, &target, mover);
    end_recording(call);
}
