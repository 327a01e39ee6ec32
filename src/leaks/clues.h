/* What may explain why a suite failed, though it is no leak. All of it lies in the Store. */
#pragma once

#include <stdint.h>

#include "base/inet.h"
#include "src/leaks/origin.h"

typedef enum {
    HOLDER_IN_RUN,     /* a socket that the run has bound */
    HOLDER_OUTSIDE,    /* a socket of a process outside the run */
    HOLDER_UNSEEN,     /* a socket whose process has ended since, or may not be looked at */
    HOLDER_CONNECTION, /* a connection, which may have been closed and linger in the kernel */
} HolderKind;

/* A bind that met a port which was taken. */
typedef struct {
    InetAddress wanted, held;
    const Origin *origin; /* of the bind; NULL if unknown */
    HolderKind holder_kind;
    uid_t holder_user; /* for HOLDER_OUTSIDE and HOLDER_UNSEEN */
    /* Who has bound the port; NULL if unknown. Outside the run, only the process is known. */
    const Origin *holder;
} PortClash;

#define CLASHES_LISTED_MAX 100

/* Each test counts once for each address, and the earliest come first. */
typedef struct {
    uint64_t count;
    size_t listed;
    PortClash items[CLASHES_LISTED_MAX];
} PortClashes;

/* What files take of a file system. */
typedef struct {
    uint64_t bytes, inodes;
} Footprint;

/* A file, or a directory without those of its entries that are fillers themselves. */
typedef struct {
    const char *name; /* within its area; "" for the area's own directory */
    const char *type; /* static, as in FileFacts */
    bool is_rest;     /* some of the directory's entries are fillers themselves */
    Footprint footprint;
    const char *example;  /* of a directory: the file that leads among what counts here; or NULL */
    const Origin *origin; /* of the example if there is one, else of the entry; NULL if unknown */
} Filler;

/* A filler takes at least one part in this many of the whole, so there are no more than that. */
#define FILLERS_MAX 20

/* What a full area holds. The largest filler comes first. */
typedef struct {
    Footprint total;
    size_t count;
    Filler items[FILLERS_MAX];
} Fillers;
