/* GitHub shows ten annotations of a type for a step, and 4,096 characters of each. So a run makes
 * one for each sort of finding, five at most, and shortens them itself. */
#include <string.h>

#include "base/escape.h"
#include "src/report/phrases.h"
#include "src/report/render.h"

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

/* Empties `messages`. */
static void annotate(bool fails, const char *title, Text *messages, Text *out) {
    Strings lines = {0};

    if (messages->length == 0)
        return;
    for (char *rest = messages->data, *line; (line = strsep(&rest, "\n")) && *line;)
        encode_line(line, &lines);
    text_format(out, "::%s title=%s::", fails ? "error" : "warning", title);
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
    return verdict_is_cut_short(verdict) ? "Cut short" : NULL;
}

static void annotate_leaks(const Options *options, const Outcome *outcome, Text *out) {
    bool cut_short = was_cut_short(options, outcome);
    AUTO_TEXT Text messages = {0};

    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakKind *kind = leak_kinds[id];
        if (cut_short && kind->gate != NO_GATE)
            continue;
        render_leaks(options, outcome, id, &messages);
        annotate(gate_setting(options, kind->gate) == GATE_ENFORCE, kind->title, &messages, out);
    }
}

void render_annotations(const Options *options, const Outcome *outcome, Text *out) {
    Verdict verdict = verdict_reach(options, outcome);
    const char *title = title_of_ending(outcome, verdict);
    AUTO_TEXT Text messages = {0};

    if (title)
        render_ending(options, outcome, &messages);
    if (verdict_is_cut_short(verdict))
        render_gated_leaks(options, outcome, &messages);
    annotate_leaks(options, outcome, out);
    annotate(verdict.exit_code != 0, title, &messages, out);
}
