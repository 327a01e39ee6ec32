#include "src/runtimes/ruby/ruby.h"

#include "src/runtimes/agents/inbox.h"

static Recognition recognise(const Program *program, void **state, Error *why) {
    (void)why;
    if (!agent_suits(&ruby_agent, program))
        return PROGRAM_FOREIGN;
    *state = inbox_new(true);
    return PROGRAM_READABLE;
}

static void read_threads(void *inbox, const Program *program, const Thread *threads, size_t count,
                         ThreadVisitor visit, void *context) {
    for (size_t i = 0; i < count; i++)
        if (!inbox_visit_tests(inbox, program, threads[i].id, visit, context))
            visit("", THREAD_AT_WORK, &(Reading){0}, context);
}

const Runtime ruby_runtime = {
    .name = "Ruby",
    .versions = "3.0 and later",
    .agent = &ruby_agent,
    .recognise = recognise,
    .forget = inbox_forget,
    .take_note = inbox_take_note,
    .read_call = inbox_read_call,
    .is_running = inbox_is_running,
    .read_threads = read_threads,
};
