/* A review for programs. nsrun-review(1) describes each key. */
#include <stdlib.h>

#include "src/adopt/review_view.h"

#define FINDINGS_LISTED_MAX 1000
#define TESTS_LISTED_MAX 1000
#define MAKERS_LISTED_MAX 10 /* tests and commands of one finding */

static void set_count(json_t *object, const char *key, uint64_t count) {
    jansson_set(object, key, jansson.json_integer((json_int_t)count));
}

static void set_flag(json_t *object, const char *key, bool flag) {
    jansson_set(object, key, jansson_boolean(flag));
}

static void set_moment(json_t *object, const char *key, const Moment *moment) {
    jansson_set_text(object, key, moment->order > 0 ? timestamp_utc(moment->time).text : NULL);
}

static json_t *new_bytes(double bytes) {
    return bytes < 0 ? jansson.json_null() : jansson.json_integer((json_int_t)bytes);
}

static json_t *new_samples(const Samples *samples, json_t *(*new_value)(double)) {
    if (samples->count == 0)
        return jansson.json_null();
    json_t *object = jansson.json_object();
    set_count(object, "runs", samples->count);
    jansson_set(object, "median", new_value(samples_percentile(samples, 50)));
    jansson_set(object, "p95", new_value(samples_percentile(samples, 95)));
    jansson_set(object, "max", new_value(samples_percentile(samples, 100)));
    return object;
}

static json_t *new_usage(const SuiteReview *suite) {
    json_t *object = jansson.json_object();
    jansson_set(object, "wall_s", new_samples(&suite->wall, jansson.json_real));
    jansson_set(object, "cpu_s", new_samples(&suite->cpu, jansson.json_real));
    jansson_set(object, "memory_peak_bytes", new_samples(&suite->memory, new_bytes));
    set_count(object, "timeout_runs", suite->timeouts);
    set_count(object, "oom_runs", suite->oom_runs);
    return object;
}

static json_t *new_decline(const Decline *decline) {
    if (!decline)
        return jansson.json_null();
    json_t *object = jansson.json_object();
    jansson_set_text(object, "pattern", decline->pattern);
    set_moment(object, "decided", &decline->decided);
    jansson_set_text(object, "reason", decline->reason);
    return object;
}

static json_t *new_counts(const Map *counts, const char *key, size_t most) {
    json_t *list = jansson.json_array();

    for (size_t i = 0; i < counts->count && i < most; i++) {
        const NamedCount *counted = counts->items[i];
        json_t *object = jansson.json_object();
        jansson_set_text(object, key, counted->name);
        set_count(object, "count", counted->count);
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *new_commands(const ViewEntry *entry) {
    const PastCommand *commands[MAKERS_LISTED_MAX];
    size_t count = past_runs_commands(&entry->suite->past, &entry->finding->runs, commands,
                                      COUNT_OF(commands));
    json_t *list = jansson.json_array();

    for (size_t i = 0; i < count; i++)
        jansson.json_array_append_new(list, jansson_text(string_unless_empty(commands[i]->text)));
    return list;
}

static void set_identity(json_t *object, const Finding *finding) {
    const LeakKind *kind = leak_kinds[finding->kind];

    if (!kind_has_paths(kind)) {
        const char *key = kind->keys.name ? kind->keys.name : kind->allow_key;
        jansson_set_text(object, kind_has_debt(kind) ? "program" : key, view_pattern(finding));
        return;
    }
    jansson_set_text(object, "pattern", finding->pattern);
    jansson_set_text(object, "area", finding->latest->area);
    jansson_set_text(object, "type", finding->latest->type);
    jansson_set(object, "max_bytes", new_bytes((double)finding->most_bytes));
}

static json_t *new_finding(const ReviewView *view, const ViewEntry *entry) {
    static const char *const statuses[] = {
        [FINDING_OPEN] = "open",         [FINDING_KNOWN] = "allowed",   [FINDING_STALE] = "stale",
        [FINDING_DECLINED] = "declined", [FINDING_ALLOWED] = "allowed",
    };
    const Finding *finding = entry->finding;
    const bool is_known = finding->status == FINDING_KNOWN;
    AUTO_FREE char *allow = view_allow_command(view, entry);
    AUTO_FREE char *decline = view_decline_command(view, entry);
    json_t *object = jansson.json_object();

    set_identity(object, finding);
    jansson_set_text(object, "status", statuses[finding->status]);
    set_flag(object, "debt", is_known);
    set_flag(object, "stale", finding->stale);
    set_count(object, "count", finding->count);
    set_count(object, "most_in_a_run", finding->most);
    set_count(object, "excess", finding->excess);
    set_count(object, "runs", finding->runs.count);
    set_moment(object, "first_seen", &finding->first);
    set_moment(object, "last_seen", &finding->last);
    jansson_set_texts(object, "examples", finding->examples.items, finding->examples.count);
    set_count(object, "test_count", finding->tests.count);
    jansson_set(object, "tests", new_counts(&finding->tests, "test", MAKERS_LISTED_MAX));
    jansson_set(object, "places", new_counts(&finding->places, "place", MAKERS_LISTED_MAX));
    jansson_set(object, "commands", new_commands(entry));
    jansson_set_text(object, "allowed_by", is_known ? finding->debt : finding->allowed_by);
    jansson_set(object, "declined", new_decline(finding->declined));
    jansson_set_text(object, kind_has_debt(leak_kinds[finding->kind]) ? "allow_command" : "option",
                     allow);
    jansson_set_text(object, "decline_command", decline);
    return object;
}

static json_t *new_leaks(const ReviewView *view, const SuiteReview *suite,
                         const KindReview *leaks) {
    const Findings *findings = &leaks->findings;
    json_t *object = jansson.json_object();
    json_t *list = leaks->scanned > 0 ? jansson.json_array() : jansson.json_null();

    for (size_t i = 0; i < findings->count && i < FINDINGS_LISTED_MAX; i++)
        jansson.json_array_append_new(list,
                                      new_finding(view, &(ViewEntry){findings->items[i], suite}));
    set_count(object, "scanned_runs", leaks->scanned);
    set_count(object, "cut_runs", leaks->partial);
    set_count(object, "ungrouped", leaks->ungrouped);
    set_count(object, "unlisted", leaks->unlisted);
    set_count(object, "finding_count", findings->count);
    jansson_set(object, "findings", list);
    return object;
}

/* `source` may be NULL. */
static json_t *new_line(const AllowLine *line, const ConfigLine *source) {
    json_t *object = jansson.json_object();

    jansson_set_text(object, "pattern", line->pattern);
    jansson_set_text(object, "status", allow_status_name(line->status));
    set_flag(object, "debt", source && source->role != LINE_ALLOW);
    jansson_set_text(object, "file", source ? source->path : NULL);
    jansson_set(object, "line",
                source ? jansson.json_integer(source->number) : jansson.json_null());
    set_flag(object, "in_defaults", source && source->in_defaults_section);
    set_count(object, "finished_runs", line->finished_runs);
    set_count(object, "matched_runs", line->matched.count);
    set_moment(object, "last_matched", &line->last_matched);
    return object;
}

/* Debt is listed among the allow lines, with their keys and some more. */
static void add_debt_lines(json_t *list, const SuiteReview *suite, const DebtPattern *debt) {
    static const char *const scopes[] = {"run", "worker", "shared", "program", "test"};
    AllowLine use = {debt->pattern, .finished_runs = suite->kinds[debt->kind].scanned};

    for (size_t i = 0; i < debt->sightings.count; i++) {
        run_list_add(&use.matched, debt->sightings.items[i]->run);
        moment_keep_later(&use.last_matched,
                          &past_runs_at(&suite->past, debt->sightings.items[i]->run)->moment);
    }
    for (size_t i = 0; i < debt->lines.count; i++) {
        const ConfigLine *line = debt->lines.items[i];
        const DebtVerdict verdict = view_debt_line(debt, line);
        use.status = verdict.status;
        json_t *object = new_line(&use, line);
        jansson_set(object, "ceiling",
                    line->role == LINE_DEBT ? jansson.json_integer((json_int_t)line->debt.count)
                                            : jansson.json_null());
        set_count(object, "needed", verdict.needed);
        jansson_set_text(object, "scope", scopes[line->debt.scope]);
        jansson_set_text(object, "owner", line->debt.owner);
        jansson.json_array_append_new(list, object);
    }
    free(use.matched.items);
}

static json_t *new_lines(const SuiteReview *suite, Subject subject) {
    const Decisions *decisions = &suite->decisions[subject];
    json_t *list = jansson.json_array();

    for (size_t i = 0, count = decisions_allow_count(decisions); i < count; i++) {
        const AllowLine *line = decisions->allow.items[i];
        jansson.json_array_append_new(list, new_line(line, line->source));
    }
    for (size_t i = 0; i < decisions->debts.count; i++)
        add_debt_lines(list, suite, decisions->debts.items[i]);
    return list;
}

static json_t *new_suite(const ReviewView *view, const SuiteReview *suite) {
    json_t *object = jansson.json_object();

    jansson_set_text(object, "suite", suite->label);
    set_count(object, "runs", suite->past.runs.count);
    set_count(object, "cut_short_runs", suite->cut_short);
    set_moment(object, "first_run", &suite->first);
    set_moment(object, "last_run", &suite->last);
    jansson_set(object, "usage", new_usage(suite));
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        jansson_set(object, leak_kinds[kind]->keys.list,
                    new_leaks(view, suite, &suite->kinds[kind]));
    set_count(object, "test_count", suite->tests.count);
    jansson_set(object, "tests", new_counts(&suite->tests, "test", TESTS_LISTED_MAX));
    jansson_set(object, "allow", new_lines(suite, ABOUT_PATHS));
    jansson_set(object, "allow_process", new_lines(suite, ABOUT_PROCESSES));
    return object;
}

void review_write_json(const Review *review, const ReviewView *view, Text *out) {
    AUTO_JSON json_t *object = jansson.json_object();
    json_t *suites = jansson.json_array(), *skipped = jansson.json_object();

    for (size_t i = 0; i < review->chosen_count; i++)
        jansson.json_array_append_new(suites, new_suite(view, review->suites.items[i]));
    set_count(skipped, "unreadable", review->unreadable);
    set_count(skipped, "later_version", review->unknown);
    set_count(skipped, "duplicate", review->duplicates);

    set_count(object, "schema", 1);
    jansson_set_text(object, "config", view->config);
    jansson_set(object, "skipped", skipped);
    jansson_set(object, "suites", suites);
    jansson_write(out, object);
}
