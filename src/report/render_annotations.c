/* GitHub shows ten errors and ten warnings for a step, and 4,096 characters of each. So a run makes
 * no more than that, and shortens them itself.
 *
 * Each cause that is a line of the project gets an annotation at that line, the worst first. A kind
 * whose causes are not all shown that way also gets one without a file, with its whole report. */
#include <string.h>

#include "base/escape.h"
#include "src/report/cause.h"
#include "src/report/render.h"

#define ANNOTATIONS_MAX 10

/* Both in bytes as they are written, which are never fewer than the characters shown. */
#define ANNOTATION_MAX 4000
#define LINE_MAX_BYTES 1000

#define NEWLINE "%0A"

/* The messages hold no control characters but their newlines, and are valid UTF-8. */
static void encode_line(const char *line, Strings *lines) {
    AUTO_TEXT Text encoded = {0};
    uint32_t character;

    for (size_t length; *line && encoded.length < LINE_MAX_BYTES; line += length) {
        length = utf8_decode(line, &character);
        if (*line == '%')
            text_add(&encoded, "%25");
        else
            text_add_bytes(&encoded, line, length);
    }
    text_add(&encoded, *line ? " ..." : "");
    strings_add(lines, encoded.data);
}

/* The first lines say what happened, and the last what to do, so the middle gives way. */
static void add_fitted(const Strings *lines, Text *out) {
    size_t head = 0, tail = lines->count, used = 0;

    for (bool from_head = true; head < tail; from_head = !from_head) {
        used += strlen(lines->items[from_head ? head : tail - 1]) + strlen(NEWLINE);
        if (used > ANNOTATION_MAX)
            break;
        head += from_head;
        tail -= !from_head;
    }
    for (size_t i = 0; i < lines->count; i++)
        if (i < head || i >= tail)
            text_format(out, "%s%s", i > 0 ? NEWLINE : "", lines->items[i]);
        else if (i == head)
            text_format(out, "%s(%zu more lines are in the log)", NEWLINE, tail - head);
}

/* A colon or a comma would end the property. */
static void add_property(const char *name, const char *value, Text *out) {
    AUTO_TEXT Text line = {0};

    escape_line(&line, value);
    text_format(out, "%s=", name);
    for (const char *at = text_string(&line); *at; at++)
        text_format(out, strchr("%:,", *at) ? "%%%02X" : "%c", *at);
}

/* Empties `messages`. `frame` may be NULL. */
static void annotate(bool fails, const char *title, const Frame *frame, Text *messages, Text *out) {
    Strings lines = {0};

    if (messages->length == 0)
        return;
    for (char *rest = messages->data, *line; (line = strsep(&rest, "\n")) && *line;)
        encode_line(line, &lines);
    text_format(out, "::%s ", fails ? "error" : "warning");
    if (frame) {
        add_property("file", frame->file, out);
        text_format(out, ",line=%u,", frame->line);
    }
    add_property("title", title, out);
    text_add(out, "::");
    add_fitted(&lines, out);
    text_add(out, "\n");
    strings_free(&lines);
    text_free(messages);
}

/* NULL for an ending that the log explains well enough. */
static const char *title_of_ending(const Outcome *outcome, Verdict verdict) {
    if (outcome->course.timed_out)
        return "Timeout";
    if (outcome->usage.oom_kills > 0)
        return "Out of memory";
    if (verdict_is_cut_short(verdict))
        return "Cut short";
    if (outcome->space != SPACE_LEFT)
        return "Scratch full";
    return outcome->clashes && outcome->clashes->count > 0 ? "Port taken" : NULL;
}

/* The lines that are most to blame for that ending, or NULL. */
static const Stack *stack_of_ending(const Outcome *outcome) {
    const Origin *origin = NULL;

    if (outcome->hang && outcome->hang->count > 0)
        return outcome->hang->items[0].stack;
    if (outcome->fillers && outcome->fillers->count > 0)
        origin = outcome->fillers->items[0].origin;
    else if (outcome->clashes && outcome->clashes->listed > 0)
        origin = outcome->clashes->items[0].origin;
    return origin ? &origin->stack : NULL;
}

/* The annotations of one level: errors, or warnings. */
typedef struct {
    const Options *options;
    const Outcome *outcome;
    bool fails;
    KindSet kinds; /* those that have leaks, and this level */
    size_t room;
    uint64_t placed[KIND_COUNT]; /* how many leaks of each kind have been shown at their line */
    Text *out;
} Level;

static void annotate_line(Level *level, KindId id, const LeakGroup *cause, const Frame *frame) {
    AUTO_TEXT Text messages = {0};
    AUTO_TEXT Text title = {0};

    render_cause(&(Page){level->options, level->outcome, &messages}, leak_kinds[id], cause,
                 DETAIL_USUAL);
    show_count(leak_kinds[id], cause->count, &title);
    text_format(&title, " in suite '%s'", level->options->suite);
    annotate(level->fails, title.data, frame, &messages, level->out);
    level->placed[id] += cause->count;
}

/* Room is held back for each kind's annotation without a file, until it is certain that the kind
 * needs none. The kinds take turns, so that none crowds out the others. */
static void annotate_lines(Level *level) {
    Frame frame;

    level->room -= (size_t)__builtin_popcount(level->kinds);
    for (size_t rank = 0; rank < GROUPS_LISTED_MAX; rank++)
        for (KindId id = 0; id < KIND_COUNT; id++) {
            const LeakSet *set = leaks_of(&level->outcome->leaks, id);
            if (!(level->kinds & kind_bit(id)) || rank >= set->by_cause.count)
                continue;
            const LeakGroup *cause = &set->by_cause.items[rank];
            bool is_last = level->placed[id] + cause->count == set->wholes;
            if (!cause_find_line(cause, &frame) || (level->room == 0 && !is_last))
                continue;
            annotate_line(level, id, cause, &frame);
            level->room -= !is_last;
        }
}

static void annotate_kinds(const Level *level) {
    AUTO_TEXT Text messages = {0};
    const Page page = {level->options, level->outcome, &messages};

    for (KindId id = 0; id < KIND_COUNT; id++) {
        if (!(level->kinds & kind_bit(id)) ||
            level->placed[id] == leaks_of(&level->outcome->leaks, id)->wholes)
            continue;
        render_leaks(&page, kind_bit(id));
        render_advice(&page, kind_bit(id));
        annotate(level->fails, leak_kinds[id]->title, NULL, &messages, level->out);
    }
}

static void annotate_level(Level level, KindSet kinds) {
    for (KindId id = 0; id < KIND_COUNT; id++)
        if (kinds & kind_bit(id) && leaks_of(&level.outcome->leaks, id)->count > 0 &&
            (gate_setting(level.options, leak_kinds[id]->gate) == GATE_ENFORCE) == level.fails)
            level.kinds |= kind_bit(id);
    annotate_lines(&level);
    annotate_kinds(&level);
}

void render_annotations(const Options *options, const Outcome *outcome, Text *out) {
    const Verdict verdict = verdict_reach(options, outcome);
    const char *title = title_of_ending(outcome, verdict);
    /* What a run left when it was cut short is no leak, and is only part of the story of its end.
     */
    const KindSet with_ending = verdict_is_cut_short(verdict) ? kinds_with_a_gate() : 0;
    const size_t room = ANNOTATIONS_MAX - (title != NULL);
    AUTO_TEXT Text messages = {0};

    annotate_level((Level){options, outcome, true, .room = room, .out = out}, ~with_ending);
    annotate_level((Level){options, outcome, false, .room = room, .out = out}, ~with_ending);
    if (title)
        render_ending(&(Page){options, outcome, &messages});
    render_leaks(&(Page){options, outcome, &messages}, with_ending);
    const Stack *stack = stack_of_ending(outcome);
    bool has_line = stack && stack->count > 0;
    Frame frame = has_line ? stack_at(stack, 0) : (Frame){0};
    annotate(verdict.exit_code != 0, title, has_line ? &frame : NULL, &messages, out);
}
