/* What has been learnt about the addresses in one program's code, which never changes. */
#pragma once

#include "src/runtimes/go/functions.h"
#include "src/runtimes/go/sources.h"

typedef struct {
    uint64_t pc; /* 0 in an unused entry */
    bool is_go;  /* the rest is set only if it is */
    int32_t frame_size;
    char *function; /* the whole name of the one that owns the frame */
    /* If any of the functions that are inlined here tells a phase, or runs an example. */
    Phase phase;
    bool is_test_main, runs_example;
    Stack *own; /* the project's lines here, or NULL */
} Site;

/* All zeroes at first. */
typedef struct {
    Sources sources;
    Site entries[1021];
} Sites;

/* `pc` lies within an instruction, so a return address must be less one. The result holds until the
 * next call. */
const Site *sites_find(Sites *sites, const Program *program, const Module *module, uint64_t pc);

/* A function's name without its package: "TestUpload.func1" or "(*Server).Close". */
const char *sites_short_name(const char *function);

void sites_free(Sites *sites);
