#include "src/run/publish.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/json.h"
#include "base/path.h"
#include "src/report/render.h"
#include "src/run/sentinel.h"
#include "src/run/watch.h"

static int open_trace(Run *run, Error *error) {
    const char *path = run->options->trace;
    if (!path)
        return 0;
    run->trace = file_open_for_adding(path);
    if (run->trace < 0)
        return FAIL(error, errno, "cannot write --trace %s: %m; name a file that you can write",
                    path);
    return 0;
}

static int open_keep(Run *run, Error *error) {
    const char *path = run->options->keep;
    if (!path)
        return 0;
    int r = path_make_directories(path, 0777);
    if (r == 0)
        run->keep = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (r == 0 && (run->keep < 0 || faccessat(run->keep, ".", W_OK | X_OK, 0) < 0))
        r = negative_errno();
    if (r < 0)
        return FAIL(error, r, "cannot use --keep %s: %m; name a directory that you can write",
                    path);
    return 0;
}

int publish_open(Run *run, Error *error) {
    const Options *options = run->options;
    Destination *outputs = run->outputs;
    bool failed = false;

    failed |= open_trace(run, error) < 0;
    failed |= open_keep(run, error) < 0;
    failed |= destination_open_file(&outputs[OUTPUT_JUNIT], "--junit", options->junit, error) < 0;
    if (!options->report && !options->history && options->report_fd < 0)
        return failed ? -EINVAL : 0;
    if (jansson_load(error) < 0)
        return -ELIBACC;
    failed |= destination_open_descriptor(&outputs[OUTPUT_REPORT_FD], "--report-fd",
                                          options->report_fd, error) < 0;
    failed |=
        destination_open_log(&outputs[OUTPUT_HISTORY], "--history", options->history, error) < 0;
    failed |=
        destination_open_file(&outputs[OUTPUT_REPORT], "--report", options->report, error) < 0;
    return failed ? -EINVAL : 0;
}

/* A pipe that is ready takes PIPE_BUF bytes without blocking. */
static int write_stream(Run *run, int fd, const Text *text) {
    for (size_t done = 0; done < text->length;) {
        size_t left = text->length - done;
        if (!watch_until_ready(run, fd, POLLOUT))
            return -ETIMEDOUT;
        ssize_t written = write(fd, text->data + done, left < PIPE_BUF ? left : PIPE_BUF);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return negative_errno();
        done += written < 0 ? 0 : (size_t)written;
    }
    return 0;
}

void publish_text(Run *run, const Text *text) {
    (void)write_stream(run, STDERR_FILENO, text);
}

static void write_output(Run *run, Output output) {
    const Destination *destination = &run->outputs[output];
    AUTO_TEXT Text content = {0};
    Error problem;

    if (output == OUTPUT_JUNIT)
        render_junit(run->options, run->outcome, &content);
    else
        render_json(run->options, run->outcome, &content);
    int r =
        destination->kind == DESTINATION_STREAM
            ? write_stream(run, destination->fd, &content)
            : destination_write(destination, &content, run->outcome->id, 0666 & ~run->caller.umask);
    if (r < 0) {
        (void)FAIL(&problem, r,
                   "cannot write %s%s%s: %m; check the space and the permissions there",
                   destination->option, *destination->path ? " " : "", destination->path);
        outcome_add_problem(run->outcome, &problem);
    }
}

static void write_outputs(Run *run) {
    size_t problems = run->outcome->problem_count;

    for (Output output = 0; output < OUTPUT_COUNT; output++) {
        if (run->outputs[output].kind != DESTINATION_NONE && !run->ledger->published[output])
            write_output(run, output);
        run->ledger->published[output] = true;
    }
    /* One that failed has changed the verdict. */
    for (Output output = 0; output < OUTPUT_COUNT; output++)
        if (run->outputs[output].kind == DESTINATION_FILE && run->outcome->problem_count > problems)
            write_output(run, output);
}

static void print_messages(Run *run) {
    AUTO_TEXT Text text = {0};
    const char *github = getenv("GITHUB_ACTIONS");

    render_messages(run->options, run->outcome, &text);
    if (github && string_equal(github, "true"))
        render_annotations(run->options, run->outcome, &text);
    publish_text(run, &text);
}

void publish(Run *run) {
    Ledger *ledger = run->ledger;
    Error problem;

    if (run->sentinel && sentinel_check_output(run->sentinel, &problem) < 0)
        outcome_add_problem(run->outcome, &problem);
    if (!ledger->concluded)
        run->outcome->elapsed = clock_now() - ledger->began;
    ledger->concluded = true;
    write_outputs(run);
    if (!ledger->printed)
        print_messages(run);
    ledger->printed = true;
}
