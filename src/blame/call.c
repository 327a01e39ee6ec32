#include "src/blame/call.h"

#include <linux/audit.h>
#include <string.h>

#include "base/escape.h"
#include "base/process_detail.h"
#include "src/blame/hook.h"
#include "src/leaks/match.h"

uint64_t call_argument(const Call *call, unsigned position) {
    const struct seccomp_data *data = &call->notice->data;
    if (position == 0)
        return 0;
    return data->arch & __AUDIT_ARCH_64BIT ? data->args[position - 1]
                                           : (uint32_t)data->args[position - 1];
}

/* A bad address or an overlong path will fail the call itself, so nothing is missed there. */
bool call_check(Call *call, int result) {
    if (result < 0 && result != -EFAULT && result != -ENAMETOOLONG && call->failure == 0)
        call->failure = result;
    return result >= 0;
}

CallOrigin *call_identify(Call *call) {
    const CallShape *shape = call->shape;
    char path[PATH_MAX];

    if (call->origin)
        return call->origin;
    uint64_t address = call_argument(call, shape->new_path ? shape->new_path : shape->path);
    bool has_path = address && peek_string(call->caller->memory, address, path, sizeof path) == 0;
    call->origin = tracker_identify(call->notebook->tracker, call->caller, has_path ? path : NULL);
    return call->origin;
}

bool call_begin_noting(const Call *call) {
    Notebook *notebook = call->notebook;

    if (!hook_call_is_waiting(notebook->listener, call->notice))
        return false;
    pthread_mutex_lock(&notebook->lock);
    if (!notebook->closed)
        return true;
    pthread_mutex_unlock(&notebook->lock);
    return false;
}

void call_end_noting(const Call *call) {
    pthread_mutex_unlock(&call->notebook->lock);
}

/* The kernel shows the command line even of a process that may not be read. */
static Strings read_arguments(const Call *call) {
    char command[4096];
    Strings arguments = {0};
    Process process;

    if (process_read_stat((pid_t)call->notice->pid, &process) < 0)
        return arguments;
    size_t length = process_command(&process, command, sizeof command - 1);
    command[length] = '\0';
    for (size_t at = 0; at < length; at += strlen(command + at) + 1)
        strings_add(&arguments, command + at);
    return arguments;
}

static bool is_allowed(const Strings *patterns, const Strings *arguments) {
    for (size_t i = 0; i < patterns->count; i++)
        if (pattern_covers_process(patterns->items[i], arguments))
            return true;
    return false;
}

static void explain_doubt(const Call *call, const Strings *arguments, const char *cause,
                          Error *why) {
    AUTO_FREE char *program = process_program(arguments), *script = process_script(arguments);
    AUTO_TEXT Text glob = {0}, word = {0};

    escape_glob(&glob, script ? script : program);
    escape_shell(&word, text_string(&glob));
    error_set(why, "pid %u (%s) %s%s%s", call->notice->pid, program, cause,
              glob.length ? ", or if it leaves nothing behind, pass --allow-process " : "",
              glob.length ? text_string(&word) : "");
}

void call_cast_doubt(const Call *call, const char *cause) {
    Strings arguments = read_arguments(call);
    Error why;

    explain_doubt(call, &arguments, cause, &why);
    if (!is_allowed(call->notebook->allowed_processes, &arguments) && call_begin_noting(call)) {
        blame_fall_short(call->notebook->status, &why);
        call_end_noting(call);
    }
    strings_free(&arguments);
}
