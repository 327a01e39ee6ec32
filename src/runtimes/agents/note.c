#include "src/runtimes/agents/note.h"

#include <stdlib.h>
#include <string.h>

#define END_OF_FIELD '\x1f'
#define MKDTEMP_SUFFIX_LENGTH 6

static const char *const kind_names[] = {
    [NOTE_FILE] = "file", [NOTE_BEGIN] = "begin",   [NOTE_END] = "end",   [NOTE_NOW] = "now",
    [NOTE_SOON] = "soon", [NOTE_DURING] = "during", [NOTE_DONE] = "done", [NOTE_FORKED] = "forked",
};

static const char *const state_names[] = {
    [TEST_NONE] = "none",
    [TEST_RUNNING] = "running",
    [TEST_INHERITED] = "inherited",
    [TEST_FILE] = "file",
};

static const char *const match_names[] = {
    [MATCH_PATH] = "path",
    [MATCH_PARENTS] = "parents",
    [MATCH_TREE] = "tree",
    [MATCH_PREFIX] = "prefix",
};

/* An empty word is the first value. Returns -1 for an unknown one. */
static int find_word(const char *const *names, size_t count, const char *word) {
    for (size_t i = 0; i < count; i++)
        if (names[i] && string_equal(names[i], word))
            return (int)i;
    return *word ? -1 : 0;
}

/* Points `fields` to the next `count` of them and moves on, unless the note has no more. */
static bool take_fields(const Note *note, const char **at, const char **fields, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (*at == note->fields + note->size)
            return false;
        fields[i] = *at;
        *at += strlen(*at) + 1;
    }
    return true;
}

static bool parse_head(Note *note) {
    enum {
        KIND,
        ID,
        STATE,
        PHASE,
        NAME,
        MATCH,
        PATH,
        COUNT
    };
    const char *fields[COUNT];

    note->frames = note->fields;
    if (!take_fields(note, &note->frames, fields, COUNT) || !*fields[KIND])
        return false;
    int kind = find_word(kind_names, COUNT_OF(kind_names), fields[KIND]);
    int state = find_word(state_names, COUNT_OF(state_names), fields[STATE]);
    int phase = find_word(phase_names, COUNT_OF(phase_names), fields[PHASE]);
    int match = find_word(match_names, COUNT_OF(match_names), fields[MATCH]);
    if (kind < 0 || state < 0 || phase < 0 || match < 0)
        return false;

    bool is_named = state != TEST_UNSAID && state != TEST_NONE;
    note->kind = (NoteKind)kind;
    note->id = strtoull(fields[ID], NULL, 10);
    note->state = is_named && !*fields[NAME] ? TEST_NONE : (TestState)state;
    note->phase = (Phase)phase;
    note->name = is_named ? fields[NAME] : "";
    note->match = (NoteMatch)match;
    note->path = fields[PATH];
    return true;
}

Note *note_parse(const char *text, pid_t thread) {
    /* A last field that has no end was cut short. */
    const char *end = memrchr(text, END_OF_FIELD, strnlen(text, NOTE_SIZE_MAX));
    if (!end)
        return NULL;

    size_t size = (size_t)(end - text) + 1;
    Note *note = must_have(malloc(sizeof *note + size));
    *note = (Note){.thread = thread, .size = size};
    for (size_t i = 0; i < size; i++)
        note->fields[i] = (char)(text[i] == END_OF_FIELD ? '\0' : text[i]);
    if (parse_head(note))
        return note;
    free(note);
    return NULL;
}

/* This goes by the spelling, since the interpreter derives the one path from the other. */
static bool lies_within(const char *inner, const char *outer) {
    const char *rest = *outer ? string_after(inner, outer) : NULL;
    return rest && (*rest == '\0' || *rest == '/');
}

bool note_covers(const Note *note, const char *path) {
    const char *suffix;

    switch (note->match) {
    case MATCH_PARENTS:
        return lies_within(note->path, path);
    case MATCH_TREE:
        return lies_within(path, note->path);
    case MATCH_PREFIX:
        suffix = string_after(path, note->path);
        return suffix && strlen(suffix) == MKDTEMP_SUFFIX_LENGTH;
    case MATCH_PATH:
        break;
    }
    return string_equal(path, note->path);
}

void note_read_test(const Note *note, Test *test) {
    test_set(test, note->state, "%s", note->name);
    test->phase = note->phase;
    test->handle = note->id;
}

void note_read_frames(const Note *note, const Project *project, Reading *reading) {
    enum {
        PATH,
        LINE,
        FUNCTION,
        COUNT
    };
    const char *fields[COUNT];

    for (const char *at = note->frames; take_fields(note, &at, fields, COUNT);)
        if (*fields[PATH] == '/')
            reading_add_frame(reading, project, fields[PATH],
                              (unsigned)strtoul(fields[LINE], NULL, 10), fields[FUNCTION]);
}
