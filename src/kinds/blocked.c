/* The connections that --private net blocked, once for each address and test. They have no gate:
 * they show which tests count on a service, even where a test swallows the error. A leak's name and
 * its pattern are the address, and its `facts` is an InetAddress. */
#include <inttypes.h>

#include "src/blame/blocked.h"
#include "src/kinds/kind.h"

static bool is_sought(const Options *options) {
    return options->private_areas & PRIVATE_NET;
}

static void collect(const LeakSources *sources, Collector *collector) {
    blame_find_blocked(sources->blame, collector);
}

static void headline(const Options *options, const LeakSet *set, bool cut_short, Text *line) {
    (void)options;
    (void)cut_short;
    text_format(line, "network calls that --private net blocked: %" PRIu64, set->count);
}

static void describe(const Leak *leak, Text *line) {
    text_format(line, "%s%s", leak->name,
                is_name_lookup(leak->facts) ? ", to look up a host's name" : "");
}

static void to_json(const Leak *leak, bool in_full, json_t *object) {
    (void)in_full;
    jansson_set_text(object, "address", leak->name);
}

const LeakKind kind_blocked = {
    .keys = {"blocked", "blocked_count", "blocked_groups", "blocked_ungrouped_count",
             "blocked_tests", .at_top = true, .name = "address"},
    .title = "Blocked network calls",
    .one = "blocked network call",
    .many = "blocked network calls",
    .verb = "tried",
    .gate = NO_GATE,
    .needs_blame = true,
    .is_sought = is_sought,
    .collect = collect,
    .headline = headline,
    .describe = describe,
    .to_json = to_json,
};
