#include "src/kinds/show.h"

#include <string.h>

#include "base/escape.h"
#include "base/process.h"
#include "base/quantity.h"

#define COMMAND_SHOWN_MAX 200

void show_command(const char *command, size_t length, size_t size, Text *line) {
    Strings arguments = {0};
    size_t start = line->length, shown = 0;

    command_split(command, length, &arguments);
    for (; shown < arguments.count && line->length - start < COMMAND_SHOWN_MAX; shown++) {
        text_add(line, shown ? " " : "");
        escape_shell(line, arguments.items[shown]);
    }
    if (shown < arguments.count || length == size)
        text_add(line, " ...");
    strings_free(&arguments);
}

void show_process(const ProcessNote *note, Text *line) {
    if (note->command_length > 0)
        show_command(note->command, note->command_length, sizeof note->command, line);
    else if (note->name[0])
        escape_shell(line, note->name);
    else
        text_add(line, "(gone before it could be named)");
}

void show_listens(const ProcessNote *note, Text *line) {
    for (size_t at = 0; at < note->listens_length; at += strlen(note->listens + at) + 1) {
        text_add(line, at == 0 ? ", listening on " : " ");
        escape_name(line, note->listens + at);
    }
}

const char *show_type(const FileFacts *facts) {
    return facts->type ? facts->type : "unknown";
}

void show_size(Size size, Text *line) {
    if (size.known)
        text_format(line, ", %s%s", size.partial ? "at least " : "",
                    format_size((uint64_t)size.bytes).text);
}

void show_holds(const Holds *holds, Text *line) {
    if (!holds->known)
        return;
    for (size_t i = 0; i < holds->listed; i++) {
        text_add(line, i == 0 ? ", holds " : " ");
        escape_name(line, holds->names[i]);
    }
    if (holds->more)
        text_add(line, " ...");
}

SignalTitle signal_title(int signal) {
    SignalTitle title;

    if (signal_name(signal))
        format_into(title.text, sizeof title.text, "SIG%s", signal_name(signal));
    else
        format_into(title.text, sizeof title.text, "signal %d", signal);
    return title;
}

SignalTitle signal_short_title(int signal) {
    SignalTitle title = signal_title(signal);
    if (signal_name(signal))
        format_into(title.text, sizeof title.text, "%s", signal_name(signal));
    return title;
}

static void set_command(json_t *object, const char *command, size_t length) {
    Strings arguments = {0};

    command_split(command, length, &arguments);
    jansson_set_texts(object, "command", arguments.items, arguments.count);
    strings_free(&arguments);
}

json_t *stack_to_json(const Stack *stack) {
    json_t *frames = stack->count > 0 ? jansson.json_array() : jansson.json_null();

    for (size_t i = 0; i < stack->count; i++) {
        Frame frame = stack_at(stack, i);
        json_t *object = jansson.json_object();
        jansson_set_text(object, "file", frame.file);
        jansson_set(object, "line", jansson.json_integer(frame.line));
        jansson_set_text(object, "function", string_unless_empty(frame.function));
        jansson.json_array_append_new(frames, object);
    }
    return frames;
}

json_t *origin_to_json(const Origin *origin) {
    if (!origin || !origin_is_known(origin))
        return jansson.json_null();

    json_t *object = jansson.json_object();
    jansson_set_text(object, "test", string_unless_empty(origin->test));
    jansson_set_text(object, "phase", phase_names[origin->phase]);
    jansson_set(object, "stack", stack_to_json(&origin->stack));
    jansson_set(object, "pid", jansson_count_if(origin->pid != 0, (uint64_t)origin->pid));
    if (origin->command_length > 0)
        set_command(object, origin->command, origin->command_length);
    else
        jansson_set(object, "command", jansson.json_null());
    return object;
}

void contents_to_json(const FileFacts *facts, json_t *object) {
    const Holds *holds = &facts->holds;
    Strings names = {0};

    jansson_set(
        object, "bytes",
        jansson_count_if(facts->size.known && !facts->size.partial, (uint64_t)facts->size.bytes));
    for (size_t i = 0; holds->known && i < holds->listed; i++)
        strings_add(&names, holds->names[i]);
    if (holds->known)
        jansson_set_texts(object, "holds", names.items, names.count);
    else
        jansson_set(object, "holds", jansson.json_null());
    strings_free(&names);
}

void process_to_json(const ProcessNote *note, json_t *object) {
    jansson_set(object, "pid", jansson.json_integer(note->pid));
    jansson_set(object, "parent", jansson_count_if(note->parent > 0, (uint64_t)note->parent));
    set_command(object, note->command, note->command_length);
    jansson_set_text(object, "name", string_unless_empty(note->name));

    Strings addresses = {0};
    command_split(note->listens, note->listens_length, &addresses);
    jansson_set_texts(object, "listens", addresses.items, addresses.count);
    strings_free(&addresses);
}
