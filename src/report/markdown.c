#include "src/report/markdown.h"

#include <inttypes.h>
#include <string.h>

#include "base/escape.h"

static size_t longest_run_of_backticks(const char *text) {
    size_t longest = 0;

    for (size_t run; (text = strchr(text, '`')); text += run) {
        run = strspn(text, "`");
        longest = run > longest ? run : longest;
    }
    return longest;
}

static void add_fence(Text *out, size_t length) {
    while (length-- > 0)
        text_add(out, "`");
}

void markdown_code(Text *out, const char *text) {
    AUTO_TEXT Text line = {0};

    if (!text || !*text)
        return;
    escape_line(&line, text);
    size_t inner = longest_run_of_backticks(line.data);
    /* A reader drops one space at each end. Those keep a backtick apart from the fence, and let the
     * text's own spaces survive. */
    const char *padding = inner > 0 || line.data[0] == ' ' ? " " : "";

    add_fence(out, inner + 1);
    text_add(out, padding);
    /* A bar ends a table's cell even within code, unless it has a backslash. */
    for (const char *at = line.data; *at; at++)
        text_add(out, *at == '|' ? "\\|" : (char[]){*at, '\0'});
    text_add(out, padding);
    add_fence(out, inner + 1);
}

void markdown_table(Text *out, const char *titles) {
    text_format(out, "\n| %s |\n|---|", titles);
    for (; (titles = strchr(titles, '|')); titles++)
        text_add(out, "---|");
    text_add(out, "\n");
}

void markdown_leak_table(Text *out) {
    markdown_table(out, "Found | Name | Line | Test");
}

void markdown_leak_row(Text *out, const LeakRow *row) {
    text_format(out, "| %" PRIu64 " %s | ", row->count, row->noun ? row->noun : "");
    markdown_code(out, row->what);
    text_add(out, " | ");
    markdown_code(out, row->place);
    text_add(out, " | ");
    markdown_code(out, row->test);
    if (row->phase)
        text_format(out, " (%s)", row->phase);
    if (row->other_tests > 0)
        text_format(out, " and %zu more", row->other_tests);
    text_add(out, " |\n");
}
