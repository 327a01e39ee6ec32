/* The processes that outlived the payload. They are dead by the time that leaks are collected, so
 * this goes by the notes that the drain took before it signalled them. A leak's `facts` is its
 * note, and its name is the arguments joined by spaces. */
#include <fnmatch.h>
#include <inttypes.h>

#include "src/kinds/kind.h"
#include "src/kinds/show.h"
#include "src/leaks/fold.h"

static void add_process(const ProcessNote *note, Collector *collector) {
    AUTO_TEXT Text name = {0};
    Strings arguments = {0};

    command_split(note->command, note->command_length, &arguments);
    if (arguments.count == 0 && note->name[0])
        strings_add(&arguments, note->name);
    for (size_t i = 0; i < arguments.count; i++)
        text_format(&name, "%s%s", i > 0 ? " " : "", arguments.items[i]);
    AUTO_FREE char *pattern = fold_command(&arguments);
    strings_free(&arguments);

    collector_add(collector,
                  &(Leak){text_string(&name), .pattern = pattern ? pattern : "",
                          .origin = note->origin, .facts = note, .facts_size = sizeof *note});
}

static void collect(const LeakSources *sources, Collector *collector) {
    const ProcessNotes *notes = sources->leftovers;

    for (size_t i = 0; i < notes->listed; i++)
        add_process(&notes->items[i], collector);
    collector_add_unnamed(collector, notes->count - notes->listed);
}

static bool covers(const LeakSources *sources, const char *pattern, const Leak *leak) {
    const ProcessNote *note = leak->facts;
    Strings arguments = {0};

    (void)sources;
    command_split(note->command, note->command_length, &arguments);
    bool covered = (note->name[0] && fnmatch(pattern, note->name, 0) == 0) ||
                   pattern_covers_process(pattern, &arguments);
    strings_free(&arguments);
    return covered;
}

static void headline(const Options *options, const LeakSet *set, bool cut_short, Text *line) {
    if (cut_short)
        text_format(line, "left running when the run was cut short: %" PRIu64, set->count);
    else
        text_format(line, "process leak in suite '%s': %" PRIu64 " process(es) left running",
                    options->suite, set->count);
}

static void describe(const Leak *leak, Text *line) {
    const ProcessNote *note = leak->facts;

    text_format(line, "pid %d: ", note->pid);
    show_process(note, line);
    if (note->ended_by)
        text_format(line, " (ended by %s)", signal_short_title(note->ended_by).text);
    else
        text_add(line, " (still alive)");
}

static void to_json(const Leak *leak, bool in_full, json_t *object) {
    const ProcessNote *note = leak->facts;

    process_to_json(note, object);
    if (in_full)
        jansson_set_text(object, "ended_by",
                         note->ended_by ? signal_short_title(note->ended_by).text : NULL);
}

const LeakKind kind_process = {
    .keys = {"processes", "process_count", "process_groups", "process_ungrouped_count",
             "process_tests", .list_never_null = true},
    .title = "Leaked processes",
    .one = "leaked process",
    .many = "leaked processes",
    .verb = "started",
    .fix = "end",
    .allow_key = "allow-process",
    .gate = PROCESS_GATE,
    .never_blocks = true,
    .collect = collect,
    .covers = covers,
    .headline = headline,
    .describe = describe,
    .to_json = to_json,
};
