#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/escape.h"
#include "src/doctor/cases.h"
#include "src/doctor/output.h"

#define LABEL_WIDTH 16

static const char *const colours[CASE_VERDICT_COUNT] = {
    [CASE_CONFORMS] = "32",      [CASE_FAILS] = "1;31",        [CASE_NOT_MEASURED] = "33",
    [CASE_NOT_APPLICABLE] = "2", [CASE_PROBE_BROKEN] = "1;35",
};

bool output_wants_colour(void) {
    const char *declined = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(declined && *declined) &&
           !(terminal && string_equal(terminal, "dumb"));
}

static void add_row(Text *out, const char *label, const char *value) {
    text_format(out, "%-*s", LABEL_WIDTH, label);
    escape_line(out, value);
    text_add(out, "\n");
}

static void add_controllers(const Host *host, Text *out) {
    AUTO_TEXT Text names = {0};
    for (Feature feature = 0; feature < FEATURE_COUNT; feature++)
        if (NEEDS_CONTROLLER >> feature & 1 && host->present[feature])
            text_format(&names, "%s%s", names.length ? " " : "", feature_names[feature]);
    add_row(out, "controllers", names.length ? names.data : "none");
}

void output_host(const Host *host, Text *out) {
    AUTO_FREE char *system =
        string_format("nsrun " NSRUN_VERSION ", Linux %s, uid %u", host->system.release, host->uid);
    AUTO_FREE char *abi = string_format("ABI %d", host->landlock_abi);

    add_row(out, "host", system);
    add_row(out, "containment", host->containment ? containment_names[host->containment] : "none");
    add_row(out, "scratch", host->scratch ? scratch_names[host->scratch] : "none");
    add_controllers(host, out);
    add_row(out, "landlock", host->landlock_abi ? abi : "none");

    text_add(out, host->wanted.count > 0 ? "\nMissing here, and how to get it:\n" : "");
    for (size_t i = 0; i < host->wanted.count; i++)
        add_row(out, host->wanted.items[i], host->why.items[i]);
    text_add(out, "\n");
}

static int widest_id(void) {
    size_t width = 0;
    for (size_t i = 0; i < case_count; i++)
        if (strlen(case_table[i].id) > width)
            width = strlen(case_table[i].id);
    return (int)width;
}

void output_finding(const Finding *finding, bool colour, Text *out) {
    const char *verdict = case_verdict_names[finding->verdict];

    if (colour)
        text_format(out, "\033[%sm%s\033[0m", colours[finding->verdict], verdict);
    else
        text_add(out, verdict);
    text_format(out, "%*s%-*s  ", LABEL_WIDTH - (int)strlen(verdict), "", widest_id(), finding->id);
    escape_line(out, finding->verdict == CASE_CONFORMS ? finding->observed : finding->detail.text);
    text_add(out, "\n");
}

void output_summary(const Finding *findings, size_t count, bool strict, Text *out) {
    AUTO_TEXT Text failing = {0};

    text_format(out, "\n%zu cases:", count);
    for (CaseVerdict verdict = 0; verdict < CASE_VERDICT_COUNT; verdict++)
        text_format(out, "%s %zu %s", verdict ? "," : "", judge_count(findings, count, verdict),
                    case_verdict_names[verdict]);
    text_add(out, "\n");

    for (size_t i = 0; i < count; i++)
        if (judge_is_failing(findings[i].verdict, strict))
            text_format(&failing, " %s", findings[i].id);
    if (failing.length > 0)
        text_format(out, "failing:%s\n", failing.data);
    else if (!judge_passed(findings, count, strict))
        text_add(out, "nothing could be measured\n");
}
