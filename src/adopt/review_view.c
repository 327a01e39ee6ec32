/* What the text and the JSON of a review have in common. */
#include "base/escape.h"
#include "src/adopt/review.h"

bool view_shows(const ReviewView *view, const SuiteReview *suite) {
    return !view->suite || string_equal(view->suite, suite->label);
}

static void add_option(Text *out, const char *flag, const char *value) {
    text_format(out, " %s%s", flag, value[0] == '-' ? "=" : " ");
    escape_shell(out, value);
}

static char *format_command(const char *name, const SuiteReview *suite, const char *flag,
                            const char *file, const Finding *finding) {
    AUTO_TEXT Text command = {0};

    if (finding->allowed_by || finding->declined)
        return NULL;
    text_format(&command, "nsrun %s", name);
    add_option(&command, "--suite", suite->label);
    if (file)
        add_option(&command, flag, file);
    text_add(&command, finding->pattern[0] == '-' ? " -- " : " ");
    escape_shell(&command, finding->pattern);
    return string_copy(command.data);
}

char *view_allow_command(const ReviewView *view, const SuiteReview *suite, const Finding *finding) {
    return format_command("allow", suite, "--config", view->config_named ? view->config : NULL,
                          finding);
}

char *view_decline_command(const ReviewView *view, const SuiteReview *suite,
                           const Finding *finding) {
    return format_command("decline", suite, "--history", view->history, finding);
}

size_t leaks_finding_count(const Leaks *leaks) {
    size_t count = leaks->findings.count;
    while (count > 0 && ((const Finding *)leaks->findings.items[count - 1])->run_count == 0)
        count--;
    return count;
}

size_t suite_allow_count(const SuiteReview *suite) {
    size_t count = suite->allow.count;
    while (count > 0 && ((const AllowLine *)suite->allow.items[count - 1])->status == ALLOW_GONE)
        count--;
    return count;
}
