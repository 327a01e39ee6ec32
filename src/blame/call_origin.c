#include "src/blame/call_origin.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* A longer chain of programs that start each other is cut, so that it cannot grow without end. */
#define DEPTH_MAX 64

/* `packed` starts with this. The command, the test's name with its NUL, the stack's bytes and the
 * deferred bytes follow, in that order. */
typedef struct {
    size_t command, name, stack, deferred; /* their lengths */
    size_t frame_count;
    TestState state;
    Phase phase;
} Header;

typedef struct {
    Header header;
    const char *command, *name, *stack, *deferred;
} Parts;

static Parts unpack(const CallOrigin *origin) {
    Parts parts = {.command = origin->packed + sizeof(Header)};

    memcpy(&parts.header, origin->packed, sizeof(Header));
    parts.name = parts.command + parts.header.command;
    parts.stack = parts.name + parts.header.name;
    parts.deferred = parts.stack + parts.header.stack;
    return parts;
}

static bool is_a_test(TestState state) {
    return state == TEST_RUNNING || state == TEST_INHERITED;
}

/* Whether the test is the one that started the program, rather than the one that the call's own
 * stack shows. A test may run its own binary again as a helper, and the stack then shows a test
 * that the suite's runner never started. But a test's name is closer than that of its file. */
static bool starter_prevails(const CallOrigin *origin, TestState own, TestState of_starter) {
    if (origin->is_announced || origin->has_outlived_test)
        return false;
    if (is_a_test(of_starter))
        return true;
    return of_starter == TEST_FILE && (own == TEST_UNSAID || own == TEST_NONE);
}

static char *add_bytes(char *at, const void *bytes, size_t length) {
    return length > 0 ? mempcpy(at, bytes, length) : at;
}

CallOrigin *call_origin_new(const CallFacts *facts) {
    static const Reading nothing;
    const Reading *reading = facts->reading ? facts->reading : &nothing;
    const Header header = {
        facts->command ? facts->command->length : 0,
        strlen(reading->test.name) + 1,
        reading->stack.length,
        reading->deferred.length,
        reading->stack.count,
        reading->test.state,
        reading->test.phase,
    };
    size_t size = sizeof header + header.command + header.name + header.stack + header.deferred;
    CallOrigin *origin = must_have(malloc(sizeof *origin + size));
    CallOrigin *starter = facts->started_by;

    if (starter && starter->depth == DEPTH_MAX)
        starter = NULL;
    *origin = (CallOrigin){
        .holders = 1,
        .pid = facts->pid,
        .is_announced = facts->is_announced,
        .has_outlived_test = facts->has_outlived_test,
        .depth = starter ? starter->depth + 1 : 0,
        .started_by = call_origin_hold(starter),
        .runtime = facts->runtime,
        .project = facts->project,
        .size = size,
    };
    char *at = add_bytes(origin->packed, &header, sizeof header);
    at = add_bytes(at, facts->command ? facts->command->bytes : NULL, header.command);
    origin->test = at;
    origin->state = header.state;
    at = add_bytes(at, reading->test.name, header.name);
    at = add_bytes(at, reading->stack.bytes, header.stack);
    add_bytes(at, reading->deferred.data, header.deferred);

    if (starter && starter_prevails(origin, origin->state, starter->state)) {
        origin->test = starter->test;
        origin->state = starter->state;
    }
    return origin;
}

bool call_origin_equal(const CallOrigin *a, const CallOrigin *b) {
    return a->size == b->size && a->pid == b->pid && a->started_by == b->started_by &&
           a->is_announced == b->is_announced && a->has_outlived_test == b->has_outlived_test &&
           memcmp(a->packed, b->packed, a->size) == 0;
}

/* The nearest call in the chain whose test may be known only once it is resolved, or NULL. */
static const CallOrigin *nearest_unresolved(const CallOrigin *origin) {
    while (origin && unpack(origin).header.deferred == 0)
        origin = origin->started_by;
    return origin;
}

bool call_origin_same_test(const CallOrigin *a, const CallOrigin *b) {
    return string_equal(a->test, b->test) &&
           (is_a_test(a->state) || nearest_unresolved(a) == nearest_unresolved(b));
}

CallOrigin *call_origin_hold(CallOrigin *origin) {
    if (origin)
        atomic_fetch_add(&origin->holders, 1);
    return origin;
}

void call_origin_drop(CallOrigin **origin) {
    for (CallOrigin *last = *origin, *next; last && atomic_fetch_sub(&last->holders, 1) == 1;
         last = next) {
        next = last->started_by;
        free(last->description);
        free(last);
    }
    *origin = NULL;
}

void call_origin_assign(CallOrigin **variable, CallOrigin *origin) {
    call_origin_hold(origin);
    call_origin_drop(variable);
    *variable = origin;
}

void call_origin_describe_alone(const CallOrigin *origin, bool resolves, Description *description) {
    Parts parts = unpack(origin);
    Reading reading = {.test.phase = parts.header.phase};

    test_set(&reading.test, parts.header.state, "%s", parts.name);
    reading.stack.count = parts.header.frame_count;
    reading.stack.length = parts.header.stack;
    memcpy(reading.stack.bytes, parts.stack, parts.header.stack);
    description->test = reading.test;
    if (resolves && parts.header.deferred > 0) {
        /* A runtime may read its own structs there, so they need malloc's alignment. */
        AUTO_FREE void *deferred = must_have(malloc(parts.header.deferred));
        memcpy(deferred, parts.deferred, parts.header.deferred);
        origin->runtime->resolve(origin->project, deferred, parts.header.deferred, &reading);
    }
    if (!origin->is_announced)
        description->test = reading.test;
    else if (reading.test.phase != PHASE_UNKNOWN)
        description->test.phase = reading.test.phase;
    description->stack = reading.stack;
}

/* Works in the description of the call that started the program. */
static void add_starter(const CallOrigin *origin, const Description *starter, Description *own) {
    Phase own_phase = own->test.phase;

    if (starter_prevails(origin, own->test.state, starter->test.state)) {
        own->test = starter->test;
        if (starter->test.state == TEST_FILE && own_phase != PHASE_UNKNOWN)
            own->test.phase = own_phase;
    } else if (!own->test.name[0] && own_phase == PHASE_UNKNOWN) {
        own->test.phase = starter->test.phase;
    }
    /* A worker that has outlived its test may be running these lines for any other. */
    if (origin->has_outlived_test && own->stack.count > 0)
        return;
    for (size_t i = 0; i < starter->stack.count; i++)
        if (!stack_add(&own->stack, stack_at(&starter->stack, i)))
            break;
}

/* Resolving is slow and many leaks share an origin, so its result is kept. Other origins are quick
 * to describe, and keeping those too would cost more memory than they take themselves. */
static void describe_remembering(const CallOrigin *origin, bool resolves, Description *own) {
    Description *known = origin->description;

    if (known) {
        *own = *known;
        return;
    }
    call_origin_describe_alone(origin, resolves, own);
    if (resolves && unpack(origin).header.deferred > 0 && origin->holders > 2) {
        known = must_have(malloc(sizeof *known));
        *known = *own;
        ((CallOrigin *)origin)->description = known;
    }
}

static void describe(const CallOrigin *call, bool resolves, Origin *origin) {
    const CallOrigin *chain[DEPTH_MAX + 1];
    Description above = {0}, own;
    size_t length = 0;

    *origin = (Origin){0};
    if (!call)
        return;
    for (const CallOrigin *link = call; link; link = link->started_by)
        chain[length++] = link;
    while (length-- > 0) {
        describe_remembering(chain[length], resolves, &own);
        add_starter(chain[length], &above, &own);
        above = own;
    }

    Parts parts = unpack(call);
    origin->pid = call->pid;
    origin->command_length = parts.header.command;
    memcpy(origin->command, parts.command, parts.header.command);
    memcpy(origin->test, above.test.name, sizeof origin->test);
    origin->phase = above.test.phase;
    origin->stack = above.stack;
}

void call_origin_describe(const CallOrigin *call, Origin *origin) {
    describe(call, true, origin);
}

void call_origin_sketch(const CallOrigin *call, Origin *origin) {
    describe(call, false, origin);
}
