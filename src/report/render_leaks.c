#include <inttypes.h>
#include <string.h>

#include "base/escape.h"
#include "base/process.h"
#include "base/quantity.h"
#include "src/report/render.h"

#define SHOWN_MAX 20
#define COMMAND_SHOWN_MAX 200

static size_t shown_of(size_t listed) {
    return listed < SHOWN_MAX ? listed : SHOWN_MAX;
}

static void add_summary(const Options *options, const FileLeaks *files, Text *out) {
    AUTO_TEXT Text names = {0};
    size_t shown = shown_of(files->listed);

    for (size_t i = 0; i < shown; i++) {
        text_add(&names, " ");
        escape_name(&names, leaks_at(files, i)->name);
    }
    if (files->count > shown)
        text_format(&names, " ... and %" PRIu64 " more", files->count - shown);
    message_add(out, "scratch leak in suite '%s': %" PRIu64 " unregistered direct child(ren):%s",
                options->suite, files->count, text_string(&names));
}

static void add_detail(const FileLeak *leak, Text *out) {
    AUTO_TEXT Text line = {0};

    escape_name(&line, leak->within);
    escape_name(&line, leak->name);
    text_format(&line, ": %s", leak->type);
    if (leak->area != AREA_TMPDIR)
        text_format(&line, " in %s", area_info[leak->area].place);
    if (leak->bytes >= 0)
        text_format(&line, ", %s%s", leak->bytes_partial ? "at least " : "",
                    format_size((uint64_t)leak->bytes).text);
    if (leak->created >= 0)
        text_format(&line, ", made %s into the run", format_duration(leak->created).text);
    if (leak->left_by_kill)
        text_add(&line, "; left by nsrun's KILL of a process that had it open");
    message_add(out, "  %s", line.data);
}

static void add_remedy(const FileLeaks *files, Text *out) {
    AUTO_TEXT Text flags = {0};

    for (size_t i = 0; i < shown_of(files->listed); i++) {
        AUTO_TEXT Text glob = {0};
        const char *name = leaks_at(files, i)->name;
        if (i > 0 && string_equal(name, leaks_at(files, i - 1)->name))
            continue;
        escape_glob(&glob, name);
        text_add(&flags, string_equal(name, "--") ? " --allow=" : " --allow ");
        escape_shell(&flags, text_string(&glob));
    }
    message_add(out, "  have the suite remove %s, or pass%s", files->count == 1 ? "it" : "them",
                text_string(&flags));
}

void render_file_leaks(const Options *options, const Outcome *outcome, Text *out) {
    const FileLeaks *files = &outcome->files;
    if (files->count == 0)
        return;

    add_summary(options, files, out);
    for (size_t i = 0; i < shown_of(files->listed); i++)
        add_detail(leaks_at(files, i), out);
    add_remedy(files, out);
}

void render_command(const ProcessNote *note, Text *out) {
    Strings arguments = {0};
    size_t start = out->length, shown = 0;

    process_note_arguments(note, &arguments);
    for (; shown < arguments.count && out->length - start < COMMAND_SHOWN_MAX; shown++) {
        text_add(out, shown ? " " : "");
        escape_shell(out, arguments.items[shown]);
    }
    if (shown < arguments.count || note->command_length == sizeof note->command)
        text_add(out, " ...");
    if (arguments.count == 0)
        text_add(out, "(gone before it could be named)");
    strings_free(&arguments);
}

void render_process_leaks(const Options *options, const Outcome *outcome, Text *out) {
    const ProcessNotes *leftovers = &outcome->leftovers;
    size_t shown = shown_of(leftovers->listed);
    if (leftovers->count == 0)
        return;

    message_add(out, "process leak in suite '%s': %" PRIu64 " process(es) left running",
                options->suite, leftovers->count);
    for (const ProcessNote *note = leftovers->items; note < leftovers->items + shown; note++) {
        AUTO_TEXT Text command = {0};
        render_command(note, &command);
        if (note->ended_by)
            message_add(out, "  pid %d: %s (ended by %s)", note->pid, text_string(&command),
                        signal_name(note->ended_by));
        else
            message_add(out, "  pid %d: %s (still alive)", note->pid, text_string(&command));
    }
    if (leftovers->count > shown)
        message_add(out, "  ... and %" PRIu64 " more", leftovers->count - shown);
}
