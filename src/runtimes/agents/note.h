/* One message of an agent. It is sent as the path of a mkdir, which fails with or without nsrun:
 *
 *     /dev/null/nsrun-note/ KIND ID STATE PHASE NAME MATCH PATH [FILE LINE FUNCTION]...
 *
 * Each field ends with the byte 0x1f, and one that does not apply is empty. ID, STATE, PHASE and
 * NAME describe a test. The frames are innermost first, with absolute paths. A suite could send
 * anything, so a note that breaks these rules is dropped. */
#pragma once

#include <sys/types.h>

#include "src/runtimes/reading.h"

#define NOTE_PREFIX "/dev/null/nsrun-note/"

/* A bind or a connect has no path, and goes by one of these. The second is for a connection to a
 * name server, which Node makes on a thread of its pool. */
#define NOTE_PATH_OF_SOCKET "/dev/null/nsrun-socket"
#define NOTE_PATH_OF_LOOKUP "/dev/null/nsrun-lookup"

/* What lies beyond this is not read, which loses only outer frames. */
#define NOTE_SIZE_MAX 12288

typedef enum {
    NOTE_FILE,   /* the thread works for that test file until the ID ends */
    NOTE_BEGIN,  /* that test has begun, or has come to another phase */
    NOTE_END,    /* that ID is over */
    NOTE_NOW,    /* the thread is about to make a call for PATH */
    NOTE_SOON,   /* a thread of a pool is about to make such a call for this one */
    NOTE_DURING, /* all calls of the thread come from here, until its next note */
    NOTE_DONE,   /* that next note, if there is nothing else to say */
    NOTE_FORKED, /* this process has just been forked, here */
} NoteKind;

typedef enum {
    MATCH_PATH,    /* PATH itself */
    MATCH_PARENTS, /* PATH and the directories above it */
    MATCH_TREE,    /* PATH and all beneath it */
    MATCH_PREFIX,  /* PATH with six more characters, as mkdtemp makes it */
} NoteMatch;

typedef struct {
    NoteKind kind;
    pid_t thread; /* that sent it */
    uint64_t id;
    TestState state;
    Phase phase;
    NoteMatch match;
    const char *name, *path, *frames; /* these lie in `fields` */
    size_t size;                      /* of `fields` */
    char fields[];                    /* each with a NUL */
} Note;

/* `text` is what follows NOTE_PREFIX. The result is allocated, or NULL if that is no note. */
Note *note_parse(const char *text, pid_t thread);

/* Whether it announces a call for that path, as the caller spells it. */
bool note_covers(const Note *note, const char *path);

void note_read_test(const Note *note, Test *test);
void note_read_frames(const Note *note, const Project *project, Reading *reading);
