/* Many processes can name a test: the runner that is in it, the children that it has started, and
 * the servers that earlier tests have left. Only the first of these may accuse it. So a process is
 * heard only if none above it is in a test, and a whole script or file is accused only if no test
 * inside it is known. */
#include "src/blame/diagnosis.h"

#include <stdlib.h>
#include <string.h>

typedef struct Suspect {
    const SeenProcess *seen;
    struct Suspect *parent; /* NULL at the top of the tree */
    bool is_in_test;        /* one of its own threads is, or it has announced one */
    bool has_test_beneath;
    bool is_listed; /* with the test that it has announced, or is */
} Suspect;

typedef struct {
    const Snapshot *snapshot;
    Store *store;
    Suspect *suspects;
    Description *readings; /* for each of the snapshot's threads */
    HungThreads *items;
    size_t count;
} Diagnosis;

static Suspect *suspect_of(const Diagnosis *diagnosis, const SeenProcess *seen) {
    return &diagnosis->suspects[seen - diagnosis->snapshot->processes];
}

static bool is_beneath_payload(const Diagnosis *diagnosis, const Suspect *suspect) {
    while (suspect && suspect->seen->process.pid != diagnosis->snapshot->payload)
        suspect = suspect->parent;
    return suspect != NULL;
}

static bool is_beneath_test(const Suspect *suspect) {
    do
        suspect = suspect->parent;
    while (suspect && !suspect->is_in_test);
    return suspect != NULL;
}

/* A variable stays as it was in a child that its test has left behind. So it counts only where no
 * process above has anything to say, even if that is only that it is between tests. */
static bool has_announced_test(const Diagnosis *diagnosis, const Suspect *suspect) {
    if (suspect->seen->announced.state != TEST_RUNNING || suspect->seen->is_forked)
        return false;
    for (const Suspect *above = suspect->parent; above; above = above->parent)
        if (above->seen->announced.state != TEST_UNSAID)
            return false;
    return is_beneath_payload(diagnosis, suspect);
}

/* A subshell has the script of its parent, and is no test of its own. An orphan is a server that a
 * finished test has left, even if it has a name like test-server.sh. */
static bool is_running_script(const Diagnosis *diagnosis, const Suspect *suspect) {
    return suspect->seen->script.state == TEST_FILE && !suspect->seen->is_forked &&
           is_beneath_payload(diagnosis, suspect);
}

static void find_suspects(Diagnosis *diagnosis) {
    const Snapshot *snapshot = diagnosis->snapshot;

    for (size_t i = 0; i < snapshot->process_count; i++) {
        Suspect *suspect = &diagnosis->suspects[i];
        suspect->seen = &snapshot->processes[i];
        for (Suspect *earlier = diagnosis->suspects; earlier < suspect; earlier++)
            if (earlier->seen->process.pid == suspect->seen->process.parent)
                suspect->parent = earlier;
        suspect->is_in_test = has_announced_test(diagnosis, suspect);
    }
    for (size_t i = 0; i < snapshot->thread_count; i++)
        if (diagnosis->readings[i].test.state == TEST_RUNNING)
            suspect_of(diagnosis, snapshot->threads[i].process)->is_in_test = true;
    for (size_t i = snapshot->process_count; i-- > 0;) {
        const Suspect *suspect = &diagnosis->suspects[i];
        if (suspect->parent)
            suspect->parent->has_test_beneath |= suspect->is_in_test || suspect->has_test_beneath ||
                                                 is_running_script(diagnosis, suspect);
    }
}

/* The test that a process is in as a whole, or NULL. */
static const Test *test_of_process(const Diagnosis *diagnosis, const Suspect *suspect) {
    const SeenProcess *seen = suspect->seen;

    if (is_beneath_test(suspect))
        return NULL;
    if (has_announced_test(diagnosis, suspect))
        return &seen->announced;
    bool has_closer_test = suspect->is_in_test || suspect->has_test_beneath;
    return is_running_script(diagnosis, suspect) && !has_closer_test ? &seen->script : NULL;
}

static void add(Diagnosis *diagnosis, HungThreads threads, const Stack *stack) {
    Stack tidy = {stack->count, stack->length};

    /* The store keeps equal bytes once, so equal tests and stacks have equal pointers. */
    memcpy(tidy.bytes, stack->bytes, stack->length);
    threads.stack = store_intern(diagnosis->store, &tidy, sizeof tidy);
    threads.test = store_string(diagnosis->store, threads.test);
    for (HungThreads *like = diagnosis->items; like < diagnosis->items + diagnosis->count; like++)
        if (like->test == threads.test && like->phase == threads.phase &&
            like->stack == threads.stack && like->holds_exit == threads.holds_exit) {
            like->count += threads.count;
            return;
        }
    threads.name = store_string(diagnosis->store, threads.name);
    diagnosis->items = array_grow(diagnosis->items, diagnosis->count, sizeof threads);
    diagnosis->items[diagnosis->count++] = threads;
}

static bool has_thread_in_test(const Diagnosis *diagnosis, const SeenProcess *seen) {
    for (size_t i = 0; i < diagnosis->snapshot->thread_count; i++)
        if (diagnosis->snapshot->threads[i].process == seen &&
            diagnosis->readings[i].test.state == TEST_RUNNING)
            return true;
    return false;
}

/* The test that these threads are listed with, or NULL. The test of a whole process goes to those
 * that the runtime finds in a test. If it finds none, it goes to the first threads alone. */
static const char *test_of_threads(const Diagnosis *diagnosis, Suspect *suspect, const Test *own) {
    const Test *whole = test_of_process(diagnosis, suspect);

    if (whole && (own->state == TEST_RUNNING ||
                  (!suspect->is_listed && !has_thread_in_test(diagnosis, suspect->seen)))) {
        suspect->is_listed = true;
        return whole->name;
    }
    bool is_file = own->state == TEST_FILE && !suspect->is_in_test && !suspect->has_test_beneath;
    return (own->state == TEST_RUNNING || is_file) && !is_beneath_test(suspect) ? own->name : NULL;
}

static void add_threads(Diagnosis *diagnosis, const SeenThreads *seen, const Description *reading) {
    Suspect *suspect = suspect_of(diagnosis, seen->process);
    HungThreads threads = {
        .count = seen->count,
        .pid = seen->process->process.pid,
        .name = seen->name,
        .holds_exit = seen->role == THREAD_HOLDS_EXIT,
        .test = test_of_threads(diagnosis, suspect, &reading->test),
        .phase = reading->test.phase,
    };

    if (threads.test || threads.holds_exit || reading->stack.count > 0 ||
        threads.phase != PHASE_UNKNOWN)
        add(diagnosis, threads, &reading->stack);
}

static void add_unlisted_tests(Diagnosis *diagnosis) {
    for (size_t i = 0; i < diagnosis->snapshot->process_count; i++) {
        const Suspect *suspect = &diagnosis->suspects[i];
        const Test *test = suspect->is_listed ? NULL : test_of_process(diagnosis, suspect);
        if (test)
            add(diagnosis,
                (HungThreads){1, suspect->seen->process.pid, "", .test = test->name, test->phase},
                &(Stack){0});
    }
}

static bool runner_waits_to_exit(const Diagnosis *diagnosis) {
    for (size_t i = 0; i < diagnosis->snapshot->thread_count; i++) {
        const SeenThreads *seen = &diagnosis->snapshot->threads[i];
        if ((seen->role == THREAD_EXITING || seen->role == THREAD_HOLDS_EXIT) &&
            seen->process->announced.state != TEST_INHERITED &&
            is_beneath_payload(diagnosis, suspect_of(diagnosis, seen->process)))
            return true;
    }
    return false;
}

static const Hang *conclude(const Diagnosis *diagnosis) {
    Hang *hang =
        store_reserve(diagnosis->store, sizeof *hang + diagnosis->count * sizeof(HungThreads));
    const Project *project = diagnosis->snapshot->project;
    bool has_several_tests = false;

    if (project) {
        hang->landmarks.directory = (char *)store_string(diagnosis->store, project->directory);
        hang->landmarks.repository = (char *)store_string(diagnosis->store, project->root);
    }
    for (size_t i = 0; i < diagnosis->count; i++) {
        const HungThreads *threads = &diagnosis->items[i];
        if (!threads->test)
            continue;
        has_several_tests |= hang->test && hang->test != threads->test;
        hang->test = threads->test;
        hang->items[hang->count++] = *threads;
    }
    hang->is_after_last_test = hang->count == 0 && runner_waits_to_exit(diagnosis);
    if (has_several_tests)
        hang->test = NULL;
    for (size_t i = 0; i < diagnosis->count; i++)
        if (!diagnosis->items[i].test)
            hang->items[hang->count++] = diagnosis->items[i];
    return hang;
}

const Hang *diagnose_hang(const Snapshot *snapshot, bool resolves, Store *store) {
    AUTO_FREE Suspect *suspects = must_have(calloc(snapshot->process_count + 1, sizeof *suspects));
    AUTO_FREE Description *readings =
        must_have(calloc(snapshot->thread_count + 1, sizeof *readings));
    Diagnosis diagnosis = {snapshot, store, suspects, readings};

    for (size_t i = 0; i < snapshot->thread_count; i++)
        call_origin_describe_alone(snapshot->threads[i].reading, resolves, &readings[i]);
    find_suspects(&diagnosis);
    for (size_t i = 0; i < snapshot->thread_count; i++)
        add_threads(&diagnosis, &snapshot->threads[i], &readings[i]);
    add_unlisted_tests(&diagnosis);

    const Hang *hang = conclude(&diagnosis);
    free(diagnosis.items);
    return hang;
}
