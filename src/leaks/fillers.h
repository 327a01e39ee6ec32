/* What has filled a place. No pattern matters here: an allowed file takes room like any other. */
#pragma once

#include "src/leaks/clues.h"
#include "src/leaks/store.h"

typedef struct {
    int top;        /* the place's directory */
    bool by_inodes; /* it has run out of those, and not of bytes */

    /* As in a Scan. It may be NULL. */
    bool (*find_origin)(const void *finder, int directory, const char *name, Origin *origin);
    const void *finder;
} FillerSearch;

/* Returns NULL if the place cannot be read. It may block. */
const Fillers *fillers_find(const FillerSearch *search, Store *store);
