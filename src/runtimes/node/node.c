/* Nearly all that is known of a Node.js process comes from its agent. Without one, there is only
 * the file that `node --test` has started a process for. */
#include "src/runtimes/node/node.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/path.h"
#include "base/process_detail.h"
#include "src/runtimes/agents/inbox.h"

#define LIST_SIZE_MAX ((size_t)8 << 20)

/* The handle of `file`. No agent uses it. */
#define WHOLE_PROCESS 0

typedef struct {
    Inbox *inbox;
    char *file;     /* that `node --test` started this process for, or NULL */
    bool is_runner; /* it is `node --test` itself */
} Node;

/* Whether one of the strings in such a list as /proc/PID/cmdline starts so. */
static bool list_has(const Text *list, const char *start, size_t length) {
    for (size_t at = 0; at < list->length; at += strlen(list->data + at) + 1)
        if (strncmp(list->data + at, start, length) == 0)
            return true;
    return false;
}

static bool asks_for_tests(const Text *command) {
    return list_has(command, "--test", sizeof "--test");
}

/* All that a test starts inherits the variable, so the parent must be the runner. */
static bool is_child_of_runner(const Program *program) {
    AUTO_TEXT Text environment = {0}, command = {0};
    Process process;
    uint64_t inode;

    return file_read_at(program->dir, "environ", LIST_SIZE_MAX, &environment) == 0 &&
           list_has(&environment, "NODE_TEST_CONTEXT=", strlen("NODE_TEST_CONTEXT=")) &&
           process_read_stat(program->pid, &process) == 0 &&
           process_read_file(process.parent, "cmdline", &command, &inode) == 0 &&
           asks_for_tests(&command);
}

/* The runner puts the file last. It is named as the agent names it, from the working directory. */
static char *find_test_file(const Program *program, const Text *command) {
    const char *last = command->length ? memrchr(command->data, '\0', command->length - 1) : NULL;
    char directory[PATH_MAX];

    if (!last || !last[1] || !is_child_of_runner(program) ||
        !program_read_link(program, "cwd", directory))
        return NULL;
    const char *inner = path_beneath(last + 1, directory);
    return string_copy(inner ? inner : last + 1);
}

static Recognition recognise(const Program *program, void **state, Error *why) {
    AUTO_TEXT Text command = {0};

    (void)why;
    if (!agent_suits(&node_agent, program))
        return PROGRAM_FOREIGN;
    (void)file_read_at(program->dir, "cmdline", LIST_SIZE_MAX, &command);
    Node *node = must_have(malloc(sizeof *node));
    *node = (Node){inbox_new(false), find_test_file(program, &command), asks_for_tests(&command)};
    *state = node;
    return PROGRAM_READABLE;
}

static void forget(void *state) {
    Node *node = state;

    inbox_forget(node->inbox);
    free(node->file);
    free(node);
}

static void take_note(void *state, const Thread *thread, const char *text) {
    inbox_take_note(((Node *)state)->inbox, thread, text);
}

static void fall_back_to_file(const Node *node, Test *test) {
    if (!node->file || test->name[0])
        return;
    test_set(test, TEST_FILE, "%s", node->file);
    test->handle = WHOLE_PROCESS;
}

static void read_call(void *state, const Program *program, const Thread *thread, Reading *reading) {
    const Node *node = state;

    inbox_read_call(node->inbox, program, thread, reading);
    fall_back_to_file(node, &reading->test);
}

static bool is_running(void *state, const Program *program, const Test *test) {
    return test->handle == WHOLE_PROCESS || inbox_is_running(((Node *)state)->inbox, program, test);
}

static bool waits_for_events(const Thread *thread) {
    Registers registers;

    if (!thread_read_registers(thread, &registers))
        return false;
#ifdef SYS_epoll_wait
    if (registers.call == SYS_epoll_wait)
        return true;
#endif
    return registers.call == SYS_epoll_pwait;
}

/* For a thread that runs JavaScript, and is in no test that the agent has told of. */
static ThreadRole role_outside_tests(const Node *node, const Thread *thread) {
    if (!waits_for_events(thread))
        return THREAD_AT_WORK;
    if (inbox_has_run_tests(node->inbox, thread->id))
        return THREAD_EXITING;
    return node->is_runner ? THREAD_IDLE : THREAD_AT_WORK;
}

static void read_threads(void *state, const Program *program, const Thread *threads, size_t count,
                         ThreadVisitor visit, void *context) {
    const Node *node = state;

    for (const Thread *thread = threads; thread < threads + count; thread++) {
        Reading reading = {0};

        if (inbox_visit_tests(node->inbox, program, thread->id, visit, context))
            continue;
        if (!inbox_read_file(node->inbox, thread->id, &reading.test) &&
            thread->id != program->pid) {
            visit("", THREAD_IDLE, &reading, context);
            continue;
        }
        ThreadRole role = role_outside_tests(node, thread);
        if (role == THREAD_EXITING)
            reading.test = (Test){TEST_NONE};
        else
            fall_back_to_file(node, &reading.test);
        visit("", role, &reading, context);
    }
}

const Runtime node_runtime = {
    .name = "Node.js",
    .versions = "18 and later",
    .restarts_calls = true,
    .agent = &node_agent,
    .recognise = recognise,
    .forget = forget,
    .take_note = take_note,
    .read_call = read_call,
    .is_running = is_running,
    .read_threads = read_threads,
};
