/* The leaks of a run as messages: for each kind a headline, and an entry for each cause, the worst
 * first. The entries get as much detail as lets the whole report fit on one screen. If even brief
 * ones do not fit, the kinds take turns in adding their next. --verbose lifts both limits. */
#include <inttypes.h>

#include "src/report/cause.h"
#include "src/report/render.h"

/* This leaves a screen of 24 lines room for a headline, the advice and the verdict. */
#define LINES_FOR_ENTRIES 16

typedef struct {
    Detail detail;
    size_t shown[KIND_COUNT]; /* how many of each kind's causes */
} Layout;

static const LeakGroups *causes_of(const Page *page, KindSet kinds, KindId id) {
    static const LeakGroups none;
    return kinds & kind_bit(id) ? &leaks_of(&page->outcome->leaks, id)->by_cause : &none;
}

static size_t count_lines(const Page *page, KindId id, const LeakGroup *cause, Detail detail) {
    AUTO_TEXT Text text = {0};
    size_t lines = 0;

    render_cause(&(Page){page->options, page->outcome, &text}, leak_kinds[id], cause, detail);
    for (size_t i = 0; i < text.length; i++)
        lines += text.data[i] == '\n';
    return lines;
}

/* Returns whether all causes fit. The worst of each kind is shown even if it does not. */
static bool lay_out(const Page *page, KindSet kinds, Detail detail, size_t room, Layout *layout) {
    size_t used = 0;

    *layout = (Layout){detail};
    for (size_t rank = 0; rank < GROUPS_LISTED_MAX; rank++)
        for (KindId id = 0; id < KIND_COUNT; id++) {
            const LeakGroups *causes = causes_of(page, kinds, id);
            if (rank >= causes->count)
                continue;
            used += count_lines(page, id, &causes->items[rank], detail);
            if (rank > 0 && used > room)
                return false;
            layout->shown[id]++;
        }
    return used <= room;
}

static Layout choose_layout(const Page *page, KindSet kinds) {
    Layout layout;

    if (page->options->verbose)
        lay_out(page, kinds, DETAIL_FULL, SIZE_MAX, &layout);
    else if (!lay_out(page, kinds, DETAIL_USUAL, LINES_FOR_ENTRIES, &layout))
        lay_out(page, kinds, DETAIL_BRIEF, LINES_FOR_ENTRIES, &layout);
    return layout;
}

static void add_each_by_name(const Page *page, const LeakKind *kind, const LeakSet *set) {
    if (set->count == set->listed_count)
        page_add(page, STYLE_PLAIN, "  each of them:");
    else
        page_add(page, STYLE_PLAIN, "  the first %zu of them:", set->listed_count);
    for (size_t i = 0; i < set->listed_count; i++) {
        AUTO_TEXT Text line = {0};
        kind->describe(set->listed[i], &line);
        page_add(page, STYLE_PLAIN, "    %s", line.data);
    }
}

static void add_headline(const Page *page, KindId id) {
    const LeakKind *kind = leak_kinds[id];
    bool cut_short = was_cut_short(page->options, page->outcome);
    bool fails = !cut_short && gate_setting(page->options, kind->gate) == GATE_ENFORCE;
    AUTO_TEXT Text line = {0};

    kind->headline(page->options, leaks_of(&page->outcome->leaks, id), cut_short, &line);
    page_add(page, fails ? STYLE_FAILURE : STYLE_WARNING, "%s", line.data);
}

static void add_kind(const Page *page, KindId id, const Layout *layout) {
    const LeakSet *set = leaks_of(&page->outcome->leaks, id);
    const LeakGroups *causes = &set->by_cause;
    uint64_t rest = set->wholes;

    add_headline(page, id);
    for (size_t i = 0; i < layout->shown[id]; i++) {
        render_cause(page, leak_kinds[id], &causes->items[i], layout->detail);
        rest -= causes->items[i].count;
    }
    if (rest > 0)
        page_add(page, STYLE_PLAIN, "  ... and %" PRIu64 " more%s", rest,
                 layout->shown[id] < causes->count ? "; --verbose shows the rest" : "");
    if (page->options->verbose && set->wholes > causes->count)
        add_each_by_name(page, leak_kinds[id], set);
}

void render_leaks(const Page *page, KindSet kinds) {
    const Layout layout = choose_layout(page, kinds);

    for (KindId id = 0; id < KIND_COUNT; id++)
        if (kinds & kind_bit(id) && leaks_of(&page->outcome->leaks, id)->count > 0)
            add_kind(page, id, &layout);
}
