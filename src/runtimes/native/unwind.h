/* Walking a thread's stack of machine code. */
#pragma once

#include "src/runtimes/native/binary.h"
#include "src/runtimes/program.h"

#define WALK_FRAMES_MAX 256

/* An instruction, in a form that is the same in every process. */
typedef struct {
    uint32_t binary;  /* its number */
    uint32_t address; /* as the file counts; of a call, one of the call's own bytes */
} CodePlace;

/* The frames from the innermost outwards, as far as they are certain, or else up to a runner's. */
typedef struct {
    size_t count;
    CodePlace places[WALK_FRAMES_MAX];
    unsigned passed; /* a bit for each Landmark among those */
    long call;       /* as in Registers */
    uint64_t sp;
    uint64_t outer_sps[2]; /* those of the last frame, and of the one before it */

    /* The frame of the runner at which the walk ended, which is not among the places. */
    struct {
        Landmark landmark; /* LANDMARK_NONE if it came to none */
        const Binary *binary;
        uint64_t top; /* the address just above that frame */
    } runner;
} Walk;

/* What has been learnt of one process's code. */
typedef struct Unwinder Unwinder;

Unwinder *unwinder_new(const Binary *executable);
void unwinder_free(Unwinder *unwinder);

void unwinder_walk(Unwinder *unwinder, const Program *program, const Registers *registers,
                   Walk *walk);
