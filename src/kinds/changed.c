/* Paths outside the run's own places that were there before it, and that it has modified or
 * deleted. They are named, allowed and gated like the new paths there. nsrun only ever looks at
 * them. */
#include <inttypes.h>

#include "base/escape.h"
#include "src/kinds/outside.h"
#include "src/kinds/show.h"

static void collect(const LeakSources *sources, Collector *collector) {
    outside_collect(sources, false, collector);
}

static void headline(const Options *options, const LeakSet *set, bool cut_short, Text *line) {
    (void)options;
    (void)cut_short;
    text_format(line, "changed outside the scratch, and not put back: %" PRIu64, set->count);
}

static const char *how(const Leak *leak) {
    const ChangeFacts *facts = leak->facts;
    return facts->is_deleted ? "deleted" : "modified";
}

static void describe(const Leak *leak, Text *line) {
    escape_name(line, leak->name);
    text_format(line, ": %s %s", how(leak), show_type(&leak->file));
}

static void to_json(const Leak *leak, bool in_full, json_t *object) {
    (void)in_full;
    jansson_set_text(object, "path", leak->path);
    jansson_set_text(object, "name", leak->name);
    jansson_set_text(object, "type", show_type(&leak->file));
    jansson_set_text(object, "how", how(leak));
}

const LeakKind kind_changed = {
    .keys = {"changed", "changed_count", "changed_groups", "changed_ungrouped_count",
             "changed_tests"},
    .title = "Changed files",
    .one = "changed file",
    .many = "changed files",
    .verb = "changed",
    .fix = "restore",
    .allow_key = "allow",
    .gate = OUTSIDE_GATE,
    .existed_before = true,
    .needs_blame = true,
    .collect = collect,
    .covers = outside_covers,
    .headline = headline,
    .describe = describe,
    .to_json = to_json,
};
