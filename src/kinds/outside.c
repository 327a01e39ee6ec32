/* Paths that the run created outside its own places, and that still exist. --blame finds them, and
 * nsrun only ever looks at them. A leak's name starts with ~/ or ./ where that is shorter than its
 * path, so that a pattern for it holds on another machine. */
#include "src/kinds/outside.h"

#include <inttypes.h>

#include "base/escape.h"
#include "src/kinds/show.h"

void outside_collect(const LeakSources *sources, bool wants_new, Collector *collector) {
    const Plan *plan = sources->plan;
    const OutsideRules rules = {
        plan->options, plan->account,   sources->landmarks,   sources->patterns,
        plan->root,    sources->cgroup, &plan->private_paths, &plan->visible,
    };
    const Differences *found = blame_find_outside(sources->blame, &rules, sources->blame_status);
    Origin origin;

    for (size_t i = 0; i < found->count; i++) {
        const Difference *item = &found->items[i];
        if ((item->change == PATH_NEW) != wants_new)
            continue;
        AUTO_FREE char *name = landmarks_shorten(sources->landmarks, item->path);
        const ChangeFacts facts = {.is_deleted = item->change == PATH_DELETED};
        Leak leak = {name, item->path, .origin = &origin, .facts = &facts,
                     .facts_size = sizeof facts};

        leak.file.type = item->is_queue ? "message-queue" : file_type_name(item->type);
        leak.file.size =
            (Size){.known = wants_new && !item->is_queue, .bytes = (int64_t)item->size};
        call_origin_describe(item->origin, &origin);
        collector_add(collector, &leak);
    }
}

static void collect(const LeakSources *sources, Collector *collector) {
    outside_collect(sources, true, collector);
}

static void examine(Leak *leak, Effort *effort, const void *sources) {
    (void)sources;
    if (string_equal(show_type(&leak->file), "directory"))
        describe_foreign_directory(leak->path, &leak->file, effort);
}

bool outside_covers(const LeakSources *sources, const char *pattern, const Leak *leak) {
    return landmarks_pattern_covers(sources->landmarks, pattern, leak->path);
}

static void headline(const Options *options, const LeakSet *set, bool cut_short, Text *line) {
    (void)options;
    (void)cut_short;
    text_format(line, "left outside the scratch, and not removed: %" PRIu64, set->count);
}

static void describe(const Leak *leak, Text *line) {
    escape_name(line, leak->name);
    text_format(line, ": %s", show_type(&leak->file));
    show_holds(&leak->file.holds, line);
}

static void to_json(const Leak *leak, bool in_full, json_t *object) {
    jansson_set_text(object, "path", leak->path);
    jansson_set_text(object, "name", leak->name);
    jansson_set_text(object, "type", show_type(&leak->file));
    if (in_full)
        contents_to_json(&leak->file, object);
}

const LeakKind kind_outside = {
    .keys = {"outside", "outside_count", "outside_groups", "outside_ungrouped_count",
             "outside_tests"},
    .title = "Files left outside",
    .one = "file left outside",
    .many = "files left outside",
    .verb = "made",
    .fix = "remove",
    .allow_key = "allow",
    .gate = OUTSIDE_GATE,
    .needs_blame = true,
    .collect = collect,
    .examine = examine,
    .covers = outside_covers,
    .headline = headline,
    .describe = describe,
    .to_json = to_json,
};
