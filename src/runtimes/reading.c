#include "src/runtimes/reading.h"

#include <stdio.h>
#include <string.h>

/* C++ and Rust can have names of many kilobytes, which would leave no room for other frames. */
#define FUNCTION_LENGTH_MAX 160

const char *const phase_names[] = {
    [PHASE_SETUP] = "setup",
    [PHASE_TEARDOWN] = "teardown",
    [PHASE_SHARED_SETUP] = "shared-setup",
    [PHASE_SHARED_TEARDOWN] = "shared-teardown",
    [PHASE_IMPORT] = "import",
};

bool stack_add(Stack *stack, Frame frame) {
    size_t file = strlen(frame.file), function = strnlen(frame.function, FUNCTION_LENGTH_MAX);
    size_t size = sizeof frame.line + file + 1 + function + 1;

    if (stack->count == STACK_FRAMES_MAX || size > sizeof stack->bytes - stack->length)
        return false;
    char *at = mempcpy(stack->bytes + stack->length, &frame.line, sizeof frame.line);
    at = mempcpy(at, frame.file, file + 1);
    *(char *)mempcpy(at, frame.function, function) = '\0';
    stack->length += size;
    stack->count++;
    return true;
}

Frame stack_at(const Stack *stack, size_t index) {
    const char *at = stack->bytes;

    for (Frame frame;; index--) {
        memcpy(&frame.line, at, sizeof frame.line);
        frame.file = at + sizeof frame.line;
        frame.function = frame.file + strlen(frame.file) + 1;
        if (index == 0)
            return frame;
        at = frame.function + strlen(frame.function) + 1;
    }
}

void stack_cut(Stack *stack, size_t count) {
    if (count >= stack->count)
        return;
    Frame first_dropped = stack_at(stack, count);
    stack->length = (size_t)(first_dropped.file - stack->bytes) - sizeof first_dropped.line;
    stack->count = count;
}

void reading_add_frame(Reading *reading, const Project *project, const char *path, unsigned line,
                       const char *function) {
    char file[PATH_MAX];

    if (line > 0 && reading->stack.count < STACK_FRAMES_MAX && project_owns(project, path, file))
        stack_add(&reading->stack, (Frame){file, line, function});
}

void test_set(Test *test, TestState state, const char *format, ...) {
    va_list arguments;

    test->state = state;
    va_start(arguments, format);
    (void)vsnprintf(test->name, sizeof test->name, format, arguments);
    va_end(arguments);
}
