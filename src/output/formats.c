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

static int to_github_summary(Destination *to, const Plan *plan, Error *error) {
    char *path = getenv("GITHUB_STEP_SUMMARY");

    (void)error;
    *to = (Destination){path && *path ? DESTINATION_TRACE : DESTINATION_NONE, .plan = plan,
                        .path = path};
    return 0;
}

/* https://no-color.org describes the variable. */
static bool stderr_takes_colour(void) {
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

    return !(no_colour && *no_colour) && !(terminal && string_equal(terminal, "dumb")) &&
           isatty(STDERR_FILENO);
}

/* nsrun never sees what the suite writes to a terminal, and so cannot know whether its last line
 * was ended. An empty line before the messages does no harm if it was. */
static void render_for_stderr(const Options *options, const Outcome *outcome, Text *out) {
    AUTO_TEXT Text messages = {0};

    render_messages(&(Page){options, outcome, &messages, stderr_takes_colour()});
    if (messages.length > 0 && course_payload_ran(&outcome->course) && isatty(STDERR_FILENO))
        text_add(out, "\n");
    text_add(out, text_string(&messages));
}

const Format formats[FORMAT_COUNT] = {
    [FORMAT_REPORT] = {to_report, render_json, .needs_json = true},
    [FORMAT_JUNIT] = {to_junit, render_junit},
    [FORMAT_HISTORY] = {to_history, render_json, .needs_json = true},
    [FORMAT_REPORT_FD] = {to_report_fd, render_json, .needs_json = true},
    [FORMAT_MESSAGES] = {to_stderr, render_for_stderr, .is_for_people = true},
    [FORMAT_ANNOTATIONS] = {to_github_log, render_annotations, .is_for_people = true},
    [FORMAT_SUMMARY] = {to_github_summary, render_summary, .is_for_people = true},
};
