#include "src/output/formats.h"

#include <stdlib.h>
#include <unistd.h>

#include "src/report/render.h"

static int to_report(Destination *to, const Plan *plan, Error *error) {
    return destination_prepare(to, DESTINATION_FILE, "--report", plan->options->report, plan,
                               error);
}

static int to_junit(Destination *to, const Plan *plan, Error *error) {
    return destination_prepare(to, DESTINATION_FILE, "--junit", plan->options->junit, plan, error);
}

static int to_history(Destination *to, const Plan *plan, Error *error) {
    return destination_prepare(to, DESTINATION_LOG, "--history", plan->options->history, plan,
                               error);
}

static int to_report_fd(Destination *to, const Plan *plan, Error *error) {
    return destination_adopt(to, "--report-fd", plan->options->report_fd, error);
}

static int to_stderr(Destination *to, const Plan *plan, Error *error) {
    (void)plan;
    (void)error;
    *to = (Destination){DESTINATION_STREAM, .fd = STDERR_FILENO};
    return 0;
}

static int to_github_log(Destination *to, const Plan *plan, Error *error) {
    const char *github = getenv("GITHUB_ACTIONS");

    *to = (Destination){DESTINATION_NONE};
    return github && string_equal(github, "true") ? to_stderr(to, plan, error) : 0;
}

const Format formats[FORMAT_COUNT] = {
    [FORMAT_REPORT] = {to_report, render_json, .needs_json = true},
    [FORMAT_JUNIT] = {to_junit, render_junit},
    [FORMAT_HISTORY] = {to_history, render_json, .needs_json = true},
    [FORMAT_REPORT_FD] = {to_report_fd, render_json, .needs_json = true},
    [FORMAT_MESSAGES] = {to_stderr, render_messages, .is_for_people = true},
    [FORMAT_ANNOTATIONS] = {to_github_log, render_annotations, .is_for_people = true},
};
