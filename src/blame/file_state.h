/* What is behind a name at one moment, as far as nsrun compares it with another moment. */
#pragma once

#include <sys/stat.h>

#include "base/fd.h"

/* All zeroes say that nothing has that name. Times are in nanoseconds since the epoch, and wrap. */
typedef struct {
    mode_t type; /* the S_IFMT bits */
    uid_t owner;
    FileId id;
    uint64_t size;
    uint64_t born; /* 0 where the file system does not keep it */
    uint64_t modified;
    uint64_t changed; /* ctime, which no program can set back */
} FileState;

FileState file_state_of(const struct statx *status);

/* POSIX message queues have names but, unless a file system is mounted for them, no directory. This
 * stands in for the descriptor of one. Its FileId is all zeroes. */
#define QUEUE_DIRECTORY (-2)
#define QUEUE_DIRECTORY_PATH "/dev/mqueue"

/* Follows no link. It is no failure if nothing has that name. */
int file_state_at(int dir, const char *name, FileState *state);
