/* The report of nsrun-report(5). */
#include "base/json.h"
#include "base/process.h"
#include "src/report/phrases.h"
#include "src/report/render.h"

#define SCHEMA 1

static void set(json_t *object, const char *key, json_t *value) {
    jansson.json_object_set_new(object, key, value);
}

static json_t *measured(int64_t number) {
    return number < 0 ? jansson.json_null() : jansson.json_integer(number);
}

static json_t *seconds(Usec duration) {
    return duration < 0 ? jansson.json_null()
                        : jansson.json_real((double)duration / (double)SECOND);
}

static json_t *boolean(bool value) {
    return value ? jansson.json_true() : jansson.json_false();
}

static json_t *text_if(bool known, const char *text) {
    return jansson_text(known ? text : NULL);
}

static json_t *count_if(bool known, uint64_t count) {
    return measured(known ? (int64_t)count : -1);
}

static const char *unless_empty(const char *text) {
    return *text ? text : NULL;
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

static void set_command(json_t *object, const char *command, size_t length) {
    Strings arguments = {0};

    command_split(command, length, &arguments);
    jansson_set_texts(object, "command", arguments.items, arguments.count);
    strings_free(&arguments);
}

static json_t *stack(const Stack *stack) {
    json_t *frames = stack->count > 0 ? jansson.json_array() : jansson.json_null();

    for (size_t i = 0; i < stack->count; i++) {
        Frame frame = stack_at(stack, i);
        json_t *object = jansson.json_object();
        jansson_set_text(object, "file", frame.file);
        set(object, "line", jansson.json_integer(frame.line));
        jansson_set_text(object, "function", unless_empty(frame.function));
        jansson.json_array_append_new(frames, object);
    }
    return frames;
}

static json_t *origin(const Origin *origin) {
    if (!origin_is_known(origin))
        return jansson.json_null();

    json_t *object = jansson.json_object();
    jansson_set_text(object, "test", unless_empty(origin->test));
    set(object, "phase", jansson_text(phase_names[origin->phase]));
    set(object, "stack", stack(&origin->stack));
    set(object, "pid", measured(origin->pid ? origin->pid : -1));
    if (origin->command_length > 0)
        set_command(object, origin->command, origin->command_length);
    else
        set(object, "command", jansson.json_null());
    return object;
}

static void set_holds(json_t *object, const Holds *holds) {
    Strings names = {0};

    for (size_t i = 0; holds->known && i < holds->listed; i++)
        strings_add(&names, holds->names[i]);
    if (holds->known)
        jansson_set_texts(object, "holds", names.items, names.count);
    else
        set(object, "holds", jansson.json_null());
    strings_free(&names);
}

static json_t *file_identity(const FileLeak *leak) {
    json_t *object = jansson.json_object();

    jansson_set_text(object, "name", leak->path);
    set(object, "area", jansson_text(area_info[leak->area].name));
    set(object, "type", jansson_text(leak->facts.type));
    set(object, "origin", origin(&leak->origin));
    return object;
}

static json_t *files(const Outcome *outcome) {
    json_t *list = jansson.json_array();

    for (size_t i = 0; i < outcome->files.listed; i++) {
        const FileLeak *leak = leaks_at(&outcome->files, i);
        const FileFacts *facts = &leak->facts;
        bool cause_known = facts->left_by_kill || !outcome->sent_kill;
        json_t *object = file_identity(leak);

        set(object, "bytes", measured(facts->bytes_partial ? -1 : facts->bytes));
        set(object, "created_s", seconds(facts->created));
        set(object, "left_by_kill",
            cause_known ? boolean(facts->left_by_kill) : jansson.json_null());
        set_holds(object, &leak->holds);
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *file_groups(const FileLeaks *leaks) {
    json_t *list = jansson.json_array();

    for (size_t i = 0; i < leaks->group_count; i++) {
        json_t *object = file_identity(&leaks->groups[i].example);
        jansson_set_text(object, "pattern", leaks->groups[i].pattern);
        set(object, "count", measured((int64_t)leaks->groups[i].count));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *process(const ProcessNote *note) {
    json_t *object = jansson.json_pack("{si}", "pid", (int)note->pid);

    set_command(object, note->command, note->command_length);
    jansson_set_text(object, "name", unless_empty(note->name));
    set(object, "origin", origin(&note->origin));
    return object;
}

static json_t *processes(const ProcessNotes *leftovers) {
    json_t *list = jansson.json_array();

    for (size_t i = 0; i < leftovers->listed; i++) {
        json_t *object = process(&leftovers->items[i]);
        int ended_by = leftovers->items[i].ended_by;
        set(object, "ended_by", jansson_text(ended_by ? signal_short_title(ended_by).text : NULL));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *outside_identity(const Landmarks *landmarks, const OutsideLeak *leak) {
    AUTO_FREE char *name = landmarks_shorten(landmarks, leak->path);
    json_t *object = jansson.json_object();

    jansson_set_text(object, "path", leak->path);
    jansson_set_text(object, "name", name);
    set(object, "type", jansson_text(leak->type));
    set(object, "origin", origin(&leak->origin));
    return object;
}

static json_t *outside(const Outcome *outcome) {
    const OutsideLeaks *leaks = &outcome->blame.outside;
    json_t *list = leaks->looked ? jansson.json_array() : jansson.json_null();

    for (const OutsideLeak *leak = leaks->items; leak < leaks->items + leaks->listed; leak++) {
        json_t *object = outside_identity(&outcome->landmarks, leak);
        set(object, "bytes", measured(leak->bytes_partial ? -1 : leak->bytes));
        set_holds(object, &leak->holds);
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *outside_groups(const Outcome *outcome) {
    const OutsideLeaks *leaks = &outcome->blame.outside;
    json_t *list = leaks->looked ? jansson.json_array() : jansson.json_null();

    for (size_t i = 0; i < leaks->group_count; i++) {
        json_t *object = outside_identity(&outcome->landmarks, &leaks->groups[i].example);
        jansson_set_text(object, "pattern", leaks->groups[i].pattern);
        set(object, "count", measured((int64_t)leaks->groups[i].count));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *leaks(const Outcome *outcome) {
    json_t *object = jansson.json_object();

    set(object, "file_count", count_if(outcome->files.scanned, outcome->files.count));
    set(object, "process_count", count_if(outcome->leftovers.taken, outcome->leftovers.count));
    set(object, "outside_count",
        count_if(outcome->blame.outside.looked, outcome->blame.outside.count));
    set(object, "files", files(outcome));
    set(object, "file_groups", file_groups(&outcome->files));
    set(object, "ungrouped_count", count_if(outcome->files.scanned, outcome->files.ungrouped));
    set(object, "processes", processes(&outcome->leftovers));
    set(object, "outside", outside(outcome));
    set(object, "outside_groups", outside_groups(outcome));
    set(object, "outside_ungrouped_count",
        count_if(outcome->blame.outside.looked, outcome->blame.outside.ungrouped));
    return object;
}

static json_t *denied(const DeniedWrites *writes) {
    json_t *list = writes->looked ? jansson.json_array() : jansson.json_null();

    for (size_t i = 0; i < writes->listed; i++) {
        json_t *object = jansson.json_object();
        jansson_set_text(object, "path", writes->items[i].path);
        jansson_set_text(object, "write", unless_empty(writes->items[i].write));
        set(object, "origin", origin(&writes->items[i].origin));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *blame(const BlameFindings *findings) {
    if (!findings->looked)
        return jansson.json_null();
    return jansson.json_pack("{soso}", "complete", boolean(findings->complete), "why",
                             text_if(!findings->complete, findings->why.text));
}

static json_t *tree(const ProcessNotes *notes) {
    json_t *list = notes->taken ? jansson.json_array() : jansson.json_null();
    for (const ProcessNote *note = notes->items; note < notes->items + notes->listed; note++) {
        json_t *object = process(note);
        set(object, "depth", measured(note->depth));
        set(object, "state", jansson_text((char[]){note->state, '\0'}));
        set(object, "waits_in", text_if(note->waits_in[0], note->waits_in));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

/* `patterns` may be NULL. */
static json_t *allowed(const Strings *patterns, const uint64_t *matches) {
    json_t *list = jansson.json_array();
    for (size_t i = 0; patterns && i < patterns->count; i++) {
        if (matches[i] == 0)
            continue;
        json_t *object = jansson.json_object();
        jansson_set_text(object, "pattern", patterns->items[i]);
        set(object, "count", measured((int64_t)matches[i]));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

/* The three kinds of System V object share a name, and are neighbours. */
static json_t *areas(const FileLeaks *leaks) {
    json_t *list = jansson.json_array();
    const char *last = "";

    for (Area area = 0; area < AREA_COUNT; area++)
        if (leaks->areas & 1U << area && !string_equal(area_info[area].name, last))
            jansson.json_array_append_new(list, jansson_text(last = area_info[area].name));
    return list;
}

static json_t *gates(const Options *options, const Outcome *outcome) {
    const Strings *processes = &options->allow_processes;
    json_t *object = jansson.json_pack("{ssssss}", "leak", gate_names[options->leak_gate],
                                       "process", gate_names[options->process_gate], "outside",
                                       gate_names[options->outside_gate]);

    set(object, "areas", areas(&outcome->files));
    jansson_set_texts(object, "allow", options->allow.items, options->allow.count);
    jansson_set_texts(object, "allow_process", processes->items, processes->count);
    return object;
}

static json_t *usage(const Outcome *outcome) {
    json_t *object = jansson.json_object();
    set(object, "wall_s", seconds(outcome->elapsed));
    set(object, "cpu_s", seconds(outcome->usage.cpu_usec));
    set(object, "memory_peak_bytes", measured(outcome->usage.memory_peak));
    set(object, "pids_peak", measured(outcome->usage.pids_peak));
    set(object, "oom_kills", measured(outcome->usage.oom_kills));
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
    set(report, "started", jansson_text(timestamp_utc(outcome->started).text));
    set(report, "exit_code", measured(verdict.exit_code));
    set(report, "reason", jansson_text(reason_names[verdict.reason]));
    set(report, "refusal",
        text_if(outcome->course.refusal == REFUSAL_ARMING, outcome->course.refusal_cause.text));
    set(report, "payload", payload(outcome));
    set(report, "containment",
        text_if(outcome->containment, containment_names[outcome->containment]));
    set(report, "scratch", text_if(outcome->scratch, scratch_names[outcome->scratch]));
    set(report, "unit", text_if(outcome->unit[0], outcome->unit));
    set(report, "fallbacks", fallbacks(outcome));
    set(report, "arm", marker(outcome->course.armed, outcome));
    set(report, "ack", marker(outcome->course.acknowledged, outcome));
    set(report, "cleanup_proven", boolean(outcome->cleanup_proven));
    set(report, "problems", problems(outcome));
    set(report, "gates", gates(options, outcome));
    set(report, "blame", blame(&outcome->blame));
    set(report, "leaks", leaks(outcome));
    set(report, "denied_count",
        count_if(outcome->blame.denied.looked, outcome->blame.denied.count));
    set(report, "denied", denied(&outcome->blame.denied));
    set(report, "allowed", allowed(outcome->patterns, outcome->matches));
    set(report, "allowed_processes", allowed(outcome->process_patterns, outcome->process_matches));
    set(report, "usage", usage(outcome));
    set(report, "timeout_tree", tree(&outcome->tree));
    jansson_set_text(report, "timeout_test", unless_empty(outcome->timeout_test));
    jansson_set_text(report, "kept", unless_empty(outcome->kept));
    jansson_set_text(report, "kept_private", unless_empty(outcome->kept_private));
    jansson_write(out, report);
}
