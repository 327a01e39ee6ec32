/* An agent speaks just before a call, and the hook sees the call itself a moment later, perhaps on
 * another thread. The two are joined by the path. That way a call which the agent did not announce,
 * such as one from a native extension, does not get the stack of the call before it. */
#include "src/runtimes/agents/inbox.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LIST_BYTES_MAX ((size_t)2 << 20)

typedef bool (*NoteFilter)(const Note *note, const void *wanted);

static bool has_id(const Note *note, const void *id) {
    return note->id == *(const uint64_t *)id;
}

static bool is_from(const Note *note, const void *thread) {
    return note->thread == *(const pid_t *)thread;
}

static bool is_same(const Note *note, const void *other) {
    return note == other;
}

static bool is_queued_for(const Note *note, const void *opaque) {
    const Thread *thread = opaque;
    return note->thread != thread->id && note_covers(note, thread->path);
}

/* The place of the newest note that passes, or NULL. */
static Note **find_slot(const NoteList *list, NoteFilter passes, const void *wanted) {
    for (size_t i = list->count; i-- > 0;)
        if (passes(list->items[i], wanted))
            return &list->items[i];
    return NULL;
}

static const Note *find(const NoteList *list, NoteFilter passes, const void *wanted) {
    Note **slot = find_slot(list, passes, wanted);
    return slot ? *slot : NULL;
}

static void remove_range(NoteList *list, size_t first, size_t count) {
    if (count == 0)
        return;
    for (size_t i = first; i < first + count; i++) {
        list->bytes -= sizeof(Note) + list->items[i]->size;
        free(list->items[i]);
    }
    list->count -= count;
    memmove(list->items + first, list->items + first + count,
            (list->count - first) * sizeof(Note *));
}

static void remove_one(NoteList *list, NoteFilter passes, const void *wanted) {
    Note **slot = find_slot(list, passes, wanted);
    if (slot)
        remove_range(list, (size_t)(slot - list->items), 1);
}

static void add(NoteList *list, Note *note) {
    if (list->bytes > LIST_BYTES_MAX)
        remove_range(list, 0, list->count / 2);
    list->items = array_grow(list->items, list->count, sizeof(Note *));
    list->items[list->count++] = note;
    list->bytes += sizeof *note + note->size;
}

Inbox *inbox_new(bool tests_own_threads) {
    Inbox *inbox = must_have(calloc(1, sizeof *inbox));
    inbox->tests_own_threads = tests_own_threads;
    return inbox;
}

void inbox_forget(Inbox *inbox) {
    NoteList *lists[] = {&inbox->files, &inbox->tests, &inbox->ended, &inbox->current,
                         &inbox->queued};

    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        remove_range(lists[i], 0, lists[i]->count);
        free(lists[i]->items);
    }
    free(inbox->fork);
    free(inbox);
}

void inbox_take_note(Inbox *inbox, const Thread *thread, const char *text) {
    remove_one(&inbox->current, is_from, &thread->id);
    Note *note = note_parse(text, thread->id);
    if (!note)
        return;
    switch (note->kind) {
    case NOTE_FILE:
        remove_one(&inbox->ended, is_from, &thread->id);
        add(&inbox->files, note);
        break;
    case NOTE_BEGIN:
        inbox->has_seen_test = true;
        remove_one(&inbox->tests, has_id, &note->id);
        add(&inbox->tests, note);
        break;
    case NOTE_END:
        remove_one(&inbox->tests, has_id, &note->id);
        remove_one(&inbox->files, has_id, &note->id);
        remove_one(&inbox->ended, is_from, &thread->id);
        add(&inbox->ended, note);
        break;
    case NOTE_NOW:
    case NOTE_DURING:
        add(&inbox->current, note);
        break;
    case NOTE_SOON:
        add(&inbox->queued, note);
        break;
    case NOTE_DONE:
        free(note);
        break;
    case NOTE_FORKED:
        free(inbox->fork);
        inbox->fork = note;
        break;
    }
}

static const Note *find_running(const Inbox *inbox, uint64_t id) {
    const Note *note = find(&inbox->tests, has_id, &id);
    return note ? note : find(&inbox->files, has_id, &id);
}

static void read_note(const Inbox *inbox, const Note *note, const Project *project,
                      Reading *reading) {
    note_read_test(note, &reading->test);
    note_read_frames(note, project, reading);
    /* A worker thread cannot see the end of the test that started it. Nor can a forked child, but
     * there only the parent's inbox knows, and the tracker asks that. */
    if (note->state == TEST_INHERITED && !inbox->fork && !find_running(inbox, note->id))
        reading->test = (Test){TEST_NONE};
}

/* Reads the note that announced this call, if there is one. A note for one path serves once. */
static bool read_announced(Inbox *inbox, const Program *program, const Thread *thread,
                           Reading *reading) {
    NoteList *list = &inbox->current;
    const Note *note = find(list, is_from, &thread->id);

    if (note && note->kind == NOTE_NOW && !(thread->path && note_covers(note, thread->path)))
        note = NULL;
    if (!note && thread->path) {
        list = &inbox->queued;
        note = find(list, is_queued_for, thread);
    }
    if (!note)
        return false;
    read_note(inbox, note, program->project, reading);
    if (note->kind != NOTE_DURING && (note->match == MATCH_PATH || note->match == MATCH_PREFIX))
        remove_one(list, is_same, note);
    return true;
}

bool inbox_read_test(const Inbox *inbox, pid_t thread, Test *test) {
    const Note *note = find(&inbox->tests, is_from, &thread);

    if (note)
        note_read_test(note, test);
    return note != NULL;
}

bool inbox_read_file(const Inbox *inbox, pid_t thread, Test *test) {
    const Note *file = find(&inbox->files, is_from, &thread);

    if (file)
        note_read_test(file, test);
    return file != NULL;
}

bool inbox_has_run_tests(const Inbox *inbox, pid_t thread) {
    return find(&inbox->ended, is_from, &thread) != NULL;
}

void inbox_read_call(Inbox *inbox, const Program *program, const Thread *thread, Reading *reading) {
    if (read_announced(inbox, program, thread, reading))
        return;
    if (inbox->fork && !thread->path) {
        read_note(inbox, inbox->fork, program->project, reading);
        return;
    }
    if ((inbox->tests_own_threads && inbox_read_test(inbox, thread->id, &reading->test)) ||
        inbox_read_file(inbox, thread->id, &reading->test))
        return;
    if (inbox->has_seen_test)
        reading->test.state = TEST_NONE;
    else if (inbox->fork)
        note_read_test(inbox->fork, &reading->test);
}

/* A worker thread that is terminated says nothing. */
static bool is_alive(const Program *program, pid_t thread) {
    char path[64];

    format_into(path, sizeof path, "/proc/%d/task/%d", program->pid, thread);
    return thread == program->pid || access(path, F_OK) == 0;
}

bool inbox_is_running(const Inbox *inbox, const Program *program, const Test *test) {
    const Note *note = find_running(inbox, test->handle);
    return note && is_alive(program, note->thread);
}

bool inbox_visit_tests(const Inbox *inbox, const Program *program, pid_t thread,
                       ThreadVisitor visit, void *context) {
    const Note *call = find(&inbox->current, is_from, &thread);
    bool has_any = false;

    for (size_t i = 0; i < inbox->tests.count; i++) {
        const Note *test = inbox->tests.items[i];
        Reading reading = {0};

        if (test->thread != thread)
            continue;
        note_read_test(test, &reading.test);
        if (call && call->kind == NOTE_DURING && call->id == test->id)
            note_read_frames(call, program->project, &reading);
        visit("", THREAD_AT_WORK, &reading, context);
        has_any = true;
    }
    return has_any;
}
