/* The report of nsrun-report(5). */
#include "base/json.h"
#include "src/kinds/show.h"
#include "src/kinds/to_json.h"
#include "src/report/clues.h"
#include "src/report/hang.h"
#include "src/report/render.h"

#define SCHEMA 1

static json_t *measured(int64_t number) {
    return number < 0 ? jansson.json_null() : jansson.json_integer(number);
}

static json_t *text_if(bool known, const char *text) {
    return jansson_text(known ? text : NULL);
}

static json_t *marker(bool written, const Outcome *outcome) {
    return written ? jansson.json_pack("{ss}", "token", outcome->token) : jansson.json_null();
}

static json_t *payload(const Outcome *outcome) {
    bool ended = course_payload_ran(&outcome->course) && outcome->course.payload_ended;
    int signal = outcome->course.payload.signal;
    return jansson.json_pack("{soso}", "exit_code",
                             measured(ended && !signal ? outcome->course.payload.code : -1),
                             "signal", measured(ended && signal ? signal : -1));
}

static json_t *fallbacks(const Outcome *outcome) {
    json_t *list = jansson.json_array();
    for (size_t i = 0; i < outcome->fallback_count; i++)
        jansson.json_array_append_new(
            list, jansson.json_pack("{ssso}", "wanted", outcome->fallbacks[i].wanted, "why",
                                    jansson_text(outcome->fallbacks[i].why.text)));
    return list;
}

static json_t *problems(const Outcome *outcome) {
    json_t *list = jansson.json_array();
    for (size_t i = 0; i < outcome->problem_count; i++)
        jansson.json_array_append_new(list, jansson_text(outcome->problems[i].text));
    return list;
}

static void set_leaks(json_t *report, const Outcome *outcome) {
    json_t *leaks = jansson.json_object();

    jansson_set(report, "leaks", leaks);
    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakKind *kind = leak_kinds[id];
        leak_set_to_json(kind, leaks_of(&outcome->leaks, id), kind->keys.at_top ? report : leaks);
    }
}

static json_t *debt(const Options *options, const LeakSets *leaks) {
    size_t lines = 0;

    for (DebtKey key = 0; key < DEBT_KEY_COUNT; key++)
        lines += options->debts[key].count;
    if (lines == 0)
        return jansson.json_null();

    json_t *known = jansson.json_object(), *paths = jansson.json_array();
    for (KindId id = 0; id < KIND_COUNT; id++)
        known_leaks_to_json(leak_kinds[id], leaks_of(leaks, id), known);
    for (size_t i = 0; i < leaks->debt_path_count; i++) {
        json_t *path = jansson.json_object();
        jansson_set_text(path, "pattern", leaks->debt_paths[i].pattern);
        jansson_set(path, "hidden", jansson_boolean(leaks->debt_paths[i].hidden));
        jansson.json_array_append_new(paths, path);
    }
    return jansson.json_pack("{sososi}", "known", known, "paths", paths, "cpus",
                             (int)leaks_assumed_workers());
}

static json_t *blame(const BlameStatus *status) {
    if (!status->looked)
        return jansson.json_null();
    return jansson.json_pack("{soso}", "complete", jansson_boolean(status->complete), "why",
                             text_if(!status->complete, status->why.text));
}

/* `patterns` may be NULL. */
static json_t *allowed(const Strings *patterns, const uint64_t *matches) {
    json_t *list = jansson.json_array();
    for (size_t i = 0; patterns && i < patterns->count; i++) {
        if (matches[i] == 0)
            continue;
        json_t *object = jansson.json_object();
        jansson_set_text(object, "pattern", patterns->items[i]);
        jansson_set(object, "count", measured((int64_t)matches[i]));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

/* The three kinds of System V object share a name, and are neighbours. */
static json_t *areas(const LeakSet *leaks) {
    json_t *list = jansson.json_array();
    const char *last = "";

    for (Area area = 0; area < AREA_COUNT; area++)
        if (leaks->areas & 1U << area && !string_equal(area_info[area].name, last))
            jansson.json_array_append_new(list, jansson_text(last = area_info[area].name));
    return list;
}

static json_t *gates(const Options *options, const Outcome *outcome) {
    const Strings *processes = &options->allow_processes;
    json_t *object = jansson.json_object();

    for (GateId gate = 0; gate < GATE_COUNT; gate++)
        jansson_set_text(object, gate_id_names[gate], gate_names[gate_setting(options, gate)]);
    jansson_set(object, "areas", areas(leaks_of(&outcome->leaks, KIND_FILE)));
    jansson_set_texts(object, "allow", options->allow.items, options->allow.count);
    jansson_set_texts(object, "allow_process", processes->items, processes->count);
    return object;
}

static json_t *usage(const Outcome *outcome) {
    json_t *object = jansson.json_object();
    jansson_set(object, "wall_s", jansson_seconds(outcome->elapsed));
    jansson_set(object, "cpu_s", jansson_seconds(outcome->usage.cpu_usec));
    jansson_set(object, "memory_peak_bytes", measured(outcome->usage.memory_peak));
    jansson_set(object, "pids_peak", measured(outcome->usage.pids_peak));
    jansson_set(object, "oom_kills", measured(outcome->usage.oom_kills));
    return object;
}

void render_json(const Options *options, const Outcome *outcome, Text *out) {
    Verdict verdict = verdict_reach(options, outcome);
    AUTO_JSON json_t *report =
        jansson.json_pack("{sissss}", "schema", SCHEMA, "id", outcome->id, "suite", options->suite);
    size_t argument_count = 0;

    while (options->payload[argument_count])
        argument_count++;
    jansson_set_texts(report, "command", options->payload, argument_count);
    jansson_set_text(report, "directory", outcome->landmarks.directory);
    jansson_set_text(report, "repository", outcome->landmarks.repository);
    jansson_set(report, "started", jansson_text(timestamp_utc(outcome->started).text));
    jansson_set(report, "exit_code", measured(verdict.exit_code));
    jansson_set(report, "reason", jansson_text(reason_names[verdict.reason]));
    jansson_set(
        report, "refusal",
        text_if(outcome->course.refusal == REFUSAL_ARMING, outcome->course.refusal_cause.text));
    jansson_set(report, "payload", payload(outcome));
    jansson_set(report, "containment",
                text_if(outcome->containment, containment_names[outcome->containment]));
    jansson_set(report, "scratch", text_if(outcome->scratch, scratch_names[outcome->scratch]));
    jansson_set(report, "unit", text_if(outcome->unit[0], outcome->unit));
    jansson_set(report, "fallbacks", fallbacks(outcome));
    jansson_set(report, "arm", marker(outcome->course.armed, outcome));
    jansson_set(report, "ack", marker(outcome->course.acknowledged, outcome));
    jansson_set(report, "cleanup_proven", jansson_boolean(outcome->cleanup_proven));
    jansson_set(report, "problems", problems(outcome));
    jansson_set(report, "gates", gates(options, outcome));
    jansson_set(report, "blame", blame(&outcome->blame));
    jansson_set_text(report, "unreadable_runtime",
                     string_unless_empty(outcome->blame.notes.unreadable.text));
    jansson_set(report, "interrupted_calls",
                jansson_count_if(outcome->blame.looked, outcome->blame.interrupted));
    set_leaks(report, outcome);
    jansson_set(report, "debt", debt(options, &outcome->leaks));
    jansson_set(report, "allowed", allowed(outcome->patterns, outcome->matches));
    jansson_set(report, "allowed_processes",
                allowed(outcome->process_patterns, outcome->process_matches));
    jansson_set(report, "usage", usage(outcome));
    hang_to_json(outcome, report);
    clues_to_json(outcome, report);
    jansson_set_text(report, "kept", string_unless_empty(outcome->kept));
    jansson_set_text(report, "kept_private", string_unless_empty(outcome->kept_private));
    jansson_write(out, report);
}
