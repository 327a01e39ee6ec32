#include "src/teardown/notes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/errand.h"
#include "base/process_detail.h"
#include "base/sockets.h"
#include "src/blame/diagnosis.h"
#include "src/kinds/show.h"
#include "src/teardown/census.h"

#define HELD_FILES_MAX ((size_t)256 << 10)
#define TREE_NOTED_MAX 100
#define NAMES_MAX 3
#define ORIGIN_PATIENCE SECOND

/* The manual promises a hung suite its first signal within 2 s. The first two count from the
 * timeout or the cancel, and the third is for the leftovers. The rest of that time is for the
 * errands, which give up on processes that are stuck after some tenths of a second. */
#define STACKS_PATIENCE (1000 * MSEC)
#define TREE_PATIENCE (1100 * MSEC)
#define LATE_PATIENCE (200 * MSEC)

typedef struct {
    const ProcessList *processes;
    ProcessNotes *notes; /* in shared memory */
    size_t room;
    Outcome *allowing; /* whose --allow-process applies, or NULL */
    int ended_by;
    bool with_wait_channel;
    SocketTable sockets; /* each errand fills its own copy */
} Noting;

static void note_addresses(SocketTable *sockets, const Process *process, ProcessNote *note) {
    Strings addresses = {0};

    sockets_list_listening(sockets, process, &addresses);
    for (size_t i = 0; i < addresses.count; i++) {
        size_t size = strlen(addresses.items[i]) + 1;
        if (size > sizeof note->listens - note->listens_length)
            break;
        memcpy(note->listens + note->listens_length, addresses.items[i], size);
        note->listens_length += size;
    }
    strings_free(&addresses);
}

static void note_one(size_t index, bool may_block, void *context) {
    Noting *noting = context;
    const Process *process = &noting->processes->items[index];
    ProcessNotes *notes = noting->notes;
    bool has_room = notes->listed < noting->room;
    bool wants_command = has_room || (noting->allowing && noting->allowing->process_patterns);
    AUTO_FREE char *command = must_have(malloc(COMMAND_MATCHED_MAX));
    ProcessNote note = {process->pid, process->parent, process->depth, process->state,
                        noting->ended_by};

    size_t length =
        may_block && wants_command ? process_command(process, command, COMMAND_MATCHED_MAX) : 0;
    if (may_block && has_room && noting->with_wait_channel)
        process_wait_channel(process, note.waits_in, sizeof note.waits_in);
    if (noting->allowing &&
        outcome_allows_process(noting->allowing, process->name, command, length))
        return;

    if (may_block && has_room)
        note_addresses(&noting->sockets, process, &note);
    memcpy(note.name, process->name, sizeof note.name);
    note.command_length = length < sizeof note.command ? length : sizeof note.command;
    if (length > 0)
        memcpy(note.command, command, note.command_length - 1);
    notes->count++;
    if (has_room)
        notes->items[notes->listed++] = note;
}

/* The processes whose origins are to be read, each with its note and with room for the answer. */
typedef struct {
    size_t count;
    Process *processes;
    ProcessNote **notes;
    Origin **origins;
} Readable;

/* Takes the notes from `first` on. It leaves out a process whose command line could not be read,
 * since reading the rest of it would block as well. */
static Readable find_readable(const ProcessList *processes, ProcessNotes *notes, size_t first) {
    const size_t most = notes->listed - first + 1;
    Readable readable = {0, must_have(calloc(most, sizeof(Process))),
                         must_have(calloc(most, sizeof(ProcessNote *))),
                         must_have(calloc(most, sizeof(Origin *)))};
    ProcessNote *note = &notes->items[first];

    for (size_t i = 0; i < processes->count && note < notes->items + notes->listed; i++) {
        if (processes->items[i].pid != note->pid)
            continue;
        if (note->command_length > 0) {
            readable.processes[readable.count] = processes->items[i];
            readable.notes[readable.count] = note;
            readable.origins[readable.count++] = must_have(calloc(1, sizeof(Origin)));
        }
        note++;
    }
    return readable;
}

/* Gives each note the origin that was read, and frees the rest. */
static void store_origins(Readable *readable, Store *store) {
    for (size_t i = 0; i < readable->count; i++) {
        if (origin_is_known(readable->origins[i]))
            readable->notes[i]->origin = store_intern(store, readable->origins[i], sizeof(Origin));
        free(readable->origins[i]);
    }
    free(readable->processes);
    free(readable->notes);
    free(readable->origins);
}

static Usec origin_deadline(const Course *course) {
    if (!course->timed_out)
        return deadline_in(ORIGIN_PATIENCE);
    return MAX(course->timeout_at + TREE_PATIENCE, deadline_in(LATE_PATIENCE));
}

void note_leftovers(const LiveRun *run, const ProcessList *processes, int ended_by,
                    Outcome *outcome) {
    size_t first = outcome->leftovers.listed;

    errand_for_each(
        processes->count, note_one,
        &(Noting){processes, &outcome->leftovers, PROCESSES_NOTED_MAX, outcome, ended_by});
    Readable readable = find_readable(processes, &outcome->leftovers, first);
    blame_processes(run->blame, readable.processes, readable.origins, readable.count,
                    origin_deadline(&run->ledger->course));
    store_origins(&readable, outcome->store);
}

void note_hang(LiveRun *run, Outcome *outcome) {
    const Usec start = clock_now();
    ProcessList tree = {0};

    census_take_tree(run, &tree);
    errand_for_each(tree.count, note_one,
                    &(Noting){&tree, &outcome->tree, TREE_NOTED_MAX, .with_wait_channel = true});
    Readable readable = find_readable(&tree, &outcome->tree, 0);
    run->snapshot = blame_take_snapshot(run->blame, &outcome->blame,
                                        &(ProcessList){readable.processes, readable.count},
                                        census_payload(run), start + STACKS_PATIENCE);
    outcome->hang = diagnose_hang(&run->snapshot, false, outcome->store);
    blame_processes(run->blame, readable.processes, readable.origins, readable.count,
                    start + TREE_PATIENCE);
    store_origins(&readable, outcome->store);
    outcome->tree.taken = true;
    process_list_free(&tree);
}

typedef struct {
    const Snapshot *snapshot;
    Outcome *outcome;
} Resolving;

static int resolve_hang(void *context) {
    const Resolving *resolving = context;
    Outcome *outcome = resolving->outcome;

    outcome->hang = diagnose_hang(resolving->snapshot, true, outcome->store);
    return 0;
}

void note_whole_hang(const LiveRun *run, Outcome *outcome) {
    if (run->snapshot.is_unresolved)
        (void)patience_run(run->patience, WAIT_FOR_DISK, resolve_hang,
                           &(Resolving){&run->snapshot, outcome}, -1);
}

void note_whole_origins(const Blame *blame, ProcessNotes *notes, Store *store) {
    for (ProcessNote *note = notes->items; note < notes->items + notes->listed; note++) {
        Origin origin = {0};
        if (blame_describe_process(blame, note->pid, &origin) && origin_is_known(&origin))
            note->origin = store_intern(store, &origin, sizeof origin);
    }
}

typedef struct {
    const ProcessList *processes;
    size_t count;
    FileId files[HELD_FILES_MAX];
} HeldFiles;

static void add_held_file(FileId file, void *context) {
    HeldFiles *held = context;
    /* A library is mapped several times in a row. */
    bool repeats = held->count > 0 && file_id_equal(held->files[held->count - 1], file);
    if (!repeats && held->count < HELD_FILES_MAX)
        held->files[held->count++] = file;
}

static void add_files_of(size_t index, bool may_block, void *context) {
    HeldFiles *held = context;
    if (may_block)
        process_visit_files(&held->processes->items[index], add_held_file, held);
}

void note_held_files(const ProcessList *processes, FileIds *held) {
    HeldFiles *found = shared_memory(sizeof *found);

    found->processes = processes;
    errand_for_each(processes->count, add_files_of, found);
    for (size_t i = 0; i < found->count; i++) {
        held->items = array_grow(held->items, held->count, sizeof *held->items);
        held->items[held->count++] = found->files[i];
    }
    file_ids_sort(held);
    munmap(found, sizeof *found);
}

void note_names(const ProcessList *processes, Text *out) {
    struct {
        ProcessNotes notes;
        ProcessNote items[NAMES_MAX];
    } *shared = shared_memory(sizeof *shared);
    ProcessNotes *notes = &shared->notes;

    notes->items = shared->items;
    errand_for_each(processes->count < NAMES_MAX ? processes->count : NAMES_MAX, note_one,
                    &(Noting){processes, notes, NAMES_MAX});
    for (size_t i = 0; i < notes->listed; i++) {
        text_format(out, "%s pid %d (", i ? "," : ":", notes->items[i].pid);
        show_process(&notes->items[i], out);
        text_add(out, ")");
    }
    if (processes->count > notes->listed)
        text_format(out, " and %zu more", processes->count - notes->listed);
    munmap(shared, sizeof *shared);
}
