#include "src/report/hang.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "src/kinds/show.h"

#define INDENT_MAX 20U

/* Of threads that are in no test, unless --verbose is given. */
#define OTHER_THREADS_SHOWN_MAX 5

static const char *const phase_phrases[] = {
    [PHASE_UNKNOWN] = "",
    [PHASE_SETUP] = " in its setup",
    [PHASE_TEARDOWN] = " in its teardown",
    [PHASE_SHARED_SETUP] = " in the setup of a shared fixture",
    [PHASE_SHARED_TEARDOWN] = " in the teardown of a shared fixture",
    [PHASE_IMPORT] = " in code that runs at import",
};

bool hang_is_worth_telling(const Outcome *outcome) {
    const Hang *hang = outcome->hang;
    return outcome->course.timed_out || (hang && (hang->count > 0 || hang->is_after_last_test));
}

static void add_who(const HungThreads *threads, Text *line) {
    if (threads->count > 1)
        text_format(line, "%" PRIu64 " threads, such as ", threads->count);
    if (*threads->name)
        text_format(line, "'%s' of ", threads->name);
    else if (threads->count > 1 || !threads->test)
        text_add(line, threads->count > 1 ? "one of " : "a thread of ");
    text_format(line, "pid %d", threads->pid);
}

static void add_threads(const Page *page, const Hang *hang, const HungThreads *threads) {
    const char *phase = phase_phrases[threads->phase];
    AUTO_TEXT Text who = {0};

    add_who(threads, &who);
    if (threads->test)
        page_add(page, STYLE_PLAIN, "  %s is still running%s (%s)", threads->test, phase, who.data);
    else if (threads->holds_exit)
        page_add(page, STYLE_PLAIN, "  the runner is kept alive by %s", who.data);
    else
        page_add(page, STYLE_PLAIN, "  busy%s: %s", *phase ? phase : " outside any test", who.data);
    for (size_t i = 0; i < threads->stack->count; i++) {
        AUTO_TEXT Text frame = {0};
        show_frame(&hang->landmarks, stack_at(threads->stack, i), &frame);
        page_add(page, i == 0 ? STYLE_STRONG : STYLE_PLAIN, "    %s", frame.data);
    }
}

static void add_all_threads(const Page *page, const Hang *hang) {
    const bool verbose = page->options->verbose;
    size_t others = 0;

    for (size_t i = 0; i < hang->count; i++)
        if (hang->items[i].test || others++ < OTHER_THREADS_SHOWN_MAX || verbose)
            add_threads(page, hang, &hang->items[i]);
    if (others > OTHER_THREADS_SHOWN_MAX && !verbose)
        page_add(page, STYLE_PLAIN, "  ... and threads at %zu more places, which --verbose shows",
                 others - OTHER_THREADS_SHOWN_MAX);
}

static const char *state_name(char state) {
    switch (state) {
    case 'R':
        return "running";
    case 'D':
        return "blocked";
    case 'T':
        return "stopped";
    case 't':
        return "traced";
    case 'Z':
        return "zombie";
    default:
        return "sleeping";
    }
}

static void add_tree(const ProcessNotes *tree, const char *running_test, Text *out) {
    for (const ProcessNote *note = tree->items; note < tree->items + tree->listed; note++) {
        const char *test = note->origin ? note->origin->test : "";
        AUTO_TEXT Text command = {0};

        show_process(note, &command);
        show_listens(note, &command);
        if (*test && !(running_test && string_equal(test, running_test)))
            text_format(&command, " (started in %s)", test);
        message_add(out, "%*s%d %s%s%s: %s", 2 * (int)MIN(note->depth, INDENT_MAX), "", note->pid,
                    state_name(note->state), note->waits_in[0] ? " in " : "", note->waits_in,
                    text_string(&command));
    }
    if (tree->count > tree->listed)
        message_add(out, "  ... and %" PRIu64 " more", tree->count - tree->listed);
}

void render_hang(const Page *page) {
    static const Hang unread;
    const Options *options = page->options;
    const Outcome *outcome = page->outcome;
    const Hang *hang = outcome->hang ? outcome->hang : &unread;
    AUTO_TEXT Text summary = {0};

    text_format(&summary, "suite '%s' ", options->suite);
    if (outcome->course.timed_out)
        text_format(&summary, "timed out after %s (--timeout)",
                    format_duration(options->timeout).text);
    else
        text_format(&summary, "was interrupted by %s",
                    signal_title(outcome->course.interrupted_by).text);
    if (hang->test)
        text_format(&summary, " in %s", hang->test);
    else if (hang->is_after_last_test)
        text_add(&summary, ": its tests were over, but the runner did not exit");

    if (hang->count == 0) {
        page_add(page, STYLE_FAILURE, "%s; its processes were:", summary.data);
    } else {
        page_add(page, STYLE_FAILURE, "%s", summary.data);
        add_all_threads(page, hang);
        page_add(page, STYLE_PLAIN, "its processes were:");
    }
    add_tree(&outcome->tree, hang->test, page->out);
}

static json_t *tree_to_json(const ProcessNotes *notes) {
    json_t *list = jansson.json_array();

    for (const ProcessNote *note = notes->items; note < notes->items + notes->listed; note++) {
        json_t *object = jansson.json_object();
        process_to_json(note, object);
        jansson_set(object, "origin", origin_to_json(note->origin));
        jansson_set(object, "depth", jansson.json_integer(note->depth));
        jansson_set(object, "state", jansson_text((char[]){note->state, '\0'}));
        jansson_set_text(object, "waits_in", string_unless_empty(note->waits_in));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *threads_to_json(const Hang *hang) {
    json_t *list = jansson.json_array();

    for (const HungThreads *threads = hang->items; threads < hang->items + hang->count; threads++) {
        json_t *object = jansson.json_object();
        jansson_set_text(object, "test", threads->test);
        jansson_set_text(object, "phase", phase_names[threads->phase]);
        jansson_set(object, "stack", stack_to_json(threads->stack));
        jansson_set(object, "count", jansson.json_integer((json_int_t)threads->count));
        jansson_set(object, "pid", jansson.json_integer(threads->pid));
        jansson_set_text(object, "name", string_unless_empty(threads->name));
        jansson_set(object, "holds_exit", jansson_boolean(threads->holds_exit));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

void hang_to_json(const Outcome *outcome, json_t *report) {
    const Hang *hang = outcome->tree.taken ? outcome->hang : NULL;
    bool timed_out = hang && outcome->course.timed_out;
    json_t *object = hang ? jansson.json_object() : jansson.json_null();

    jansson_set(report, "timeout_tree",
                timed_out ? tree_to_json(&outcome->tree) : jansson.json_null());
    jansson_set_text(report, "timeout_test", timed_out ? hang->test : NULL);
    if (hang) {
        jansson_set(object, "after_last_test", jansson_boolean(hang->is_after_last_test));
        jansson_set(object, "threads", threads_to_json(hang));
        jansson_set(object, "processes", tree_to_json(&outcome->tree));
    }
    jansson_set(report, "hang", object);
}
