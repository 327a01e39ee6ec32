/* A review for programs. docs/adoption.md describes each key. */
#include "src/adopt/review.h"

#define FINDINGS_LISTED_MAX 1000

static void set(json_t *object, const char *key, json_t *value) {
    jansson.json_object_set_new(object, key, must_have(value));
}

static void set_count(json_t *object, const char *key, size_t count) {
    set(object, key, jansson.json_integer((json_int_t)count));
}

static void set_flag(json_t *object, const char *key, bool flag) {
    set(object, key, flag ? jansson.json_true() : jansson.json_false());
}

static void set_unless_empty(json_t *object, const char *key, const char *text) {
    jansson_set_text(object, key, *text ? text : NULL);
}

static json_t *new_bytes(double bytes) {
    return bytes < 0 ? jansson.json_null() : jansson.json_integer((json_int_t)bytes);
}

static json_t *new_samples(const Samples *samples, json_t *(*new_value)(double)) {
    if (samples->count == 0)
        return jansson.json_null();
    json_t *object = jansson.json_object();
    set_count(object, "runs", samples->count);
    set(object, "median", new_value(samples_percentile(samples, 50)));
    set(object, "p95", new_value(samples_percentile(samples, 95)));
    set(object, "max", new_value(samples_percentile(samples, 100)));
    return object;
}

static json_t *new_usage(const SuiteReview *suite) {
    json_t *object = jansson.json_object();
    set(object, "wall_s", new_samples(&suite->wall, jansson.json_real));
    set(object, "cpu_s", new_samples(&suite->cpu, jansson.json_real));
    set(object, "memory_peak_bytes", new_samples(&suite->memory, new_bytes));
    set_count(object, "timeout_runs", suite->timeouts);
    set_count(object, "oom_runs", suite->oom_runs);
    return object;
}

static json_t *new_decline(const Decline *decline) {
    if (!decline)
        return jansson.json_null();
    json_t *object = jansson.json_object();
    jansson_set_text(object, "pattern", decline->pattern);
    jansson_set_text(object, "decided", decline->decided.time);
    jansson_set_text(object, "reason", decline->reason);
    return object;
}

static void set_file_details(json_t *object, const ReviewView *view, const SuiteReview *suite,
                             const Finding *finding) {
    AUTO_FREE char *allow = view_allow_command(view, suite, finding);
    AUTO_FREE char *decline = view_decline_command(view, suite, finding);

    set_unless_empty(object, "area", finding->area);
    set_unless_empty(object, "type", finding->type);
    set(object, "max_bytes", new_bytes((double)finding->most_bytes));
    jansson_set_text(object, "allowed_by", finding->allowed_by);
    set(object, "declined", new_decline(finding->declined));
    jansson_set_text(object, "allow_command", allow);
    jansson_set_text(object, "decline_command", decline);
}

static json_t *new_finding(const ReviewView *view, const SuiteReview *suite,
                           const Finding *finding) {
    json_t *object = jansson.json_object();

    if (finding->pattern)
        jansson_set_text(object, "pattern", finding->pattern);
    else
        jansson_set_text(object, "program", finding->key);
    jansson_set_text(object, "status", finding_status(finding));
    set_flag(object, "stale", finding->stale);
    set_count(object, "count", finding->count);
    set_count(object, "runs", finding->run_count);
    jansson_set_text(object, "first_seen", finding->first.time);
    jansson_set_text(object, "last_seen", finding->last.time);
    jansson_set_texts(object, "examples", finding->examples.items, finding->examples.count);
    if (finding->pattern)
        set_file_details(object, view, suite, finding);
    return object;
}

static json_t *new_leaks(const ReviewView *view, const SuiteReview *suite, const Leaks *leaks) {
    json_t *object = jansson.json_object();
    json_t *list = leaks->scanned > 0 ? jansson.json_array() : jansson.json_null();
    size_t count = leaks_finding_count(leaks);

    for (size_t i = 0; i < count && i < FINDINGS_LISTED_MAX; i++)
        jansson.json_array_append_new(list, new_finding(view, suite, leaks->findings.items[i]));
    set_count(object, "scanned_runs", leaks->scanned);
    set_count(object, "cut_runs", leaks->cut);
    set_count(object, "ungrouped", leaks->ungrouped);
    set_count(object, "finding_count", count);
    set(object, "findings", list);
    return object;
}

static json_t *new_allow_line(const AllowLine *line) {
    json_t *object = jansson.json_object();
    jansson_set_text(object, "pattern", line->pattern);
    jansson_set_text(object, "status", allow_status(line));
    set(object, "line", line->line ? jansson.json_integer(line->line) : jansson.json_null());
    set_flag(object, "in_defaults", line->in_defaults);
    set_count(object, "finished_runs", line->witnesses.count);
    set_count(object, "matched_runs", line->matched_runs);
    set_unless_empty(object, "last_matched", line->last_matched.time);
    return object;
}

static json_t *new_suite(const ReviewView *view, const SuiteReview *suite) {
    json_t *object = jansson.json_object(), *allow = jansson.json_array();

    for (size_t i = 0, count = suite_allow_count(suite); i < count; i++)
        jansson.json_array_append_new(allow, new_allow_line(suite->allow.items[i]));
    jansson_set_text(object, "suite", suite->label);
    set_count(object, "runs", suite->runs);
    set_unless_empty(object, "first_run", suite->first.time);
    set_unless_empty(object, "last_run", suite->last.time);
    set(object, "usage", new_usage(suite));
    set(object, "files", new_leaks(view, suite, &suite->files));
    set(object, "processes", new_leaks(view, suite, &suite->processes));
    set(object, "allow", allow);
    return object;
}

void review_write_json(const Review *review, const ReviewView *view, Text *out) {
    AUTO_JSON json_t *object = jansson.json_object();
    json_t *suites = jansson.json_array(), *skipped = jansson.json_object();

    for (size_t i = 0; i < review->suites.count; i++)
        if (view_shows(view, review->suites.items[i]))
            jansson.json_array_append_new(suites, new_suite(view, review->suites.items[i]));
    set_count(skipped, "unreadable", review->unreadable);
    set_count(skipped, "later_version", review->unknown);
    set_count(skipped, "duplicate", review->duplicates);

    set_count(object, "schema", 1);
    jansson_set_text(object, "config", view->config);
    set(object, "skipped", skipped);
    set(object, "suites", suites);
    jansson_write(out, object);
}
