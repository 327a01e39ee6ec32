/* Copies a tree that nobody is changing any more, in no more room than it takes: holes stay holes,
 * and hard and symbolic links stay links. But a symbolic link that leads out of the tree becomes a
 * file that holds its target as text. FIFOs, sockets and devices are left out. */
#pragma once

#include "base/clock.h"
#include "base/error.h"
#include "src/leaks/links.h"

typedef enum {
    COPY_IT,
    COPY_UNLESS_EMPTY, /* of a directory */
    COPY_NOT
} CopyChoice;

/* One may serve for several trees. */
typedef struct {
    int links; /* an empty directory on the targets' file system, for a name of each linked file */
    Error *error; /* gets the first failure, if it is still empty */

    /* `path` is beneath the top of the tree. NULL copies everything. */
    CopyChoice (*choose)(const char *path, void *context);
    void *context;

    Usec leases_until; /* 0 until a lease is met */
} Copier;

/* What cannot be copied is passed over. */
void copy_tree(Copier *copier, const LinkTree *from, int to);
