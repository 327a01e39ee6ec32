/* What was left in the scratch and in the private areas. System V objects are among these, since a
 * report lists and counts them with the files, and the same gate and patterns apply to them. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "src/kinds/kind.h"
#include "src/kinds/show.h"
#include "src/leaks/scan.h"

#define NAMES_IN_HEADLINE 20

static LeakContext context_of(const LeakSources *sources) {
    return (LeakContext){sources->places, sources->plan->started, sources->held};
}

static bool find_origin(const void *blame, int directory, const char *name, Origin *origin) {
    return blame_find_origin(blame, directory, name, origin);
}

static void collect(const LeakSources *sources, Collector *collector) {
    PatternIndex *patterns = sources->patterns;
    const Scan scan = {context_of(sources), &sources->plan->own, patterns,
                       sources->blame ? find_origin : NULL, sources->blame};
    AUTO_GIVE_BACK OwnRights rights = {0};
    Error why;

    /* An earlier scan may have been killed halfway, and its matches must not count twice. */
    memset(patterns->matches, 0, patterns->patterns->count * sizeof *patterns->matches);
    if (account_borrow(sources->plan->account, &rights, &why) < 0)
        collector_fall_short(collector, SEARCH_FAILED, &why);
    else
        scan_for_leaks(&scan, collector);
}

static void examine(Leak *leak, Effort *effort, const void *context) {
    const LeakSources *sources = context;
    const LeakContext where = context_of(sources);
    AUTO_GIVE_BACK OwnRights rights = {0};
    Error unused;

    if (account_borrow(sources->plan->account, &rights, &unused) == 0)
        describe_in_place(&where, leak, effort);
    leak->file.kill_in_doubt = sources->sent_kill && !leak->file.left_by_kill;
}

static bool covers(const LeakSources *sources, const char *pattern, const Leak *leak) {
    (void)sources;
    return scan_pattern_covers(pattern, leak);
}

/* Callers match the line of a leak, so its words must stay as they are. */
static void headline(const Options *options, const LeakSet *set, bool cut_short, Text *line) {
    size_t shown = 0;

    if (cut_short) {
        text_format(line, "left in the scratch when the run was cut short: %" PRIu64, set->count);
        return;
    }
    text_format(line, "scratch leak in suite '%s': %" PRIu64 " unregistered direct child(ren):",
                options->suite, set->count);
    for (; shown < set->listed_count && shown < NAMES_IN_HEADLINE; shown++) {
        text_add(line, " ");
        escape_name(line, set->listed[shown]->name + set->listed[shown]->own_length);
    }
    if (set->count > shown)
        text_format(line, " ... and %" PRIu64 " more", set->count - shown);
}

static void describe(const Leak *leak, Text *line) {
    const FileFacts *facts = &leak->file;

    escape_name(line, leak->name);
    text_format(line, ": %s", show_type(facts));
    if (leak->area != AREA_TMPDIR)
        text_format(line, " in %s", area_info[leak->area].place);
    show_size(facts->size, line);
    /* The time is a clue to the test, and not needed where that is known. */
    if (facts->created_known && !(leak->origin && leak->origin->test[0]))
        text_format(line, ", made %s into the run", format_duration(facts->created).text);
    show_holds(&facts->holds, line);
    if (facts->left_by_kill)
        text_add(line, "; left by nsrun's KILL of a process that had it open");
}

static void to_json(const Leak *leak, bool in_full, json_t *object) {
    const FileFacts *facts = &leak->file;

    jansson_set_text(object, "name", leak->name);
    jansson_set_text(object, "area", area_info[leak->area].name);
    jansson_set_text(object, "type", show_type(facts));
    if (!in_full)
        return;
    contents_to_json(facts, object);
    jansson_set(object, "created_s", jansson_seconds(facts->created_known ? facts->created : -1));
    jansson_set(object, "left_by_kill",
                facts->kill_in_doubt ? jansson.json_null() : jansson_boolean(facts->left_by_kill));
}

const LeakKind kind_file = {
    .keys = {"files", "file_count", "file_groups", "ungrouped_count", "file_tests",
             .list_never_null = true},
    .title = "Leaked files",
    .one = "leaked file",
    .many = "leaked files",
    .verb = "made",
    .fix = "remove",
    .allow_key = "allow",
    .gate = LEAK_GATE,
    .sort_by_name = true,
    .collect = collect,
    .examine = examine,
    .covers = covers,
    .headline = headline,
    .describe = describe,
    .to_json = to_json,
};
