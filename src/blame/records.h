/* Who made each name that the run has created, and not removed again.
 *
 * A record belongs to a name in a directory, and the directory is known by its identity, so it may
 * be renamed. The hook sees a call before it runs and never learns its result. Therefore a record
 * says only "if there is such an entry, this made it", and a removal or a rename pins the record to
 * the file that is there at the time. If the call fails, the record still fits that file; if it
 * succeeds, the record fits no file that a stranger puts there later.
 *
 * Nothing here makes a system call that could block. One thread at a time. */
#pragma once

#include "base/map.h"
#include "src/blame/call_origin.h"
#include "src/blame/location.h"

/* With this many, the records take about 30 MiB. */
#define RECORDS_MAX 250000

/* All zeroes at first. */
typedef struct Records {
    void *by_name, *directories; /* tsearch trees */
    size_t count;
    struct Directory *last_used; /* its path is still right; or NULL */
    struct Record **removed;     /* probably gone, but kept for a while in case they are not */
    size_t removed_count;
    StringSet older; /* paths that were there before the run, and that it has taken away */
    bool full;       /* RECORDS_MAX was reached, and nothing has been added since */
} Records;

/* For a location that does not exist yet. */
void records_create(Records *records, const Location *location, CallOrigin *origin);

/* For one that exists. */
void records_remove(Records *records, const Location *location);

/* `from` exists. `mover` gets the blame for a file that the run did not make. */
void records_rename(Records *records, const Location *from, const Location *to, CallOrigin *mover);

/* Both exist, and swap places. */
void records_exchange(Records *records, const Location *a, const Location *b, CallOrigin *mover);

/* What tells a file from a later one with its name. `birth` is 0 where it is not known. */
typedef struct {
    uint64_t inode;
    uint64_t birth;
} Incarnation;

Incarnation incarnation_of(const struct statx *status);

/* The maker of the file that has that name now, or NULL if it is not the run's. */
const CallOrigin *records_find(const Records *records, FileId directory, const char *name,
                               Incarnation file);

/* Visits each name that may exist, with the path that its directory had when it was last used.
 * That is NULL if it was too long. */
typedef void (*RecordVisitor)(FileId directory, const char *directory_path, const char *name,
                              void *context);
void records_visit(const Records *records, RecordVisitor visit, void *context);
