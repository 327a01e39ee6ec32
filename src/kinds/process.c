/* The processes that outlived the payload. They are dead by the time that leaks are collected, so
 * this goes by the notes that the drain took before it signalled them. A leak's name is the
 * arguments joined by spaces.
 *
 * Each process is a leak, and is counted and allowed by itself. But a server with its workers is
 * one thing to fix, so a process beneath another leak is a part of that one's entry. */
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/escape.h"
#include "src/kinds/kind.h"
#include "src/kinds/show.h"
#include "src/leaks/fold.h"

#define ADDRESSES_SHOWN_MAX 6
#define INDENT_MAX 20

/* A leak's `facts`. */
typedef struct {
    const ProcessNote *note;
    const ProcessNote *all; /* the notes of all leftovers */
    size_t count;
} ProcessFacts;

static const ProcessNote *note_of(const Leak *leak) {
    return ((const ProcessFacts *)leak->facts)->note;
}

static bool is_child_of(const ProcessNote *note, const ProcessNote *parent) {
    return note->parent > 0 && note->parent == parent->pid;
}

/* Returns false if it is known debt. */
static bool add_process(const ProcessNotes *notes, size_t index, bool is_part,
                        Collector *collector) {
    const ProcessNote *note = &notes->items[index];
    const ProcessFacts facts = {note, notes->items, notes->listed};
    AUTO_TEXT Text name = {0};
    Strings arguments = {0};

    command_split(note->command, note->command_length, &arguments);
    if (arguments.count == 0 && note->name[0])
        strings_add(&arguments, note->name);
    for (size_t i = 0; i < arguments.count; i++)
        text_format(&name, "%s%s", i > 0 ? " " : "", arguments.items[i]);
    AUTO_FREE char *pattern = fold_command(&arguments);
    strings_free(&arguments);

    return collector_add(collector, &(Leak){text_string(&name), .pattern = pattern ? pattern : "",
                                            .origin = note->origin, .is_part = is_part,
                                            .facts = &facts, .facts_size = sizeof facts});
}

typedef struct Standing {
    struct Standing *parent; /* NULL if that is no leftover */
    bool is_added;
    bool is_shown; /* by an entry of its own, or by that of a process above it */
} Standing;

/* A parent is added before its children, since only then is it known whether debt covers it. The
 * notes go by pid, which is another order once the numbers have wrapped around. */
static void collect(const LeakSources *sources, Collector *collector) {
    const ProcessNotes *notes = sources->leftovers;
    AUTO_FREE Standing *all = must_have(calloc(notes->listed + 1, sizeof *all));

    for (size_t i = 0; i < notes->listed; i++)
        for (size_t j = 0; j < notes->listed && !all[i].parent; j++)
            all[i].parent = is_child_of(&notes->items[i], &notes->items[j]) ? &all[j] : NULL;
    for (size_t i = 0; i < notes->listed; i += all[i].is_added) {
        Standing *next = &all[i];
        for (size_t up = 0; up < notes->listed && next->parent && !next->parent->is_added; up++)
            next = next->parent;
        if (next->is_added)
            continue;
        const bool is_part = next->parent && next->parent->is_shown;
        next->is_shown = add_process(notes, (size_t)(next - all), is_part, collector) || is_part;
        next->is_added = true;
    }
    collector_add_unnamed(collector, notes->count - notes->listed);
}

static bool covers(const LeakSources *sources, const char *pattern, const Leak *leak) {
    const ProcessNote *note = note_of(leak);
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

typedef struct {
    const ProcessNote *note;
    size_t depth;
} Branch;

/* The process, and then all beneath it, each before its own children. Free the result. */
static Branch *list_tree(const Leak *leak, size_t *count) {
    const ProcessFacts *facts = leak->facts;
    Branch *tree = must_have(calloc(facts->count, sizeof *tree));
    AUTO_FREE Branch *waiting = must_have(calloc(facts->count, sizeof *waiting));
    size_t waiting_count = 1;

    waiting[0] = (Branch){facts->note};
    for (*count = 0; waiting_count > 0;) {
        const Branch branch = tree[(*count)++] = waiting[--waiting_count];
        for (size_t i = facts->count; i-- > 0 && *count + waiting_count < facts->count;)
            if (is_child_of(&facts->all[i], branch.note))
                waiting[waiting_count++] = (Branch){&facts->all[i], branch.depth + 1};
    }
    return tree;
}

/* The process that listens is often beneath a shell or a launcher, and workers share its socket. */
static void show_addresses(const Branch *tree, size_t count, Text *line) {
    Strings addresses = {0};

    for (size_t i = 0; i < count && addresses.count <= ADDRESSES_SHOWN_MAX; i++) {
        Strings own = {0};
        command_split(tree[i].note->listens, tree[i].note->listens_length, &own);
        for (size_t j = 0; j < own.count; j++)
            strings_add_unique(&addresses, own.items[j]);
        strings_free(&own);
    }
    for (size_t i = 0; i < MIN(addresses.count, ADDRESSES_SHOWN_MAX); i++) {
        text_add(line, i == 0 ? ", listening on " : " ");
        escape_name(line, addresses.items[i]);
    }
    if (addresses.count > ADDRESSES_SHOWN_MAX)
        text_add(line, " ...");
    strings_free(&addresses);
}

static void show_one(const ProcessNote *note, Text *line) {
    text_format(line, "pid %d: ", note->pid);
    show_process(note, line);
    if (note->ended_by)
        text_format(line, " (ended by %s)", signal_short_title(note->ended_by).text);
    else
        text_add(line, " (still alive)");
}

static void describe(const Leak *leak, Text *line) {
    size_t count;
    AUTO_FREE Branch *tree = list_tree(leak, &count);

    show_one(note_of(leak), line);
    show_addresses(tree, count, line);
}

static void describe_parts(const Leak *leak, size_t most, Strings *lines) {
    size_t count;
    AUTO_FREE Branch *tree = list_tree(leak, &count);
    const size_t parts = count - 1, shown = parts <= most ? parts : MAX(most, 1) - 1;

    for (const Branch *branch = tree + 1; branch <= tree + shown; branch++) {
        AUTO_TEXT Text line = {0};
        text_format(&line, "%*s\\_ ", 3 * (int)MIN(branch->depth - 1, INDENT_MAX), "");
        show_one(branch->note, &line);
        strings_add(lines, line.data);
    }
    if (shown == parts)
        return;
    AUTO_FREE char *rest = string_format("\\_ %zu %sprocess%s beneath it", parts - shown,
                                         shown > 0 ? "more " : "", parts - shown == 1 ? "" : "es");
    strings_add(lines, rest);
}

static void to_json(const Leak *leak, bool in_full, json_t *object) {
    const ProcessNote *note = note_of(leak);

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
    .describe_parts = describe_parts,
    .to_json = to_json,
};
