/* Which JUnit test a thread is in. A name is CLASS#METHOD, as Maven's -Dtest takes it. */
#pragma once

#include "src/runtimes/jvm/frames.h"
#include "src/runtimes/reading.h"

/* All zeroes but `test` at first. */
typedef struct {
    Test *test;
    Phase phase;
    bool has_phase;
    bool is_in_invocation; /* the last frame is that by which JUnit 4 calls an annotated method */
    Reference source;      /* the runner's object from which the test was read */

    /* The last method that is not the JDK's or JUnit's, and the one that JUnit 4 invoked. */
    uint64_t last_of_suite, invoked;
} JunitSearch;

bool junit_is_its_own(const JavaMethod *method);

/* Takes the next frame outwards. Returns false once those further out have nothing to add. */
bool junit_consider(JunitSearch *search, Vm *vm, const JavaFrame *frame);

/* Is called after a walk that came to its end. */
void junit_conclude(JunitSearch *search, Vm *vm);

/* Reads the test from such a source again. */
void junit_read_source(Vm *vm, Reference source, Test *test);
