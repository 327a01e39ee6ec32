#include "src/teardown/filters.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/errand.h"
#include "base/process_detail.h"
#include "base/process_io.h"
#include "src/leaks/match.h"
#include "src/leaks/process_note.h"
#include "src/teardown/census.h"

/* One that writes for ever would keep a slow reader busy for ever. So the wait for the reader is
 * free only for what filters can plausibly have left to write: a time stamp or markup for each line
 * that they have yet to read, what they hold in memory, as sort does, and a summary. */
#define BYTES_PER_UNREAD 64
#define BYTES_PER_HELD 4
#define BYTES_FOR_SUMMARY ((uint64_t)256 << 10)

/* On a busy host the budget stretches by the time that filters wait for a CPU. A daemon's spinning
 * threads can keep each other waiting for ever, so it stretches by no more than this factor. */
#define STRETCH_MAX 10

typedef struct {
    ProcessIo io;
    bool has_exited, is_known_daemon;
} Sight;

typedef struct {
    const Filters *filters;
    const ProcessList *processes;
    Sight *sights; /* one for each process; shared with the errand */
} Look;

static bool has_exited(const Process *process) {
    Process now;
    int r = process_read(process->pid, &now);
    return r == 0 ? now.exited || now.dying : r == -ESRCH;
}

/* Gradle and dotnet start their daemons with a pipe as stdin, so each clean run would wait. */
static bool is_known_daemon(const Strings *daemons, const Process *process) {
    Strings arguments = {0};
    bool is_known = false;

    if (!daemons || daemons->count == 0)
        return false;
    AUTO_FREE char *command = must_have(malloc(COMMAND_MATCHED_MAX));
    command_split(command, process_command(process, command, COMMAND_MATCHED_MAX), &arguments);
    for (size_t i = 0; i < daemons->count; i++)
        is_known |= pattern_covers_process(daemons->items[i], &arguments);
    strings_free(&arguments);
    return is_known;
}

static void look_at(size_t index, bool may_block, void *context) {
    const Look *look = context;
    const Process *process = &look->processes->items[index];
    Sight *sight = &look->sights[index];
    AUTO_GIVE_BACK OwnRights own = {0};
    Error unused;

    if (!may_block)
        return;
    sight->io = process_read_io(process);
    /* Root in a container may not trace another user's process, but that user may. */
    if (sight->io.input == INPUT_HIDDEN && look->filters->account &&
        account_borrow(look->filters->account, &own, &unused) == 0)
        sight->io = process_read_io(process);
    sight->is_known_daemon = is_known_daemon(look->filters->daemons, process);
    sight->has_exited = has_exited(process);
}

static size_t size_of_sights(const ProcessList *processes) {
    return (processes->count + 1) * sizeof(Sight);
}

static Look look_take(const Filters *filters, const ProcessList *processes) {
    Look look = {filters, processes, shared_memory(size_of_sights(processes))};
    errand_for_each(processes->count, look_at, &look);
    return look;
}

static void look_free(Look *look) {
    munmap(look->sights, size_of_sights(look->processes));
}

static bool may_read_pipe_of_run(const Look *look, const Process *process) {
    const Sight *sight = &look->sights[process - look->processes->items];
    const Streams *streams = look->filters->streams;

    if (sight->is_known_daemon)
        return false;
    /* A setuid program hides its descriptors, as in `sudo tee`, and gets the benefit of the doubt.
     * So does ssh-agent, but like any daemon it leads a process group of its own. The descriptors
     * of a process whose first thread has exited only look hidden. */
    if (sight->io.input == INPUT_HIDDEN)
        return process->group != process->pid && process->state != 'Z' && !sight->has_exited;
    /* Node.js makes its pipes of sockets, and gives them to every child unless it is told not to. A
     * child whose stdout is still such a one has lost its reader, and so has nothing to finish. */
    if (sight->io.sink_socket.inode && !file_id_equal(sight->io.sink_socket, streams->output))
        return false;
    return sight->io.input != INPUT_OTHER && !file_id_equal(sight->io.source, streams->input);
}

static bool is_filter(const Look *look, const Process *process) {
    for (size_t steps = 0; process && steps < look->processes->count; steps++) {
        if (may_read_pipe_of_run(look, process))
            return true;
        process = census_parent(look->processes, process);
    }
    return false;
}

static void add_up(ProcessIo *sum, const ProcessIo *io) {
    sum->may_be_writing |= io->may_be_writing;
    sum->written += io->written;
    sum->cpu_wait += io->cpu_wait;
    sum->memory += io->memory;
    sum->unread += io->unread;
}

void filters_find(Filters *filters, const ProcessList *leftovers, ProcessList *spared) {
    Look look = look_take(filters, leftovers);
    ProcessIo sum = {0};

    for (size_t i = 0; i < leftovers->count; i++)
        if (look.sights[i].has_exited || is_filter(&look, &leftovers->items[i])) {
            process_list_add(spared, &leftovers->items[i]);
            add_up(&sum, &look.sights[i].io);
        }
    filters->looked_at = clock_now();
    filters->written = sum.written;
    filters->cpu_wait = sum.cpu_wait;
    filters->least_unread = sum.unread;
    filters->bytes_left =
        BYTES_PER_UNREAD * sum.unread + BYTES_PER_HELD * sum.memory + BYTES_FOR_SUMMARY;
    look_free(&look);
}

/* The time since the last look counts, unless the filters have waited for the caller's reader or
 * have come nearer to the end of their input. Neither can go on for ever. */
static void spend_time(Filters *filters, const Look *look, bool others_are_ending) {
    ProcessIo sum = {0};
    Usec now = clock_now();

    for (size_t i = 0; i < look->processes->count; i++)
        add_up(&sum, &look->sights[i].io);
    uint64_t written = sum.written > filters->written ? sum.written - filters->written : 0;
    filters->bytes_left -= written < filters->bytes_left ? written : filters->bytes_left;
    filters->written = sum.written;

    bool await_reader =
        sum.may_be_writing && filters->bytes_left > 0 && streams_are_full(filters->streams);
    if (sum.unread < filters->least_unread)
        filters->least_unread = sum.unread;
    else if (!await_reader && !others_are_ending)
        filters->time_spent += now - filters->looked_at;
    filters->looked_at = now;
    if (sum.cpu_wait > filters->cpu_wait)
        filters->time_starved += sum.cpu_wait - filters->cpu_wait;
    filters->cpu_wait = sum.cpu_wait;
    filters->output_pending = await_reader || sum.unread > 0;
}

static bool has_time_left(const Filters *filters) {
    return filters->time_spent - filters->time_starved < filters->budget &&
           filters->time_spent < STRETCH_MAX * filters->budget;
}

/* A daemon with a piped stdin may be what holds a true filter's pipe open. So those whose input has
 * not ended get the budget once more, provided that some other is ended now. */
static void spare_for_second_round(Filters *filters, const Look *look, ProcessList *spared) {
    for (size_t i = 0; i < look->processes->count; i++)
        if (look->sights[i].io.may_get_more)
            process_list_add(spared, &look->processes->items[i]);
    if (spared->count == look->processes->count)
        spared->count = 0;
    filters->second_round = true;
    filters->time_spent = filters->time_starved = 0;
}

void filters_review(Filters *filters, const ProcessList *living, bool others_are_ending,
                    ProcessList *spared) {
    Look look = look_take(filters, living);

    spend_time(filters, &look, others_are_ending);
    if (has_time_left(filters))
        for (size_t i = 0; i < living->count; i++)
            process_list_add(spared, &living->items[i]);
    else if (!filters->second_round)
        spare_for_second_round(filters, &look, spared);
    look_free(&look);
}
