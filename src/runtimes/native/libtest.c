/* Rust's own harness runs each test on a thread that it names after the test. The kernel keeps only
 * the first 15 bytes of that name. The whole of it is in the thread's handle, to which one of its
 * thread-local variables points. Rust changes those layouts freely, so the variables are searched
 * for a handle whose name starts with what the kernel has. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "src/runtimes/native/runner.h"
#include "src/runtimes/native/source.h"

#define CONTROL_BLOCK_DISTANCE_MAX ((uint64_t)256 << 10)
#define VARIABLES_SIZE 4096
#define MARK_SHIFT 48

/* The thread's control block lies above its stack, and starts with its own address. */
static uint64_t find_control_block(Peek *memory, uint64_t from) {
    uint64_t words[2];

    for (uint64_t at = from & ~UINT64_C(7); at - from + 8 < CONTROL_BLOCK_DISTANCE_MAX; at += 8) {
        if (peek_bytes(memory, at, words, sizeof words) < 0)
            return 0;
        if (words[0] == at && words[1] != at && runner_may_be_pointer(words[1]))
            return at;
    }
    return 0;
}

/* The name is a pointer and a size that counts the NUL, after two reference counts and an id at
 * most. */
static bool read_name_in_handle(Peek *memory, uint64_t handle, const char *start,
                                char name[TEST_NAME_SIZE]) {
    uint64_t words[6];

    if (peek_bytes(memory, handle, words, sizeof words) < 0)
        return false;
    for (size_t i = 0; i + 1 < COUNT_OF(words); i++) {
        uint64_t size = words[i + 1];
        if (size > strlen(start) && size <= TEST_NAME_SIZE && words[i] > TEST_NAME_SIZE &&
            peek_bytes(memory, words[i], name, size) == 0 && strnlen(name, size) == size - 1 &&
            strncmp(name, start, THREAD_NAME_SIZE - 1) == 0)
            return true;
    }
    return false;
}

/* The executable's thread-local variables lie directly below the control block, which is the test's
 * handle. A thread lets go of its own handle when it ends. */
static void read_name(Peek *memory, const char *start, Test *test) {
    char name[TEST_NAME_SIZE];
    uint64_t word;

    for (uint64_t below = 8; test->handle && below <= VARIABLES_SIZE; below += 8) {
        if (peek_bytes(memory, test->handle - below, &word, sizeof word) < 0)
            return;
        if (runner_may_be_pointer(word) && read_name_in_handle(memory, word, start, name)) {
            test_set(test, TEST_RUNNING, "%s", name);
            return;
        }
    }
}

/* Where the return address into the test's closure lies, with 16 bits of its value on top. */
static uint64_t mark_of_call(Peek *memory, uint64_t slot) {
    return slot | peek_word(memory, slot) << MARK_SHIFT;
}

static void read_test(const Program *program, const Thread *thread, const Walk *walk, Test *test) {
    char start[THREAD_NAME_SIZE];

    thread_read_name(thread, start);
    test->handle = start[0] ? find_control_block(program->memory, walk->runner.top) : 0;
    read_name(program->memory, start, test);
    /* Before Rust 1.67, tests that run one at a time use the main thread. Such a test is named only
     * later, by a symbol. It is running for as long as that call is on the stack. */
    if (!test->name[0])
        test->handle = mark_of_call(program->memory, walk->outer_sps[1] - 8);
}

static bool is_running(Peek *memory, const Test *test) {
    Test now = {.handle = test->handle};

    if (!test->name[0])
        return mark_of_call(memory, test->handle % (UINT64_C(1) << MARK_SHIFT)) == test->handle;
    read_name(memory, test->name, &now);
    return string_equal(now.name, test->name);
}

/* In a debug build, the harness calls FnOnce::call_once, which calls a closure with a symbol like
 * _ZN5crate6module4test11{{closure}}. */
static void name_by_symbol(const CodePlace *places, size_t count, Test *test) {
    static const char closure[] = "28_$u7b$$u7b$closure$u7d$$u7d$17h";
    AUTO_TEXT Text name = {0};

    if (test->name[0] || count < 2 || count == WALK_FRAMES_MAX)
        return;
    const char *at = string_after(source_symbol(places[count - 2]), "_ZN");
    for (size_t part = 0; at && isdigit((unsigned char)*at); part++) {
        char *text;
        size_t length = strtoul(at, &text, 10);

        if (string_after(at, closure) && part > 1) {
            test_set(test, TEST_RUNNING, "%s", name.data);
            return;
        }
        if (strnlen(text, length) < length || memchr(text, '$', length))
            return;
        if (part > 0)
            text_format(&name, "%s%.*s", part > 1 ? "::" : "", (int)length, text);
        at = text + length;
    }
}

/* #[test] wraps the function in a closure, whose line is only that of the function's name. */
static void drop_wrapper(Stack *stack) {
    if (stack->count < 2 || stack->count == STACK_FRAMES_MAX)
        return;
    const char *outermost = stack_at(stack, stack->count - 1).function;
    if (string_equal(outermost, "{closure#0}") || string_equal(outermost, "{{closure}}"))
        stack_cut(stack, stack->count - 1);
}

static void resolve(const CodePlace *places, size_t count, Reading *reading) {
    name_by_symbol(places, count, &reading->test);
    drop_wrapper(&reading->stack);
}

const Runner libtest_runner = {read_test, is_running, resolve};
