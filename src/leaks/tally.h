/* The collector's running count of some leaks: how many they are, how large, and from which tests.
 * It is in this process's own memory until the collector finishes. */
#pragma once

#include "base/map.h"
#include "src/leaks/leak.h"
#include "src/leaks/store.h"

/* A copy of a leak, shared by all the lists and tallies that show it. */
typedef struct {
    Leak leak;
    size_t holders;
    const Leak *stored; /* once it is in the Store */
} Sample;

/* A leak as it passes by. It is copied only if somebody keeps it. */
typedef struct {
    const Leak *leak;
    Size size;
    Sample *sample; /* NULL until then; whoever made the Passing drops it */
} Passing;

Sample *sample_hold(Passing *passing);

/* `sample` may be NULL. */
void sample_drop(Sample *sample);

/* All zeroes at first. */
typedef struct {
    uint64_t count;
    Size size;
    Sample *example; /* the first by name */
    Map tests;
} Tally;

void tally_add(Tally *tally, Passing *passing);
void tally_add_unnamed(Tally *tally, uint64_t count);
void tally_merge(Tally *into, const Tally *from);
void tally_free(Tally *tally);

/* Stores the counts by test, for as long as the bytes in `room` last. */
TestCounts tally_store_tests(Tally *tally, Store *store, size_t *room);
