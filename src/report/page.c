#include "src/report/page.h"

#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/path.h"

void page_add(const Page *page, Style style, const char *format, ...) {
    static const char *const codes[] = {
        [STYLE_STRONG] = "1",
        [STYLE_FAILURE] = "1;31",
        [STYLE_WARNING] = "1;35",
    };
    bool painted = page->colour && style != STYLE_PLAIN;
    AUTO_TEXT Text line = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vformat(&line, format, arguments);
    va_end(arguments);
    if (painted)
        text_format(page->out, "\033[%sm", codes[style]);
    message_add(page->out, "%s", text_string(&line));
    if (painted) {
        page->out->length--; /* the newline */
        text_add(page->out, "\033[0m\n");
    }
}

/* `file` starts at the root of the repository, which may lie above the working directory. */
static void show_file(const Landmarks *landmarks, const char *file, Text *line) {
    const char *down = landmarks->repository && landmarks->directory
                           ? path_beneath(landmarks->directory, landmarks->repository)
                           : NULL;
    AUTO_FREE char *here = string_copy(down ? down : "");

    while (*here && !path_beneath(file, here)) {
        char *slash = strrchr(here, '/');
        *(slash ? slash : here) = '\0';
        text_add(line, "../");
    }
    text_add(line, *here ? path_beneath(file, here) : file);
}

void show_frame(const Landmarks *landmarks, Frame frame, Text *line) {
    show_file(landmarks, frame.file, line);
    if (frame.line > 0)
        text_format(line, ":%u", frame.line);
    if (*frame.function)
        text_format(line, " in %s", frame.function);
}

void show_test(const char *test, Phase phase, Text *line) {
    static const struct {
        const char *alone, *before_test;
    } words[] = {
        [PHASE_UNKNOWN] = {"", "in "},
        [PHASE_SETUP] = {"in a test's setup", "in the setup of "},
        [PHASE_TEARDOWN] = {"in a test's teardown", "in the teardown of "},
        [PHASE_SHARED_SETUP] = {"in a shared setup", "in a shared setup, before "},
        [PHASE_SHARED_TEARDOWN] = {"in a shared teardown", "in a shared teardown, after "},
        [PHASE_IMPORT] = {"in an import", "in an import, for "},
    };

    text_format(line, "%s%s", *test ? words[phase].before_test : words[phase].alone, test);
}

void show_count(const LeakKind *kind, uint64_t count, Text *line) {
    text_format(line, "%" PRIu64 " %s", count, count == 1 ? kind->one : kind->many);
}
