/* What is known of pytest, unittest and the standard library: the functions whose frames tell what
 * a thread is doing, and the objects that hold a test's name. */
#pragma once

#include "src/runtimes/python/object.h"

/* Where it matters, the first argument is the object in brackets. */
typedef enum {
    LANDMARK_PYTEST_TEST,   /* it runs one test (the item) */
    LANDMARK_UNITTEST_TEST, /* the same (the TestCase) */
    LANDMARK_FIXTURE,       /* its phase is the shared one if the scope is wider (the FixtureDef) */
    LANDMARK_PHASE,         /* it tells only the phase */
    LANDMARK_RUNNER,        /* it runs many tests */
    LANDMARK_WORKER,        /* a forked process begins its own work here */
    LANDMARK_THREAD_START,  /* it starts another thread (the Thread) */
    LANDMARK_THREAD_BASE,   /* a thread begins here (the Thread) */
    LANDMARK_EXIT,          /* the program is over, and waits for its threads or children */
    LANDMARK_CALLBACK,      /* an event loop runs a callback or a task's step (the Handle) */
    LANDMARK_AWAIT,         /* it runs a loop until the task in its second argument is done */
    LANDMARK_NEW_LOOP,      /* it has made a loop of its own (anything but an asyncio.Runner) */
} LandmarkKind;

typedef struct {
    const char *file; /* how its path ends */
    const char *function;
    LandmarkKind kind;
    Phase phase;
} Landmark;

/* NULL for an ordinary function. */
const Landmark *runners_find_landmark(const char *file, const char *function);

/* Adds the name of the test that a landmark of that kind has as its first argument. */
bool runners_add_test_name(const Heap *heap, LandmarkKind kind, uint64_t test, Text *name);

/* The phase of a LANDMARK_FIXTURE with that first argument. */
Phase runners_fixture_phase(const Heap *heap, const Landmark *landmark, uint64_t fixture);

/* Whether that pytest item has an event loop that no other test uses. */
bool runners_test_has_own_loop(const Heap *heap, uint64_t item);

/* Whether an asyncio.Handle runs that Task. */
bool runners_callback_is_of_task(const Heap *heap, uint64_t handle, uint64_t task);

/* The coroutine that an asyncio.Task runs, or 0. */
uint64_t runners_task_coroutine(const Heap *heap, uint64_t task);

/* Whether a threading.Thread has run any code. */
bool runners_thread_has_begun(const Heap *heap, uint64_t thread);
