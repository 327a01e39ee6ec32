#include "src/report/clues.h"

#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/quantity.h"
#include "src/kinds/show.h"
#include "src/report/cause.h"

/* Unless --verbose is given. */
#define PORTS_SHOWN_MAX 3
#define FILLERS_SHOWN_MAX 5
#define FRAMES_SHOWN_MAX 2

static size_t limit(const Page *page, size_t most) {
    return page->options->verbose ? SIZE_MAX : most;
}

/* Adds "VERB in TEST" and the stack beneath it. `origin` may be NULL. */
static void add_origin(const Page *page, const char *indent, const char *verb,
                       const Origin *origin) {
    AUTO_TEXT Text who = {0};

    if (!origin)
        return;
    show_maker(page, origin, &who);
    page_add(page, STYLE_PLAIN, "%s%s %s", indent, verb, text_string(&who));
    for (size_t i = 0; i < origin->stack.count && i < limit(page, FRAMES_SHOWN_MAX); i++) {
        AUTO_TEXT Text place = {0};
        show_frame(&page->outcome->landmarks, stack_at(&origin->stack, i), &place);
        page_add(page, STYLE_PLAIN, "%s  %s %s", indent, i == 0 ? "at" : "  ", place.data);
    }
}

static void add_holder(const Page *page, const PortClash *clash) {
    switch (clash->holder_kind) {
    case HOLDER_IN_RUN:
        add_origin(page, "  ", "held since a bind", clash->holder);
        break;
    case HOLDER_OUTSIDE:
        add_origin(page, "  ", "held outside the run", clash->holder);
        break;
    case HOLDER_UNSEEN:
        page_add(page, STYLE_PLAIN,
                 "  held by a process of user %u that has ended since, or that nsrun may not see",
                 clash->holder_user);
        break;
    case HOLDER_CONNECTION:
        page_add(page, STYLE_PLAIN,
                 "  held by a connection, which keeps it for a minute after it is closed unless "
                 "servers set SO_REUSEADDR");
        add_origin(page, "  ", "last bound", clash->holder);
        break;
    }
}

static bool have_one_cause(const PortClash *a, const PortClash *b) {
    return inet_same_port(&a->wanted, &b->wanted) && a->holder_kind == b->holder_kind &&
           a->holder == b->holder;
}

static bool is_first_of_its_cause(const PortClashes *clashes, const PortClash *clash) {
    for (const PortClash *earlier = clashes->items; earlier < clash; earlier++)
        if (have_one_cause(earlier, clash))
            return false;
    return true;
}

/* Returns how many clashes the entry stands for. */
static size_t add_port(const Page *page, const PortClashes *clashes, const PortClash *first) {
    size_t count = 0;

    page_add(page, STYLE_WARNING, "suite '%s' found the port %s taken", page->options->suite,
             inet_text(&first->wanted).text);
    for (const PortClash *clash = first; clash < clashes->items + clashes->listed; clash++)
        if (have_one_cause(first, clash) && count++ < limit(page, 1))
            add_origin(page, "  ", "wanted", clash->origin);
    if (count > limit(page, 1))
        page_add(page, STYLE_PLAIN, "  and %zu more time%s, which --verbose shows", count - 1,
                 count == 2 ? "" : "s");
    add_holder(page, first);
    return count;
}

void render_port_clashes(const Page *page) {
    const PortClashes *clashes = page->outcome->clashes;
    uint64_t rest = clashes ? clashes->count : 0;

    for (size_t i = 0, shown = 0; clashes && i < clashes->listed; i++)
        if (is_first_of_its_cause(clashes, &clashes->items[i]) &&
            shown++ < limit(page, PORTS_SHOWN_MAX))
            rest -= add_port(page, clashes, &clashes->items[i]);
    if (rest > 0)
        page_add(page, STYLE_PLAIN, "... and %" PRIu64 " more binds met a port that was taken%s",
                 rest, page->options->verbose ? "" : "; --verbose shows them");
}

static void show_footprint(const Outcome *outcome, Footprint footprint, Text *line) {
    if (outcome->space == SPACE_NO_BYTES)
        text_add(line, format_size(footprint.bytes).text);
    else
        text_format(line, "%" PRIu64 " inodes", footprint.inodes);
}

static void add_filler(const Page *page, const Filler *filler) {
    AUTO_TEXT Text line = {0};

    show_footprint(page->outcome, filler->footprint, &line);
    text_add(&line, filler->is_rest ? " in the rest of " : " in ");
    if (*filler->name)
        escape_name(&line, filler->name);
    else
        text_add(&line, area_info[page->outcome->full_area].place);
    if (filler->example) {
        text_add(&line, *filler->name ? "/, such as " : ", such as ");
        escape_name(&line, filler->example + strlen(filler->name) + (*filler->name != 0));
    }
    page_add(page, STYLE_PLAIN, "  %s", line.data);
    add_origin(page, "    ", "made", filler->origin);
}

void render_full_scratch(const Page *page) {
    const Outcome *outcome = page->outcome;
    const Fillers *fillers = outcome->fillers;
    const bool bytes = outcome->space == SPACE_NO_BYTES;
    const char *remedy = bytes ? "raise --tmp-size" : "raise --tmp-inodes";

    if (outcome->space == SPACE_LEFT)
        return;
    if (outcome->scratch == SCRATCH_DIR && outcome->full_area == AREA_TMPDIR)
        remedy = "make room, or choose another --base";
    page_add(page, STYLE_WARNING, "suite '%s' left its scratch full: %s has no %s left; %s",
             page->options->suite, area_info[outcome->full_area].place, bytes ? "space" : "inodes",
             remedy);
    for (size_t i = 0; fillers && i < fillers->count && i < limit(page, FILLERS_SHOWN_MAX); i++)
        add_filler(page, &fillers->items[i]);
    if (fillers && fillers->count > limit(page, FILLERS_SHOWN_MAX))
        page_add(page, STYLE_PLAIN, "  ... and %zu more, which --verbose shows",
                 fillers->count - FILLERS_SHOWN_MAX);
}

static json_t *holder_to_json(const PortClash *clash) {
    static const char *const kinds[] = {
        [HOLDER_IN_RUN] = "run",
        [HOLDER_OUTSIDE] = "outside",
        [HOLDER_UNSEEN] = "unseen",
        [HOLDER_CONNECTION] = "connection",
    };
    const bool has_user =
        clash->holder_kind == HOLDER_OUTSIDE || clash->holder_kind == HOLDER_UNSEEN;
    json_t *object = jansson.json_object();

    jansson_set_text(object, "kind", kinds[clash->holder_kind]);
    jansson_set_text(object, "address", inet_text(&clash->held).text);
    jansson_set(object, "uid", jansson_count_if(has_user, clash->holder_user));
    jansson_set(object, "origin", origin_to_json(clash->holder));
    return object;
}

static json_t *clashes_to_json(const PortClashes *clashes) {
    json_t *list = jansson.json_array();

    for (const PortClash *clash = clashes->items; clash < clashes->items + clashes->listed;
         clash++) {
        json_t *object = jansson.json_object();
        jansson_set_text(object, "address", inet_text(&clash->wanted).text);
        jansson_set(object, "port", jansson_count_if(true, clash->wanted.port));
        jansson_set(object, "origin", origin_to_json(clash->origin));
        jansson_set(object, "holder", holder_to_json(clash));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

/* `footprint` may be NULL. */
static void set_footprint(json_t *object, const Footprint *footprint) {
    jansson_set(object, "bytes", jansson_count_if(footprint, footprint ? footprint->bytes : 0));
    jansson_set(object, "inodes", jansson_count_if(footprint, footprint ? footprint->inodes : 0));
}

static json_t *fillers_to_json(const Fillers *fillers) {
    json_t *list = jansson.json_array();

    for (const Filler *filler = fillers->items; filler < fillers->items + fillers->count;
         filler++) {
        json_t *object = jansson.json_object();
        jansson_set_text(object, "name", *filler->name ? filler->name : ".");
        jansson_set_text(object, "type", filler->type);
        set_footprint(object, &filler->footprint);
        jansson_set_text(object, "example", filler->example);
        jansson_set(object, "origin", origin_to_json(filler->origin));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *full_scratch_to_json(const Outcome *outcome) {
    const Fillers *fillers = outcome->fillers;
    json_t *object = jansson.json_object();

    jansson_set_text(object, "area", area_info[outcome->full_area].name);
    jansson_set_text(object, "lacks", outcome->space == SPACE_NO_BYTES ? "space" : "inodes");
    set_footprint(object, fillers ? &fillers->total : NULL);
    jansson_set(object, "largest", fillers ? fillers_to_json(fillers) : jansson.json_null());
    return object;
}

void clues_to_json(const Outcome *outcome, json_t *report) {
    const PortClashes *clashes = outcome->clashes;

    jansson_set(report, "port_clash_count",
                jansson_count_if(clashes, clashes ? clashes->count : 0));
    jansson_set(report, "port_clashes", clashes ? clashes_to_json(clashes) : jansson.json_null());
    jansson_set(report, "full_scratch",
                outcome->space != SPACE_LEFT ? full_scratch_to_json(outcome) : jansson.json_null());
}
