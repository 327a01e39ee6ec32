#include "src/adopt/config_edit.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "src/options/checks.h"
#include "src/options/config.h"
#include "src/options/config_line.h"
#include "src/options/settings.h"

#define LINE_BREAKS "\r\n"

/* Changes at one offset are made in this order. */
typedef enum {
    SPLICE_AFTER,
    SPLICE_APPEND,
    SPLICE_BEFORE,
    SPLICE_REPLACE,
    SPLICE_NEW_SECTION,
} SpliceKind;

typedef struct Splice {
    size_t offset;
    SpliceKind kind;
    size_t order;
    LineSpan beside; /* the line that it replaces, or whose indentation and line break it takes */
    char *setting;   /* NULL to remove that line */
    char *header;    /* of a section that starts with it, or NULL */
} Splice;

/* A suite's next line goes after its last setting, so that a comment above the next section stays
 * with that section. */
typedef struct {
    char *suite;
    LineSpan last;
    bool is_new;
} Section;

static int check_text(const char *pattern, bool is_for_process, Error *error) {
    if (!*pattern)
        return FAIL(error, EINVAL, "give a name, or a pattern such as 'upload-*'");
    if (!pattern[strspn(pattern, "*")])
        return FAIL(error, EINVAL, "it covers every name, so narrow it or set %s-gate = off",
                    is_for_process ? "process" : "leak");
    for (const char *at = pattern; *at; at++)
        if (iscntrl((unsigned char)*at))
            return FAIL(error, EINVAL, "write ? in place of a control character");
    return is_for_process ? 0 : check_path_pattern(pattern, error);
}

int pattern_check(const char *pattern, bool is_for_process, Error *error) {
    if (check_text(pattern, is_for_process, error) < 0)
        return FAIL(error, EINVAL, "bad pattern '%s'; %s", pattern, error->text);
    return 0;
}

/* Asks the parser, so that no second copy of the quoting rules is needed here. */
static bool reads_back(const char *setting, const char *value) {
    AUTO_TEXT Text file = {0};
    Settings settings = {0};
    Error unused;

    text_format(&file, "[defaults]\n%s", setting);
    bool same = config_parse("", &file, NULL, &settings, &unused) == 0 && settings.count == 1 &&
                string_equal(settings.items[0].value, value);
    settings_free(&settings);
    return same;
}

int setting_format(const char *key, const char *value, const char *comment, Text *out,
                   Error *error) {
    static const char *const quotes[] = {"", "\"", "'"};

    for (size_t i = 0; i < COUNT_OF(quotes); i++) {
        text_free(out);
        text_format(out, "%s = %s%s%s%s", key, quotes[i], value, quotes[i], comment ? "  ; " : "");
        escape_line(out, comment ? comment : "");
        if (reads_back(out->data, value))
            return 0;
    }
    return FAIL(error, EINVAL, "bad pattern '%s'; write ? in place of one kind of quote", value);
}

int config_edit_check(const ConfigEdit *edit, Error *error) {
    Settings unused = {0};
    int r = config_parse(edit->path, &edit->content, NULL, &unused, error);
    settings_free(&unused);
    return r;
}

static Splice *add_splice(ConfigEdit *edit, SpliceKind kind, size_t offset, LineSpan beside,
                          const char *setting) {
    edit->splices = array_grow(edit->splices, edit->splice_count, sizeof(Splice));
    Splice *splice = &edit->splices[edit->splice_count];
    *splice =
        (Splice){offset, kind, edit->splice_count++, beside, setting ? string_copy(setting) : NULL};
    edit->changes++;
    return splice;
}

/* The last line of the file, whatever it is, is filed under a name that no suite can have. */
#define END_OF_FILE " "

static void find_sections(ConfigEdit *edit) {
    ConfigReader reader = config_reader(text_string(&edit->content), edit->content.length);
    Section *file = map_obtain(&edit->sections, END_OF_FILE, sizeof *file);
    Error unused;

    while (config_read_line(&reader, &unused) > 0) {
        file->last = (LineSpan){reader.start, reader.end};
        if (reader.kind == CONFIG_SECTION || reader.kind == CONFIG_SETTING)
            ((Section *)map_obtain(&edit->sections, reader.suite, sizeof(Section)))->last =
                file->last;
    }
    config_reader_free(&reader);
}

void config_edit_append(ConfigEdit *edit, const char *suite, const char *setting) {
    if (edit->sections.count == 0)
        find_sections(edit);
    bool is_first = !map_find(&edit->sections, suite);
    Section *section = map_obtain(&edit->sections, suite, sizeof *section);

    section->is_new |= is_first;
    if (!section->is_new) {
        add_splice(edit, SPLICE_APPEND, section->last.end, section->last, setting);
        return;
    }
    const Section *file = map_find(&edit->sections, END_OF_FILE);
    Splice *splice = add_splice(edit, SPLICE_NEW_SECTION, file->last.end, file->last, setting);
    splice->header = is_first ? string_format("[suite %s]", suite) : NULL;
}

void config_edit_insert_before(ConfigEdit *edit, LineSpan line, const char *setting) {
    add_splice(edit, SPLICE_BEFORE, line.start, line, setting);
}

void config_edit_insert_after(ConfigEdit *edit, LineSpan line, const char *setting) {
    add_splice(edit, SPLICE_AFTER, line.end, line, setting);
}

void config_edit_replace(ConfigEdit *edit, LineSpan line, const char *setting) {
    add_splice(edit, SPLICE_REPLACE, line.start, line, setting);
}

void config_edit_remove(ConfigEdit *edit, LineSpan line) {
    add_splice(edit, SPLICE_REPLACE, line.start, line, NULL);
}

static int compare_splices(const void *left, const void *right) {
    const Splice *a = left, *b = right;

    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    if (a->kind != b->kind)
        return (int)a->kind - (int)b->kind;
    return (a->order > b->order) - (a->order < b->order);
}

/* That of the line, or if it has none, that of the line before it. */
static const char *line_break_of(const char *text, LineSpan line) {
    size_t end = line.end > 0 && strchr(LINE_BREAKS, text[line.end - 1]) ? line.end : line.start;

    if (end > 0 && text[end - 1] == '\r')
        return "\r";
    return end > 1 && text[end - 2] == '\r' ? "\r\n" : "\n";
}

static bool ends_with_blank_line(const Text *text) {
    size_t start = text->length - (string_ends_with(text_string(text), "\r\n") ? 2 : 1);

    while (start > 0 && !strchr(LINE_BREAKS, text->data[start - 1]))
        start--;
    ConfigReader reader = config_reader(text->data + start, text->length - start);
    Error unused;
    bool is_blank = config_read_line(&reader, &unused) > 0 && reader.kind == CONFIG_BLANK;
    config_reader_free(&reader);
    return is_blank;
}

static void add_setting(Text *out, const char *old, const Splice *splice) {
    const char *line_break = line_break_of(old, splice->beside), *line = old + splice->beside.start;

    if (out->length > 0 && !strchr(LINE_BREAKS, out->data[out->length - 1]))
        text_add(out, line_break);
    if (splice->header && out->length > 0 && !ends_with_blank_line(out))
        text_add(out, line_break);
    if (splice->header)
        text_format(out, "%s%s", splice->header, line_break);
    if (splice->kind != SPLICE_NEW_SECTION)
        text_add_bytes(out, line, strspn(line, " \t"));
    text_format(out, "%s%s", splice->setting, line_break);
}

static void forget_changes(ConfigEdit *edit) {
    for (size_t i = 0; i < edit->splice_count; i++) {
        free(edit->splices[i].setting);
        free(edit->splices[i].header);
    }
    release_memory(&edit->splices);
    edit->splice_count = 0;
    map_free(&edit->sections, NULL);
}

int config_edit_finish(ConfigEdit *edit, Error *error) {
    const char *old = text_string(&edit->content);
    Text edited = {0};
    size_t copied = 0;

    if (edit->splice_count > 1)
        qsort(edit->splices, edit->splice_count, sizeof(Splice), compare_splices);
    for (size_t i = 0; i < edit->splice_count; i++) {
        const Splice *splice = &edit->splices[i];
        text_add_bytes(&edited, old + copied, splice->offset - copied);
        if (splice->setting)
            add_setting(&edited, old, splice);
        copied = splice->kind == SPLICE_REPLACE ? splice->beside.end : splice->offset;
    }
    text_add_bytes(&edited, old + copied, edit->content.length - copied);
    text_free(&edit->content);
    edit->content = edited;
    forget_changes(edit);
    if (edited.length > CONFIG_SIZE_MAX)
        return FAIL(error, EINVAL,
                    "%s would grow beyond 1 MiB; drop what review calls unused, or allow many "
                    "names with one pattern",
                    edit->path);
    return 0;
}

/* The number of the suite's line with that key and value, or 0. */
static unsigned find_line(const Text *content, const char *suite, const char *key,
                          const char *value) {
    ConfigReader reader = config_reader(text_string(content), content->length);
    unsigned number = 0;
    Error unused;

    while (number == 0 && config_read_line(&reader, &unused) > 0)
        if (reader.kind == CONFIG_SETTING && string_equal(reader.suite, suite) &&
            string_equal(reader.key, key) && string_equal(reader.value, value))
            number = reader.number;
    config_reader_free(&reader);
    return number;
}

int config_edit_allow(ConfigEdit *edit, const Allowance *allowance, Error *error) {
    const char *key = allowance->is_for_process ? "allow-process" : "allow";
    unsigned number = find_line(&edit->content, allowance->suite, key, allowance->pattern);
    AUTO_TEXT Text setting = {0};

    if (number > 0)
        return (int)number;
    if (pattern_check(allowance->pattern, allowance->is_for_process, error) < 0 ||
        setting_format(key, allowance->pattern, allowance->comment, &setting, error) < 0)
        return -EINVAL;
    config_edit_append(edit, allowance->suite, setting.data);
    if (config_edit_finish(edit, error) < 0)
        return -EINVAL;
    return (int)find_line(&edit->content, allowance->suite, key, allowance->pattern);
}

void config_edit_free(ConfigEdit *edit) {
    forget_changes(edit);
    text_free(&edit->content);
    text_free(&edit->messages);
}
