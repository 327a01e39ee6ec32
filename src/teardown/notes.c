#include "src/teardown/notes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/errand.h"
#include "base/process_detail.h"
#include "src/kinds/show.h"
#include "src/teardown/census.h"

#define HELD_FILES_MAX ((size_t)256 << 10)
#define TREE_NOTED_MAX 100
#define NAMES_MAX 3
#define ORIGIN_PATIENCE SECOND

typedef struct {
    const ProcessList *processes;
    ProcessNotes *notes; /* in shared memory */
    size_t room;
    Outcome *allowing; /* whose --allow-process applies, or NULL */
    int ended_by;
    bool with_wait_channel;
} Noting;

static void note_one(size_t index, bool may_block, void *context) {
    const Noting *noting = context;
    const Process *process = &noting->processes->items[index];
    ProcessNotes *notes = noting->notes;
    bool has_room = notes->listed < noting->room;
    bool wants_command = has_room || (noting->allowing && noting->allowing->process_patterns);
    AUTO_FREE char *command = must_have(malloc(COMMAND_MATCHED_MAX));
    ProcessNote note = {process->pid, process->depth, process->state, noting->ended_by};

    size_t length =
        may_block && wants_command ? process_command(process, command, COMMAND_MATCHED_MAX) : 0;
    if (may_block && has_room && noting->with_wait_channel)
        process_wait_channel(process, note.waits_in, sizeof note.waits_in);
    if (noting->allowing &&
        outcome_allows_process(noting->allowing, process->name, command, length))
        return;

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

void note_leftovers(const LiveRun *run, const ProcessList *processes, int ended_by,
                    Outcome *outcome) {
    size_t first = outcome->leftovers.listed;

    errand_for_each(
        processes->count, note_one,
        &(Noting){processes, &outcome->leftovers, PROCESSES_NOTED_MAX, outcome, ended_by});
    Readable readable = find_readable(processes, &outcome->leftovers, first);
    blame_processes(run->blame, readable.processes, readable.origins, readable.count,
                    deadline_in(ORIGIN_PATIENCE));
    store_origins(&readable, outcome->store);
}

void note_tree(const LiveRun *run, Outcome *outcome) {
    ProcessList tree = {0};

    census_take_tree(run, &tree);
    errand_for_each(tree.count, note_one,
                    &(Noting){&tree, &outcome->tree, TREE_NOTED_MAX, .with_wait_channel = true});
    Readable readable = find_readable(&tree, &outcome->tree, 0);
    blame_tree(run->blame, readable.processes, readable.origins, readable.count,
               census_payload(run), outcome->timeout_test, deadline_in(ORIGIN_PATIENCE));
    store_origins(&readable, outcome->store);
    outcome->tree.taken = true;
    process_list_free(&tree);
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
