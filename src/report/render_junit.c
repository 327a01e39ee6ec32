/* Three test cases, of which one fails exactly when the run does. */
#include <string.h>

#include "base/escape.h"
#include "src/report/render.h"

typedef struct {
    const char *name;
    Text messages;
    const char *skipped; /* why, or NULL */
    bool failed;
} Case;

static void judge_run(const Options *options, const Outcome *outcome, Case *test) {
    Verdict verdict = verdict_reach(options, outcome);

    test->failed =
        verdict_of_payload(options, outcome).exit_code != 0 || verdict.exit_code == EXIT_UNPROVEN;
    if (test->failed)
        message_add(&test->messages, "suite '%s' ended with status %d (%s)", options->suite,
                    verdict.exit_code, reason_names[verdict.reason]);
    render_ending(options, outcome, &test->messages);
    render_problems(outcome, &test->messages);
}

static void judge_gate(Gate gate, bool checked, Case *test) {
    if (!checked)
        test->skipped = gate == GATE_OFF ? "the gate is off" : "the run did not get that far";
    test->failed = gate == GATE_ENFORCE && test->messages.length > 0;
}

static void add_case(const char *suite, const Case *test, Usec time, Text *out) {
    const char *messages = text_string(&test->messages);

    text_format(out, "    <testcase classname=\"nsrun.%s\" name=\"%s\" time=\"%.3f\">", suite,
                test->name, (double)time / (double)SECOND);
    if (test->skipped) {
        text_format(out, "<skipped message=\"%s\"/>", test->skipped);
    } else if (test->failed) {
        AUTO_FREE char *summary = must_have(strndup(messages, strcspn(messages, "\n")));
        text_add(out, "<failure message=\"");
        escape_xml(out, summary);
        text_add(out, "\">");
        escape_xml(out, messages);
        text_add(out, "</failure>");
    } else if (*messages) {
        text_add(out, "<system-err>");
        escape_xml(out, messages);
        text_add(out, "</system-err>");
    }
    text_add(out, "</testcase>\n");
}

void render_junit(const Options *options, const Outcome *outcome, Text *out) {
    Case cases[] = {{.name = "verdict"}, {.name = "leak-gate"}, {.name = "process-gate"}};
    int failures = 0, skipped = 0;

    judge_run(options, outcome, &cases[0]);
    render_file_leaks(options, outcome, &cases[1].messages);
    judge_gate(options->leak_gate, outcome->files.scanned, &cases[1]);
    render_process_leaks(options, outcome, &cases[2].messages);
    judge_gate(options->process_gate, outcome->leftovers.taken, &cases[2]);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        skipped += cases[i].skipped != NULL;
        failures += !cases[i].skipped && cases[i].failed;
    }

    text_format(out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                "  <testsuite name=\"nsrun.%s\" tests=\"%zu\" failures=\"%d\" errors=\"0\" "
                "skipped=\"%d\" time=\"%.3f\" timestamp=\"%.19s\">\n",
                options->suite, COUNT_OF(cases), failures, skipped,
                (double)outcome->elapsed / (double)SECOND, timestamp_utc(outcome->started).text);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        add_case(options->suite, &cases[i], i == 0 ? outcome->elapsed : 0, out);
        text_free(&cases[i].messages);
    }
    text_add(out, "  </testsuite>\n</testsuites>\n");
}
