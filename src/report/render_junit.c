/* JUnit: a case for the run, which fails exactly when the run does, a case for each gate, and one
 * for each test that leaked.
 *
 * GitLab shows the text of a case only if it failed or was skipped, and Jenkins cuts that of one
 * that passed. So a test whose leaks are only reported is a skipped case. Both know a case by its
 * class and its name, and GitLab shows only one of several that share them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "base/map.h"
#include "src/report/render.h"

typedef enum {
    CASE_PASSED,
    CASE_FAILED,
    CASE_SKIPPED
} CaseResult;

typedef struct {
    char *name;
    CaseResult result;
    Text messages;
    const char *why_skipped; /* for one that has no messages */
    Frame place;             /* `file` is NULL if it is unknown */
} Case;

static void judge_run(const Options *options, const Outcome *outcome, Case *run) {
    const Verdict verdict = verdict_reach(options, outcome);
    const Page page = {options, outcome, &run->messages};
    const bool cut_short = verdict_is_cut_short(verdict);

    run->result = verdict.exit_code != 0 ? CASE_FAILED : CASE_PASSED;
    if (cut_short)
        render_ending(&page);
    else if (verdict_of_payload(options, outcome).exit_code == 0)
        render_verdict(&page);
    if (verdict.exit_code != 0)
        message_add(page.out, "suite '%s' ended with status %d (%s)", options->suite,
                    verdict.exit_code, reason_names[verdict.reason]);
    if (cut_short)
        render_leaks(&page, kinds_with_a_gate());
    else
        render_ending(&page);
    render_blame_gap(options, outcome, page.out);
    render_leaks(&page, kinds_of_gate(NO_GATE));
    render_advice(&page, kinds_of_gate(NO_GATE));
    render_problems(outcome, page.out);
}

static void judge_gate(const Options *options, const Outcome *outcome, GateId gate, Case *test) {
    const GateResult result = verdict_of_gate(options, outcome, gate);
    const Page page = {options, outcome, &test->messages};

    if (gate_setting(options, gate) == GATE_OFF)
        test->why_skipped = "the gate is off";
    else if (was_cut_short(options, outcome))
        test->why_skipped = "the run was cut short";
    else if (!result.looked)
        test->why_skipped = "the run did not get that far";
    if (test->why_skipped) {
        test->result = CASE_SKIPPED;
        return;
    }
    test->result = result.fails ? CASE_FAILED : CASE_PASSED;
    render_leaks(&page, kinds_of_gate(gate));
    render_advice(&page, kinds_of_gate(gate));
    if (result.doubt)
        message_add(page.out, "the search was incomplete: %s", result.doubt);
}

/* A gate whose kinds all need --blame has no case in a run without it. */
static bool has_case(const Options *options, GateId gate) {
    for (KindId id = 0; id < KIND_COUNT; id++)
        if (leak_kinds[id]->gate == gate && (options->blame || !leak_kinds[id]->needs_blame))
            return true;
    return false;
}

static void judge_run_and_gates(const Options *options, const Outcome *outcome, Map *cases) {
    judge_run(options, outcome, map_obtain(cases, "verdict", sizeof(Case)));
    for (GateId gate = 0; gate < GATE_COUNT; gate++) {
        AUTO_FREE char *name = string_format("%s-gate", gate_id_names[gate]);
        if (has_case(options, gate))
            judge_gate(options, outcome, gate, map_obtain(cases, name, sizeof(Case)));
    }
}

/* What a shared fixture or an import leaves is not the fault of the test that happened to need it
 * first, so it gets a case of its own. */
static char *name_of_case(const TestCount *counted) {
    AUTO_TEXT Text name = {0};

    if (counted->phase <= PHASE_TEARDOWN)
        return string_copy(counted->test);
    show_test(counted->test, counted->phase, &name);
    return string_copy(name.data);
}

static void add_leaks_of_test(const Page *page, const LeakKind *kind, const TestCount *counted) {
    AUTO_TEXT Text line = {0};
    AUTO_TEXT Text place = {0};

    show_count(kind, counted->count, &line);
    text_format(&line, "%s", counted->count == 1 ? ": " : ", such as ");
    escape_name(&line, counted->example);
    page_add(page, STYLE_PLAIN, "%s", line.data);
    if (counted->innermost.file) {
        show_frame(&page->outcome->landmarks, counted->innermost, &place);
        page_add(page, STYLE_PLAIN, "  at %s", place.data);
    }
    line.length = 0;
    show_test(counted->test, counted->phase, &line);
    page_add(page, STYLE_PLAIN, "  %s %s", kind->verb, line.data);
}

static void judge_tests(const Options *options, const Outcome *outcome, KindId id, Map *cases) {
    const TestCounts *tests = &leaks_of(&outcome->leaks, id)->by_test;
    const LeakKind *kind = leak_kinds[id];

    for (size_t i = 0; kind->gate != NO_GATE && i < tests->count; i++) {
        const TestCount *counted = &tests->items[i];
        AUTO_FREE char *name = name_of_case(counted);
        if (!*name)
            continue;
        Case *test = map_obtain(cases, name, sizeof *test);
        if (test->result != CASE_FAILED)
            test->result =
                gate_setting(options, kind->gate) == GATE_ENFORCE ? CASE_FAILED : CASE_SKIPPED;
        if (!test->place.file)
            test->place = counted->in_test;
        add_leaks_of_test(&(Page){options, outcome, &test->messages}, kind, counted);
    }
}

static void add_attribute(const char *name, const char *value, Text *out) {
    text_format(out, " %s=\"", name);
    escape_xml(out, value);
    text_add(out, "\"");
}

static void add_element(const char *tag, const char *message, const char *body, Text *out) {
    text_format(out, "<%s", tag);
    if (message)
        add_attribute("message", message, out);
    text_add(out, ">");
    escape_xml(out, body);
    text_format(out, "</%s>", tag);
}

static void add_case(const char *class_name, const Case *test, Usec time, Text *out) {
    const char *messages = text_string(&test->messages);
    AUTO_FREE char *first_line = must_have(strndup(messages, strcspn(messages, "\n")));

    text_add(out, "    <testcase");
    add_attribute("classname", class_name, out);
    add_attribute("name", test->name, out);
    if (test->place.file) {
        add_attribute("file", test->place.file, out);
        text_format(out, " line=\"%u\"", test->place.line);
    }
    text_format(out, " time=\"%.3f\">", (double)time / (double)SECOND);
    if (test->result == CASE_FAILED)
        add_element("failure", first_line, messages, out);
    if (test->result == CASE_SKIPPED)
        add_element("skipped", test->why_skipped ? test->why_skipped : first_line, messages, out);
    if (test->result != CASE_FAILED && *messages)
        add_element("system-err", NULL, messages, out);
    text_add(out, "</testcase>\n");
}

static size_t count_cases(const Map *cases, CaseResult result) {
    size_t count = 0;

    for (size_t i = 0; i < cases->count; i++)
        count += ((const Case *)cases->items[i])->result == result;
    return count;
}

static void release_case(void *item) {
    text_free(&((Case *)item)->messages);
}

void render_junit(const Options *options, const Outcome *outcome, Text *out) {
    AUTO_FREE char *suite = string_format("nsrun.%s", options->suite);
    AUTO_FREE char *class_of_tests = string_format("%s.leaks", suite);
    Map own = {0}, tests = {0};

    judge_run_and_gates(options, outcome, &own);
    if (!was_cut_short(options, outcome))
        for (KindId id = 0; id < KIND_COUNT; id++)
            judge_tests(options, outcome, id, &tests);

    text_add(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n  <testsuite");
    add_attribute("name", suite, out);
    text_format(out,
                " tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\" time=\"%.3f\" "
                "timestamp=\"%.19s\">\n",
                own.count + tests.count,
                count_cases(&own, CASE_FAILED) + count_cases(&tests, CASE_FAILED),
                count_cases(&own, CASE_SKIPPED) + count_cases(&tests, CASE_SKIPPED),
                (double)outcome->elapsed / (double)SECOND, timestamp_utc(outcome->started).text);
    for (size_t i = 0; i < own.count; i++)
        add_case(suite, own.items[i], i == 0 ? outcome->elapsed : 0, out);
    for (size_t i = 0; i < tests.count; i++)
        add_case(class_of_tests, tests.items[i], 0, out);
    text_add(out, "  </testsuite>\n</testsuites>\n");
    map_free(&own, release_case);
    map_free(&tests, release_case);
}
