#include "src/leaks/tally.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"

/* What a count by test takes in a report beside the name of its test. */
#define TEST_COUNT_OVERHEAD 64

typedef struct {
    char *key;         /* a letter for the phase, then the test */
    TestCount counted; /* its strings are allocated, but for `test`, which lies in the key */
} TestTally;

static void *copy_bytes(const void *bytes, size_t size) {
    return bytes ? memcpy(must_have(malloc(size)), bytes, size) : NULL;
}

static char *copy_if_any(const char *string) {
    return string ? string_copy(string) : NULL;
}

Sample *sample_hold(Passing *passing) {
    if (!passing->sample) {
        const Leak *leak = passing->leak;
        Sample *sample = passing->sample = must_have(malloc(sizeof *sample));

        *sample = (Sample){*leak, .holders = 1};
        sample->leak.name = string_copy(leak->name);
        sample->leak.path = copy_if_any(leak->path);
        sample->leak.pattern = copy_if_any(leak->pattern);
        sample->leak.origin = copy_bytes(leak->origin, sizeof *leak->origin);
        sample->leak.facts = copy_bytes(leak->facts, leak->facts_size);
    }
    passing->sample->holders++;
    return passing->sample;
}

void sample_drop(Sample *sample) {
    if (!sample || --sample->holders > 0)
        return;
    release_memory(&sample->leak.name);
    release_memory(&sample->leak.path);
    release_memory(&sample->leak.pattern);
    release_memory(&sample->leak.origin);
    release_memory(&sample->leak.facts);
    free(sample);
}

static Frame copy_frame(Frame frame) {
    return (Frame){copy_if_any(frame.file), frame.line, copy_if_any(frame.function)};
}

static void release_test(void *item) {
    TestCount *counted = &((TestTally *)item)->counted;

    release_memory(&counted->example);
    release_memory(&counted->innermost.file);
    release_memory(&counted->innermost.function);
    release_memory(&counted->in_test.file);
    release_memory(&counted->in_test.function);
}

static void count_test(Tally *tally, const TestCount *more) {
    char key[1 + TEST_NAME_SIZE] = "";

    key[0] = (char)('a' + more->phase);
    memcpy(key + 1, more->test, strnlen(more->test, TEST_NAME_SIZE - 1));
    TestTally *test = map_obtain(&tally->tests, key, sizeof *test);
    TestCount *counted = &test->counted;

    counted->test = test->key + 1;
    counted->phase = more->phase;
    counted->count += more->count;
    if (more->example && (!counted->example || strcmp(more->example, counted->example) < 0)) {
        release_test(test);
        counted->example = string_copy(more->example);
        counted->innermost = copy_frame(more->innermost);
        counted->in_test = copy_frame(more->in_test);
    }
}

static bool comes_first(const Tally *tally, const char *name) {
    return !tally->example || strcmp(name, tally->example->leak.name) < 0;
}

/* Test names usually hold the name of their function, of their file, or both. Frames further out
 * than the test may be those of a runner that is part of the project. */
static Frame find_frame_of_test(const Origin *origin) {
    Frame best = stack_at(&origin->stack, 0);
    int best_score = 1;

    for (size_t i = 0; i < origin->stack.count; i++) {
        const Frame frame = stack_at(&origin->stack, i);
        const char *function = frame.function + strlen(frame.function);
        /* A function may be qualified in another way than the test is. */
        while (function > frame.function && !strchr(".:#", function[-1]))
            function--;
        int score = (*function && strstr(origin->test, function)) +
                    2 * (strstr(origin->test, path_name(frame.file)) != NULL);
        if (score >= best_score) {
            best = frame;
            best_score = score;
        }
    }
    return best;
}

void tally_add(Tally *tally, Passing *passing) {
    const Leak *leak = passing->leak;
    const Origin *origin = leak->origin;
    TestCount one = {origin ? origin->test : "", origin ? origin->phase : PHASE_UNKNOWN, 1,
                     leak->name};

    if (origin && origin->stack.count > 0) {
        one.innermost = stack_at(&origin->stack, 0);
        one.in_test = find_frame_of_test(origin);
    }
    count_test(tally, &one);
    tally->count++;
    size_add(&tally->size, passing->size);
    if (comes_first(tally, leak->name)) {
        sample_drop(tally->example);
        tally->example = sample_hold(passing);
    }
}

void tally_add_unnamed(Tally *tally, uint64_t count) {
    count_test(tally, &(TestCount){"", PHASE_UNKNOWN, count});
    tally->count += count;
}

void tally_merge(Tally *into, const Tally *from) {
    if (from->count == 0)
        return;
    for (size_t i = 0; i < from->tests.count; i++)
        count_test(into, &((const TestTally *)from->tests.items[i])->counted);
    into->count += from->count;
    size_add(&into->size, from->size);
    if (from->example && comes_first(into, from->example->leak.name)) {
        sample_drop(into->example);
        into->example = from->example;
        into->example->holders++;
    }
}

void tally_free(Tally *tally) {
    sample_drop(tally->example);
    map_free(&tally->tests, release_test);
}

static int compare_tests(const void *left, const void *right) {
    const TestCount *a = &(*(TestTally *const *)left)->counted;
    const TestCount *b = &(*(TestTally *const *)right)->counted;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    int order = strcmp(a->test, b->test);
    return order != 0 ? order : (int)a->phase - (int)b->phase;
}

static Frame store_frame(Store *store, Frame frame) {
    return (Frame){store_string(store, frame.file), frame.line,
                   store_string(store, frame.function)};
}

static size_t length_if_any(const char *string) {
    return string ? strlen(string) : 0;
}

static size_t room_for(const TestCount *counted) {
    return TEST_COUNT_OVERHEAD + strlen(counted->test) + length_if_any(counted->example) +
           length_if_any(counted->innermost.function) + length_if_any(counted->in_test.function);
}

TestCounts tally_store_tests(Tally *tally, Store *store, size_t *room) {
    TestTally **tests = (TestTally **)tally->tests.items;
    size_t count = 0;

    map_sort(&tally->tests, compare_tests);
    for (; count < tally->tests.count && room_for(&tests[count]->counted) <= *room; count++)
        *room -= room_for(&tests[count]->counted);

    TestCount *items = store_reserve(store, count * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        const TestCount *counted = &tests[i]->counted;
        items[i] = (TestCount){
            store_string(store, counted->test),
            counted->phase,
            counted->count,
            store_string(store, counted->example),
            store_frame(store, counted->innermost),
            store_frame(store, counted->in_test),
        };
    }
    return (TestCounts){items, count};
}
