/* GitHub's job summary: the verdict, and a table of the leaks or of what hung. GitHub drops the
 * whole summary of a step if it is larger than 1 MiB, and a step may have many runs, so tables are
 * short. */
#include <inttypes.h>

#include "base/quantity.h"
#include "src/kinds/show.h"
#include "src/report/cause.h"
#include "src/report/hang.h"
#include "src/report/markdown.h"
#include "src/report/render.h"

#define ROWS_PER_KIND 20
#define ROWS_OF_PROCESSES 20

static void add_cause(const LeakKind *kind, const LeakGroup *cause, Text *out) {
    const TestCount *worst = cause->tests.count > 0 ? &cause->tests.items[0] : NULL;
    size_t shown = 1;
    Frame frame;

    /* A test's name says more than the count of the leaks that have none. */
    if (cause->tests.count > 1 && !worst->test[0] && worst->phase == PHASE_UNKNOWN)
        worst = &cause->tests.items[shown++];
    AUTO_FREE char *place =
        cause_find_line(cause, &frame) ? string_format("%s:%u", frame.file, frame.line) : NULL;
    markdown_leak_row(
        out, &(LeakRow){
                 .count = cause->count,
                 .noun = cause->count == 1 ? kind->one : kind->many,
                 .what = cause->count > 1 && cause->pattern ? cause->pattern : cause->example->name,
                 .place = place,
                 .test = worst ? worst->test : NULL,
                 .phase = worst ? phase_names[worst->phase] : NULL,
                 .other_tests = cause_count_other_tests(cause, shown),
             });
}

static void add_leaks(const Outcome *outcome, Text *out) {
    uint64_t rest = 0;

    markdown_leak_table(out);
    for (KindId id = 0; id < KIND_COUNT; id++) {
        const LeakSet *set = leaks_of(&outcome->leaks, id);
        rest += set->wholes;
        for (size_t i = 0; i < set->by_cause.count && i < ROWS_PER_KIND; i++) {
            add_cause(leak_kinds[id], &set->by_cause.items[i], out);
            rest -= set->by_cause.items[i].count;
        }
    }
    if (rest > 0)
        text_format(out, "\n%" PRIu64 " more are not shown.\n", rest);
}

static void add_hung_threads(const Hang *hang, Text *out) {
    markdown_table(out, "Hung test | Where | Threads");
    for (size_t i = 0; i < hang->count && i < ROWS_OF_PROCESSES; i++) {
        const HungThreads *threads = &hang->items[i];
        Frame frame = threads->stack->count > 0 ? stack_at(threads->stack, 0) : (Frame){0};
        AUTO_FREE char *place = frame.file ? string_format("%s:%u", frame.file, frame.line) : NULL;
        text_add(out, threads->test ? "| " : "| none");
        markdown_code(out, threads->test);
        if (threads->phase != PHASE_UNKNOWN)
            text_format(out, " (%s)", phase_names[threads->phase]);
        text_add(out, " | ");
        markdown_code(out, place);
        text_format(out, " | %" PRIu64 " |\n", threads->count);
    }
}

static void add_hung_processes(const ProcessNotes *tree, Text *out) {
    markdown_table(out, "Still running | Test");
    for (size_t i = 0; i < tree->listed && i < ROWS_OF_PROCESSES; i++) {
        const Origin *origin = tree->items[i].origin;
        AUTO_TEXT Text command = {0};
        show_process(&tree->items[i], &command);
        show_listens(&tree->items[i], &command);
        text_add(out, "| ");
        markdown_code(out, command.data);
        text_add(out, " | ");
        markdown_code(out, origin ? origin->test : NULL);
        text_add(out, " |\n");
    }
}

static void add_heading(const Options *options, const char *what, Text *out) {
    /* The empty line ends whatever the step wrote before. */
    text_add(out, "\n### nsrun ");
    markdown_code(out, options->suite);
    text_format(out, ": %s\n", what);
}

void render_summary(const Options *options, const Outcome *outcome, Text *out) {
    AUTO_TEXT Text what = {0};

    if (hang_is_worth_telling(outcome)) {
        if (outcome->course.timed_out)
            text_format(&what, "timed out after %s", format_duration(options->timeout).text);
        add_heading(options, what.data ? what.data : "cancelled", out);
        if (outcome->hang && outcome->hang->count > 0)
            add_hung_threads(outcome->hang, out);
        add_hung_processes(&outcome->tree, out);
    } else if (has_leaks_to_tell(options, outcome) && !was_cut_short(options, outcome)) {
        show_verdict(&(Page){options, outcome}, &what);
        add_heading(options, what.data, out);
        if (leaks_count(&outcome->leaks) > 0)
            add_leaks(outcome, out);
    }
}
