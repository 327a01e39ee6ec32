/* What to do about the leaks, said once for all of them. The fix comes first, and an option is
 * offered only if it would help in this run. */
#include <string.h>

#include "base/escape.h"
#include "base/map.h"
#include "src/leaks/fold.h"
#include "src/leaks/match.h"
#include "src/report/render.h"

#define OPTIONS_OFFERED_MAX 12
#define OPTIONS_OFFERED_MAX_VERBOSE GROUPS_LISTED_MAX

/* Options to paste into a command line. */
typedef struct {
    Text text; /* " --allow 'a*' --allow b" */
    StringSet offered;
    size_t most;
    bool has_more; /* leaks whose options did not fit */
    bool has_debt; /* leaks that only known debt can accept */
} Offer;

static void offer_option(Offer *offer, const char *key, const char *value) {
    AUTO_TEXT Text option = {0};

    /* As a word of its own, "--" would end the options. */
    text_format(&option, " --%s%c", key, string_equal(value, "--") ? '=' : ' ');
    escape_shell(&option, value);
    if (string_set_has(&offer->offered, option.data))
        return;
    if (offer->offered.map.count == offer->most) {
        offer->has_more = true;
        return;
    }
    string_set_add(&offer->offered, option.data);
    text_add(&offer->text, option.data);
}

/* The directories that nsrun made, such as those above a checkout in a private /tmp, may differ on
 * the next machine, and a pattern need not name them. */
static const char *pattern_past_own_directories(const LeakGroup *group) {
    const char *pattern = group->pattern;

    for (size_t i = 0; i < group->example->own_length; i++)
        if (group->example->name[i] == '/')
            pattern += strcspn(pattern, "/") + 1;
    return pattern;
}

/* Whether the pattern stands for one path alone, with no part taken for random. */
static bool is_literal(const LeakGroup *group, const char *pattern, const char *path) {
    AUTO_FREE char *literal = fold_nothing(path);
    return group->count == 1 && string_equal(pattern, literal);
}

static void offer_paths(Offer *offer, const char *key, const LeakGroup *group) {
    const char *pattern = pattern_past_own_directories(group);
    const char *path = group->example->name + group->example->own_length;
    AUTO_TEXT Text exact = {0};

    if (is_literal(group, pattern, path)) {
        /* The pattern has a ? for each byte that a config file cannot hold. A command line can. */
        escape_glob(&exact, path);
        offer_option(offer, key, exact.data);
    } else if (pattern_is_vague(pattern)) {
        /* Allowing it would hide the leaks of almost any program. */
        offer->has_debt = true;
    } else {
        offer_option(offer, key, pattern);
    }
}

static void offer_group(Offer *offer, const LeakKind *kind, const LeakGroup *group) {
    /* An allow line would undo the ceiling that the debt sets. */
    if (group->example->debt)
        offer->has_debt = true;
    else if (!group->example->pattern)
        offer_paths(offer, kind->allow_key, group);
    else if (*group->pattern)
        offer_option(offer, kind->allow_key, group->pattern);
}

static void add_offer(const Page *page, KindSet kinds, const char *condition) {
    const char *history = page->options->history;
    Offer offer = {.most =
                       page->options->verbose ? OPTIONS_OFFERED_MAX_VERBOSE : OPTIONS_OFFERED_MAX};
    AUTO_TEXT Text file = {0};

    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakGroups *groups = &leaks_of(&page->outcome->leaks, id)->by_pattern;
        if (!(kinds & kind_bit(id)) || !leak_kinds[id]->allow_key)
            continue;
        for (size_t i = 0; i < groups->count; i++)
            offer_group(&offer, leak_kinds[id], &groups->items[i]);
        offer.has_more |= groups->rest > 0;
    }
    /* A part of the options would not get the run through its gates, but known debt would. */
    if (offer.has_more && kinds & kinds_with_a_gate()) {
        text_free(&offer.text);
        offer.has_debt = true;
    }
    if (offer.text.data)
        page_add(page, STYLE_PLAIN, "  %s, pass%s%s", condition, offer.text.data,
                 offer.has_more ? " and so on" : "");
    escape_shell(&file, history ? history : "FILE");
    if (offer.has_debt)
        page_add(page, STYLE_PLAIN, "  to accept that for now, use %s`nsrun allow --all %s`",
                 history ? "" : "--history FILE and ", file.data);
    text_free(&offer.text);
    string_set_free(&offer.offered);
}

static uint64_t count_leaks(const Outcome *outcome, KindSet kinds) {
    uint64_t count = 0;

    for (KindId id = 0; id < KIND_COUNT; id++)
        count += kinds & kind_bit(id) ? leaks_of(&outcome->leaks, id)->count : 0;
    return count;
}

static void add_fix(const Page *page, KindSet kinds, const char *them) {
    AUTO_TEXT Text verbs = {0};
    StringSet said = {0};

    for (KindId id = 0; id < KIND_COUNT; id++) {
        const char *fix = leak_kinds[id]->fix;
        if (fix && count_leaks(page->outcome, kinds & kind_bit(id)) > 0 &&
            string_set_add(&said, fix))
            text_format(&verbs, "%s%s", verbs.data ? " or " : "", fix);
    }
    if (verbs.data)
        page_add(page, STYLE_STRONG, "to fix this, have the suite %s %s", verbs.data, them);
    string_set_free(&said);
}

static bool lacks_a_test(const Outcome *outcome, KindSet kinds) {
    for (KindId id = 0; id < KIND_COUNT; id++) {
        const TestCounts *tests = &leaks_of(&outcome->leaks, id)->by_test;
        for (size_t i = 0; kinds & kind_bit(id) && i < tests->count; i++)
            if (!tests->items[i].test[0])
                return true;
    }
    return false;
}

void render_advice(const Page *page, KindSet kinds) {
    const Verdict own = verdict_of_payload(page->options, page->outcome);
    const KindSet gated = kinds & kinds_with_a_gate(), others = kinds & ~gated;
    const uint64_t count = count_leaks(page->outcome, gated);

    if (count_leaks(page->outcome, others) > 0)
        add_offer(page, others,
                  count_leaks(page->outcome, others) == 1 ? "to allow it" : "to allow them");
    if (count == 0 || verdict_is_cut_short(own))
        return;
    add_fix(page, gated, count == 1 ? "it" : "them");
    if (!page->options->blame && lacks_a_test(page->outcome, gated))
        page_add(page, STYLE_PLAIN, "  --blame would name the test and the line of each leak");
    /* A test that fails often skips its cleanup, and allowing that would not make the suite pass.
     */
    if (own.exit_code == 0)
        add_offer(page, gated, count == 1 ? "if it stays on purpose" : "if they stay on purpose");
}
