/* The writes that --confine denied, each path once. They have no gate: they explain why a confined
 * suite failed. A leak's pattern is the path to give to --write. */
#include <inttypes.h>

#include "base/escape.h"
#include "src/kinds/kind.h"

static bool is_sought(const Options *options) {
    return options->confine;
}

static void collect(const LeakSources *sources, Collector *collector) {
    if (!blame_find_denied(sources->blame, collector))
        collector_fall_short(collector, SEARCH_FAILED, &sources->blame_status->why);
}

static void headline(const Options *options, const LeakSet *set, bool cut_short, Text *line) {
    (void)options;
    (void)cut_short;
    text_format(line, "writes that --confine denied: %" PRIu64, set->count);
}

static void describe(const Leak *leak, Text *line) {
    escape_name(line, leak->path);
}

static void to_json(const Leak *leak, bool in_full, json_t *object) {
    (void)in_full;
    jansson_set_text(object, "path", leak->path);
    jansson_set_text(object, "write", string_unless_empty(leak->pattern));
}

const LeakKind kind_denied = {
    .keys = {"denied", "denied_count", "denied_groups", "denied_ungrouped_count", "denied_tests",
             .at_top = true},
    .title = "Denied writes",
    .one = "denied write",
    .many = "denied writes",
    .verb = "tried",
    .allow_key = "write",
    .gate = NO_GATE,
    .needs_blame = true,
    .is_sought = is_sought,
    .collect = collect,
    .headline = headline,
    .describe = describe,
    .to_json = to_json,
};
