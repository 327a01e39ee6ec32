/* What known debt has to do with the leaks of a run. A run that stays within its debt says nothing,
 * as a clean one does. */
#include <inttypes.h>

#include "base/escape.h"
#include "src/kinds/debt.h"
#include "src/report/render.h"

#define PATTERNS_SHOWN_MAX 3

static uint64_t count_known(const LeakSet *set, const char *debt) {
    uint64_t count = 0;

    for (size_t i = 0; set->known && i < set->known->by_pattern.count; i++)
        if (string_equal(set->known->by_pattern.items[i].pattern, debt))
            count += set->known->by_pattern.items[i].count;
    return count;
}

/* It would be puzzling that a leak fails the run although the config file has its pattern. */
static void add_excess(const Options *options, const LeakSet *set, StringSet *told, Text *out) {
    for (size_t i = 0; i < set->by_pattern.count && told->map.count < PATTERNS_SHOWN_MAX; i++) {
        const char *debt = set->by_pattern.items[i].example->debt;
        if (!debt || !string_set_add(told, debt))
            continue;
        const uint64_t known = count_known(set, debt);
        if (known == 0) {
            message_add(out, "the known debt for %s is that of other tests or programs", debt);
            continue;
        }
        message_add(out,
                    "this is more than the known debt for %s, which covers %" PRIu64 " other%s",
                    debt, known, known == 1 ? "" : "s");
        if (!options->blame)
            message_add(out, "  any of them may be the new one; --blame tells which");
    }
}

static void add_known(const LeakKind *kind, const LeakSet *known, Text *line) {
    const LeakGroups *groups = &known->by_pattern;

    text_format(line, "%s%" PRIu64 " %s (", line->length > 0 ? ", " : "", known->count,
                known->count == 1 ? kind->one : kind->many);
    for (size_t i = 0; i < groups->count && i < PATTERNS_SHOWN_MAX; i++)
        text_format(line, "%s%s", i > 0 ? ", " : "", groups->items[i].pattern);
    text_add(line, groups->count > PATTERNS_SHOWN_MAX ? ", ...)" : ")");
}

void render_debt(const Options *options, const Outcome *outcome, Text *out) {
    AUTO_TEXT Text known = {0};
    StringSet told = {0};

    if (leaks_count(&outcome->leaks) == 0 && !options->verbose)
        return;
    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakSet *set = leaks_of(&outcome->leaks, id);
        add_excess(options, set, &told, out);
        if (set->known)
            add_known(leak_kinds[id], set->known, &known);
    }
    if (known.data)
        message_add(out, "known debt, which fails no run: %s", known.data);
    string_set_free(&told);
}
