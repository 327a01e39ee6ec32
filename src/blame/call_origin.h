/* The origin of one hooked call, as it is kept while the run goes on.
 *
 * Most calls make a file that is removed again, so this holds only what was cheap to read, and
 * calls from the same place in the same test share one. It becomes an Origin only for what is
 * reported. It never changes, and any thread may hold or drop it.
 *
 * Each leads to the origin of the exec that started its program, and so on upwards. That chain
 * gives a child's work the test and the source lines that started the child. */
#pragma once

#include <stdatomic.h>

#include "src/leaks/origin.h"
#include "src/runtimes/runtime.h"
#include "src/runtimes/scripts.h"

typedef struct CallOrigin CallOrigin;

/* What a reading comes to. */
typedef struct Description {
    Test test;
    Stack stack;
} Description;

/* What a new one is made of. Any pointer may be NULL. */
typedef struct {
    pid_t pid;
    const CommandLine *command;
    const Reading *reading;
    const Runtime *runtime; /* that resolves the reading's deferred bytes */
    const Project *project; /* the same; it must last as long as the process */
    bool is_announced; /* the suite or its runner said which test it is in, or that it is in none */
    CallOrigin *started_by;
    bool has_outlived_test; /* the test that started the program is over */
} CallFacts;

struct CallOrigin {
    atomic_size_t holders;
    /* The test, as far as it is known without resolving, with that of `started_by` worked in. */
    const char *test; /* "" if there is none */
    TestState state;

    /* The rest is private to call_origin.c. */
    pid_t pid;
    bool is_announced, has_outlived_test;
    unsigned depth;
    CallOrigin *started_by;
    const Runtime *runtime;
    const Project *project;
    struct Description *_Atomic description; /* once it has been resolved */
    size_t size;
    char packed[];
};

#define AUTO_DROP __attribute__((cleanup(call_origin_drop)))

CallOrigin *call_origin_new(const CallFacts *facts);

/* Whether both say the same, so that one can stand for the other. */
bool call_origin_equal(const CallOrigin *a, const CallOrigin *b);

/* Whether both may be of one test. Neither is resolved for this, so it errs towards no. */
bool call_origin_same_test(const CallOrigin *a, const CallOrigin *b);

/* Returns `origin`, which may be NULL. */
CallOrigin *call_origin_hold(CallOrigin *origin);

/* Empties the variable. */
void call_origin_drop(CallOrigin **origin);

/* Makes the variable hold `origin` in place of what it held. Either may be NULL. */
void call_origin_assign(CallOrigin **variable, CallOrigin *origin);

/* NULL gives an origin of which nothing is known. This may read large files, such as a program's
 * debugging information, so it belongs in an errand after the drain. */
void call_origin_describe(const CallOrigin *call, Origin *origin);

/* The same, but at once, and without what a runtime has left for later. */
void call_origin_sketch(const CallOrigin *call, Origin *origin);

/* The call's own reading, without anything of the calls above it. With `resolves` this is as slow
 * as call_origin_describe. */
void call_origin_describe_alone(const CallOrigin *origin, bool resolves, Description *description);
