/* Each line of the input is one step in a process that has an agent. Its first byte chooses the
 * thread and the step, and the rest is a note or the path of a call. */
#include <stdlib.h>
#include <string.h>

#include "src/runtimes/agents/inbox.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static char root[] = "/";
static const Project project = {root, root};

static void check(const char *name, ThreadRole role, const Reading *reading, void *context) {
    const Test *test = &reading->test;
    bool is_named = test->state != TEST_UNSAID && test->state != TEST_NONE;

    (void)name;
    (void)role;
    (void)context;
    if (is_named != (test->name[0] != '\0') || test->phase > PHASE_IMPORT)
        abort();
    for (size_t i = 0; i < reading->stack.count; i++) {
        Frame frame = stack_at(&reading->stack, i);
        if (frame.line == 0 || frame.file[0] == '\0' || frame.file[0] == '/')
            abort();
    }
}

static void take_step(Inbox *inbox, unsigned choice, const char *text) {
    const Program program = {.pid = 1, .dir = -1, .project = &project};
    Thread thread = {.id = 1 + (pid_t)(choice % 2), .dir = -1, .path = *text ? text : NULL};
    Reading reading = {0};

    if (choice / 2 % 4 > 0) {
        inbox_take_note(inbox, &thread, text);
        return;
    }
    inbox_read_call(inbox, &program, &thread, &reading);
    check("", THREAD_AT_WORK, &reading, NULL);
    (void)inbox_is_running(inbox, &program, &reading.test);
    (void)inbox_visit_tests(inbox, &program, thread.id, check, NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *input = must_have(strndup((const char *)data, size));
    Inbox *inbox = inbox_new(size % 2);

    for (char *rest = input, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            take_step(inbox, (unsigned char)*line, line + 1);
    inbox_forget(inbox);
    return 0;
}
