#include "src/report/cause.h"

#include <inttypes.h>

#include "base/map.h"
#include "src/kinds/show.h"

bool cause_find_line(const LeakGroup *cause, Frame *frame) {
    if (!cause->pattern)
        *frame = stack_at(&cause->example->origin->stack, 0);
    return !cause->pattern;
}

/* A test has several counts if it leaked in several phases. */
size_t cause_count_other_tests(const LeakGroup *cause, size_t shown) {
    StringSet seen = {0};
    size_t others = 0;

    for (size_t i = 0; i < cause->tests.count; i++) {
        const char *test = cause->tests.items[i].test;
        others += *test && string_set_add(&seen, test) && i >= shown;
    }
    string_set_free(&seen);
    return others;
}

static void add_what(const Page *page, const LeakKind *kind, const LeakGroup *cause) {
    AUTO_TEXT Text example = {0};
    AUTO_TEXT Text size = {0};

    kind->describe(cause->example, &example);
    if (cause->count == 1) {
        page_add(page, STYLE_PLAIN, "  %s", example.data);
        return;
    }
    if (cause->size.bytes > 0) {
        show_size(cause->size, &size);
        text_add(&size, " in all");
    }
    if (!cause->pattern)
        page_add(page, STYLE_PLAIN, "  %" PRIu64 " come from one line%s", cause->count,
                 text_string(&size));
    else
        page_add(page, STYLE_PLAIN, "  %" PRIu64 " %s%s%s", cause->count,
                 *cause->pattern ? "match " : "could not be named", cause->pattern,
                 text_string(&size));
    page_add(page, STYLE_PLAIN, "    such as %s", example.data);
}

static void add_parts(const Page *page, const LeakKind *kind, const Leak *leak, size_t most) {
    Strings lines = {0};

    if (kind->describe_parts)
        kind->describe_parts(leak, most, &lines);
    for (size_t i = 0; i < lines.count; i++)
        page_add(page, STYLE_PLAIN, "    %s", lines.items[i]);
    strings_free(&lines);
}

static void add_stack(const Page *page, const Stack *stack, size_t most) {
    for (size_t i = 0; i < stack->count && i < most; i++) {
        AUTO_TEXT Text place = {0};
        show_frame(&page->outcome->landmarks, stack_at(stack, i), &place);
        page_add(page, i == 0 ? STYLE_STRONG : STYLE_PLAIN, "    %s %s", i == 0 ? "at" : "  ",
                 place.data);
    }
}

static void show_process_of(const Origin *origin, Text *line) {
    const char *space = line->length > 0 ? " " : "";

    if (origin->pid)
        text_format(line, "%sby pid %d%s", space, origin->pid, origin->command_length ? ": " : "");
    else if (origin->command_length > 0)
        text_format(line, "%sby ", space);
    show_command(origin->command, origin->command_length, sizeof origin->command, line);
}

void show_maker(const Page *page, const Origin *origin, Text *line) {
    show_test(origin->test, origin->phase, line);
    if (page->options->verbose || line->length == 0 || origin->stack.count == 0)
        show_process_of(origin, line);
}

/* For leaks that all have the same test, or none. */
static void add_only_test(const Page *page, const LeakKind *kind, const Origin *origin) {
    AUTO_TEXT Text line = {0};

    show_maker(page, origin, &line);
    if (line.length > 0)
        page_add(page, STYLE_PLAIN, "    %s %s", kind->verb, line.data);
}

static void show_test_or_none(const TestCount *counted, Text *line) {
    show_test(counted->test, counted->phase, line);
    if (line->length == 0)
        text_add(line, "in no known test");
}

/* The last of the `most` lines sums up the counts that have none of their own. If it is the only
 * line, it also names the worst test. */
static void add_tests(const Page *page, const LeakKind *kind, const LeakGroup *cause, size_t most) {
    const TestCounts *tests = &cause->tests;
    const size_t shown = tests->count <= most ? tests->count : most - 1;
    uint64_t rest = cause->count;

    for (size_t i = 0; i < shown; i++) {
        AUTO_TEXT Text line = {0};
        show_test_or_none(&tests->items[i], &line);
        page_add(page, STYLE_PLAIN, "    %" PRIu64 " %s %s", tests->items[i].count, kind->verb,
                 line.data);
        rest -= tests->items[i].count;
    }
    if (rest == 0)
        return;

    AUTO_TEXT Text line = {0};
    size_t others = cause_count_other_tests(cause, shown > 0 ? shown : 1);
    if (shown > 0) {
        text_format(&line, "%" PRIu64 " %s", rest, kind->verb);
    } else {
        AUTO_TEXT Text worst = {0};
        show_test_or_none(&tests->items[0], &worst);
        text_format(&line, "%s %s and", kind->verb, worst.data);
    }
    if (others > 0)
        text_format(&line, " in %zu other test%s", others, others == 1 ? "" : "s");
    else
        text_add(&line, " elsewhere");
    page_add(page, STYLE_PLAIN, "    %s", line.data);
}

void render_cause(const Page *page, const LeakKind *kind, const LeakGroup *cause, Detail detail) {
    const Origin *origin = cause->example->origin;

    add_what(page, kind, cause);
    add_parts(page, kind, cause->example, detail.parts);
    if (origin)
        add_stack(page, &origin->stack, detail.frames);
    if (cause->tests.count > 0 && cause->tests.items[0].count < cause->count)
        add_tests(page, kind, cause, detail.tests);
    else if (origin)
        add_only_test(page, kind, origin);
}
