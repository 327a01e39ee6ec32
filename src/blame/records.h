/* A record for each name that the run has touched: what was there first, and who touched it.
 *
 * The hook sees a call before it runs and never learns its result, so the records do not say what
 * exists. The file system says that, once the run is over (differences.h). The records only say
 * where to look, what to compare with, and whom to blame.
 *
 * A record belongs to a name in a directory, and the directory is known by its inode. So records
 * travel with a directory that is renamed. When a new directory gets the inode of a removed one,
 * it takes over that one's records. This does no harm: the same would have come of emptying the old
 * directory and renaming it.
 *
 * Nothing here makes a system call that could block. One thread at a time. */
#pragma once

#include "base/clock.h"
#include "src/blame/call_origin.h"
#include "src/blame/file_state.h"

/* With this many, the records take about 32 MiB. */
#define RECORDS_MAX 250000

/* What a call is about to do to a name. */
typedef enum {
    ACT_MAKE,    /* create it, unless it exists */
    ACT_WRITE,   /* change the content or the times of its file */
    ACT_LINK,    /* give its file a second name, through which that may be written later */
    ACT_REMOVE,  /* take it away */
    ACT_REPLACE, /* move another file there */
} Act;

/* A name, as a call finds it. */
typedef struct {
    FileId directory;
    const char *directory_path;
    bool is_too_deep; /* the directory has no path that fits, and that is the nearest one above */
    const char *name;
    FileState state;
} Entry;

typedef struct {
    const char *name;
    FileState *before; /* what had this name before the run; NULL if nothing did */

    /* The last call. If the entry is still as that call found it, the call has done nothing. */
    CallOrigin *caller;
    CallOrigin *former; /* who had brought about what it found; NULL if not the run */
    struct {
        uint64_t inode;
        uint64_t time; /* of the last modification for a write, and else of the file's birth */
    } found;
    Usec when;
    Act act : 8;
    bool found_nothing : 1;

    /* What any call has tried. */
    bool was_written : 1; /* the very file that had this name before the run */
    bool was_made : 1;
    bool was_removed : 1;
    bool was_moved : 1; /* a directory was renamed to or from here, with all that is in it */

    bool is_listed_as_removed : 1; /* in its directory's `removed` */
} Record;

typedef struct {
    FileId id;
    char *path; /* when it was last used; it may have been moved since */
    bool is_too_deep;
    bool is_remembered; /* a record says that it was there before the run */
    void *records;      /* a tsearch tree */
    Strings removed;    /* names that the run has made and has tried to remove */
    size_t survivors;   /* how many of those were still there at the last check */
} Directory;

/* Set `started`, and zero the rest. */
typedef struct Records {
    Usec started;      /* by the wall clock */
    void *directories; /* a tsearch tree */
    FileId last_used;  /* the directory of the last note */
    size_t count;
    bool full; /* RECORDS_MAX was reached, and a name went unrecorded */
} Records;

/* Finding out who makes a call is costly, and many calls change nothing that matters. */
typedef enum {
    INTEREST_NONE,
    INTEREST_IN_CALL, /* it must be noted, but the caller may be NULL */
    INTEREST_IN_CALLER,
} Interest;

Interest records_interest(const Records *records, const Entry *entry, Act act);

/* The path of a directory, if the last note was in it, so that it need not be looked up again for
 * each of many calls there. Allocated, or NULL. */
char *records_recent_path(const Records *records, FileId id);

/* For any act but ACT_REPLACE, which comes with the next two. */
void records_note(Records *records, const Entry *entry, Act act, CallOrigin *caller);

/* `from` exists. A file that the run has made keeps its maker, and `mover` answers for any other.
 */
void records_rename(Records *records, const Entry *from, const Entry *to, CallOrigin *mover);

/* Both exist, and swap places. */
void records_exchange(Records *records, const Entry *a, const Entry *b, CallOrigin *mover);

/* So that memory stays flat, a name that the run has made and removed again is forgotten. But the
 * removal may have failed, and looking can block. So the first of these hands out the names that
 * are due for a look, and the second is told of each whether it is gone. The last chance is just
 * before the directory itself is removed. */
Strings records_take_removed(Records *records, FileId id, bool is_last_chance);
void records_settle(Records *records, FileId id, const char *name, bool is_gone);

/* These return NULL if there is none, and accept NULL. */
const Directory *records_directory(const Records *records, FileId id);
const Record *directory_record(const Directory *directory, const char *name);

/* Who has brought it about that the name is in that state; NULL if not the run. A time of birth
 * that is 0 matches any. */
CallOrigin *record_culprit(const Record *record, const FileState *now);

/* In the order of their FileIds' bytes. */
void records_visit(const Records *records, void (*visit)(const Directory *directory, void *context),
                   void *context);

void directory_visit(const Directory *directory, void (*visit)(const Record *record, void *context),
                     void *context);

void records_free(Records *records);
