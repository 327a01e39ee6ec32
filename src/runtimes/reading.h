/* What a Runtime tells of one thread: the test that it is in, and its stack. */
#pragma once

#include <stdint.h>

#include "base/text.h"
#include "src/runtimes/project.h"

#define TEST_NAME_SIZE 1024
#define STACK_FRAMES_MAX 8

typedef enum {
    TEST_UNSAID,    /* nothing here tells; a variable or the process that started this one may */
    TEST_NONE,      /* it is between tests, in several at once, or may be working for any of them */
    TEST_RUNNING,   /* it is running that test */
    TEST_INHERITED, /* that test started it, and may be over */
    TEST_FILE, /* only the file or program that holds the test is known, and that is the name */
} TestState;

/* Which part of a suite's code is running. */
typedef enum {
    PHASE_UNKNOWN,         /* the test itself, as far as anyone can tell */
    PHASE_SETUP,           /* a fixture or hook that runs before each test */
    PHASE_TEARDOWN,        /* one that runs after each test */
    PHASE_SHARED_SETUP,    /* one that runs once for many tests; a name is only that of the first */
    PHASE_SHARED_TEARDOWN, /* the same afterwards; a name is only that of the last */
    PHASE_IMPORT,          /* a module is being loaded, for whichever test needs it first */
} Phase;

/* As the JSON report has them. That of PHASE_UNKNOWN is NULL. */
extern const char *const phase_names[PHASE_IMPORT + 1];

typedef struct {
    TestState state;
    Phase phase;
    uint64_t handle;           /* the runtime's own, for its is_running */
    char name[TEST_NAME_SIZE]; /* "" while the state is UNSAID or NONE */
} Test;

typedef struct {
    const char *file; /* relative to the project */
    unsigned line;
    const char *function; /* may be "" */
} Frame;

/* The project's own frames, innermost first. All zeroes is an empty one. It owns no memory, so it
 * can be copied, and the first `length` bytes are all that matters of it. */
typedef struct {
    size_t count, length;
    char bytes[2048]; /* for each frame: its line, then its file and function, each with a NUL */
} Stack;

/* Returns false, and adds nothing, if there is no room. */
bool stack_add(Stack *stack, Frame frame);

/* `index` is below the count. The strings lie in the stack. */
Frame stack_at(const Stack *stack, size_t index);

/* Drops the outer frames, so that at most `count` are left. */
void stack_cut(Stack *stack, size_t count);

/* All zeroes at first. */
typedef struct {
    Test test;
    Stack stack;
    /* In a forked worker, this many of the outermost frames are its parent's at the fork. They tell
     * nothing once the test that it inherited is over. */
    size_t copied_frames;
    /* For what is too slow to work out at each call: bytes for the runtime's `resolve`. Equal ones
     * are stored once, so they should hold nothing that differs between calls from one place. */
    Text deferred;
} Reading;

/* Offers the next frame outwards, which is kept if `path` is the project's own. `path` is absolute,
 * or else relative to the directory in which nsrun started. */
void reading_add_frame(Reading *reading, const Project *project, const char *path, unsigned line,
                       const char *function);

/* Sets the state and the name, which is cut to fit. */
void test_set(Test *test, TestState state, const char *format, ...) PRINTF_LIKE(3, 4);
