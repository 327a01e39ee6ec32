/* A test case for the run and one for each gate. The first fails exactly when the run does. */
#include <string.h>

#include "base/escape.h"
#include "src/report/render.h"

typedef struct {
    char name[32];
    Text messages;
    const char *skipped; /* why, or NULL */
    bool failed;
} Case;

static void judge_run(const Options *options, const Outcome *outcome, Case *test) {
    Verdict verdict = verdict_reach(options, outcome);

    test->failed = verdict.exit_code != 0;
    if (verdict_is_cut_short(verdict))
        render_ending(options, outcome, &test->messages);
    if (test->failed)
        message_add(&test->messages, "suite '%s' ended with status %d (%s)", options->suite,
                    verdict.exit_code, reason_names[verdict.reason]);
    if (!verdict_is_cut_short(verdict))
        render_ending(options, outcome, &test->messages);
    if (verdict_is_cut_short(verdict))
        render_gated_leaks(options, outcome, &test->messages);
    render_blame_gap(options, outcome, &test->messages);
    render_leaks_of_gate(options, outcome, NO_GATE, &test->messages);
    render_problems(outcome, &test->messages);
}

static void judge_gate(const Options *options, const Outcome *outcome, GateId gate, Case *test) {
    GateResult result = verdict_of_gate(options, outcome, gate);

    format_into(test->name, sizeof test->name, "%s-gate", gate_id_names[gate]);
    if (gate_setting(options, gate) == GATE_OFF)
        test->skipped = "the gate is off";
    else if (verdict_is_cut_short(verdict_of_payload(options, outcome)))
        test->skipped = "the run was cut short";
    else if (!result.looked)
        test->skipped = "the run did not get that far";
    if (test->skipped)
        return;
    render_leaks_of_gate(options, outcome, gate, &test->messages);
    if (result.doubt)
        message_add(&test->messages, "the search was incomplete: %s", result.doubt);
    test->failed = result.fails;
}

/* A gate whose kinds all need --blame has no case in a run without it. */
static bool has_case(const Options *options, GateId gate) {
    for (KindId id = 0; id < KIND_COUNT; id++)
        if (leak_kinds[id]->gate == gate && (options->blame || !leak_kinds[id]->needs_blame))
            return true;
    return false;
}

/* Returns how many cases there are. */
static size_t judge(const Options *options, const Outcome *outcome, Case *cases) {
    size_t count = 0;

    judge_run(options, outcome, &cases[count++]);
    for (GateId gate = 0; gate < GATE_COUNT; gate++)
        if (has_case(options, gate))
            judge_gate(options, outcome, gate, &cases[count++]);
    return count;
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
    Case cases[1 + GATE_COUNT] = {{.name = "verdict"}};
    size_t count = judge(options, outcome, cases);
    int failures = 0, skipped = 0;
    AUTO_TEXT Text suite = {0};

    escape_xml(&suite, options->suite);
    for (size_t i = 0; i < count; i++) {
        skipped += cases[i].skipped != NULL;
        failures += !cases[i].skipped && cases[i].failed;
    }

    text_format(out,
                "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
                "  <testsuite name=\"nsrun.%s\" tests=\"%zu\" failures=\"%d\" errors=\"0\" "
                "skipped=\"%d\" time=\"%.3f\" timestamp=\"%.19s\">\n",
                suite.data, count, failures, skipped, (double)outcome->elapsed / (double)SECOND,
                timestamp_utc(outcome->started).text);
    for (size_t i = 0; i < count; i++) {
        add_case(suite.data, &cases[i], i == 0 ? outcome->elapsed : 0, out);
        text_free(&cases[i].messages);
    }
    text_add(out, "  </testsuite>\n</testsuites>\n");
}
