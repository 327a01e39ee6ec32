/* The leaks of one kind, as messages. */
#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "src/leaks/match.h"
#include "src/report/phrases.h"
#include "src/report/render.h"

/* Ends the line that `line` has begun, and adds the origin beneath it. */
static void add_leak(const LeakKind *kind, const Leak *leak, Text *line, Text *out) {
    kind->describe(leak, line);
    message_add(out, "  %s", line->data);
    if (leak->origin)
        add_origin_line(kind->verb, leak->origin, out);
}

static uint64_t count_beyond_shown(const LeakGroups *groups) {
    uint64_t count = groups->rest;
    for (size_t i = SHOWN_MAX; i < groups->count; i++)
        count += groups->items[i].count;
    return count;
}

static void add_groups(const LeakKind *kind, const LeakSet *set, Text *out) {
    message_add(out, "all %" PRIu64 ", by pattern:", set->count);
    for (size_t i = 0; i < shown_of(set->by_pattern.count); i++) {
        const LeakGroup *group = &set->by_pattern.items[i];
        AUTO_TEXT Text line = {0};
        text_format(&line, "%" PRIu64 " of %s, such as ", group->count, group->pattern);
        add_leak(kind, group->example, &line, out);
    }
    add_rest(count_beyond_shown(&set->by_pattern), 0, out);
}

/* The directories that nsrun made, such as those above a checkout in a private /tmp, may differ on
 * the next machine, and a pattern need not name them. */
static void advise(const LeakKind *kind, const LeakGroup *group, Advice *advice) {
    AUTO_FREE char *option = string_format("--%s", kind->allow_key);
    const Leak *example = group->example;
    const char *pattern = group->pattern;

    for (size_t i = 0; i < example->own_length; i++)
        if (example->name[i] == '/')
            pattern += strcspn(pattern, "/") + 1;
    /* An allow line would undo the ceiling of the debt, or hide the leaks of almost any program. */
    if (example->debt || (!example->pattern && pattern_is_vague(pattern)))
        return;
    if (!example->pattern)
        advice_allow(advice, pattern,
                     group->count == 1 ? example->name + example->own_length : NULL);
    else if (*pattern)
        advice_add(advice, option, pattern);
}

static void add_remedy(const LeakKind *kind, const LeakSet *set, Text *out) {
    const char *them = set->count == 1 ? "it" : "them";
    const char *more = count_beyond_shown(&set->by_pattern) > 0 ? " and so on" : "";
    AUTO_ADVICE Advice advice = {0};

    for (size_t i = 0; kind->allow_key && i < shown_of(set->by_pattern.count); i++)
        advise(kind, &set->by_pattern.items[i], &advice);
    if (kind->fix && advice.text.data)
        message_add(out, "  have the suite %s %s, or pass%s%s", kind->fix, them, advice.text.data,
                    more);
    else if (kind->fix)
        message_add(out, "  have the suite %s %s", kind->fix, them);
    else if (advice.text.data)
        message_add(out, "  to allow %s, pass%s%s", them, advice.text.data, more);
}

static bool lacks_a_test(const LeakSet *set) {
    for (size_t i = 0; i < set->by_test.count; i++)
        if (!set->by_test.items[i].test[0])
            return true;
    return false;
}

/* A report says only once that --blame would help. */
static bool is_first_to_lack_a_test(const Outcome *outcome, KindId id) {
    for (KindId earlier = 0; earlier < id; earlier++)
        if (lacks_a_test(leaks_of(&outcome->leaks, earlier)))
            return false;
    return lacks_a_test(leaks_of(&outcome->leaks, id));
}

void render_leaks(const Options *options, const Outcome *outcome, KindId id, Text *out) {
    const LeakKind *kind = leak_kinds[id];
    const LeakSet *set = leaks_of(&outcome->leaks, id);
    bool cut_short = was_cut_short(options, outcome);
    AUTO_TEXT Text headline = {0};

    if (set->count == 0)
        return;
    kind->headline(options, set, cut_short, &headline);
    message_add(out, "%s", headline.data);
    for (size_t i = 0; i < shown_of(set->listed_count); i++) {
        AUTO_TEXT Text line = {0};
        add_leak(kind, set->listed[i], &line, out);
    }
    if (set->count > SHOWN_MAX && !set->listed[0]->pattern)
        add_groups(kind, set, out);
    else
        add_rest(set->count, shown_of(set->listed_count), out);
    if (cut_short && kind->gate != NO_GATE)
        return;
    if (is_first_to_lack_a_test(outcome, id))
        add_blame_hint(options, out);
    add_remedy(kind, set, out);
}

void render_gated_leaks(const Options *options, const Outcome *outcome, Text *out) {
    for (KindId id = 0; id < KIND_COUNT; id++)
        if (leak_kinds[id]->gate != NO_GATE)
            render_leaks(options, outcome, id, out);
    if (!was_cut_short(options, outcome))
        render_debt(options, outcome, out);
}

void render_leaks_of_gate(const Options *options, const Outcome *outcome, GateId gate, Text *out) {
    for (KindId id = 0; id < KIND_COUNT; id++)
        if (leak_kinds[id]->gate == gate)
            render_leaks(options, outcome, id, out);
}
