/* The parts of a leak that several kinds have, as text and as JSON. */
#pragma once

#include "base/json.h"
#include "src/leaks/leak.h"
#include "src/leaks/process_note.h"

/* A command line as a shell would take it, cut if it is long. `size` is that of its buffer. */
void show_command(const char *command, size_t length, size_t size, Text *line);

/* The same for a process, or else as much of its name as is known. */
void show_process(const ProcessNote *note, Text *line);

/* ", listening on ADDRESS ...", if it does. */
void show_listens(const ProcessNote *note, Text *line);

/* "file", "directory" and so on, or "unknown". */
const char *show_type(const FileFacts *facts);

/* ", 12 KiB" or ", at least 12 KiB", if it is known. */
void show_size(Size size, Text *line);

/* ", holds a b ...", if it is known to hold anything. */
void show_holds(const Holds *holds, Text *line);

typedef struct {
    char text[24];
} SignalTitle;

/* "SIGSEGV", or "signal 40" for one that has no name. */
SignalTitle signal_title(int signal);

/* The same without the "SIG". */
SignalTitle signal_short_title(int signal);

/* An empty stack gives null. */
json_t *stack_to_json(const Stack *stack);

/* `origin` may be NULL. */
json_t *origin_to_json(const Origin *origin);

/* Sets `bytes` and `holds`. */
void contents_to_json(const FileFacts *facts, json_t *object);

/* Sets `pid`, `parent`, `command`, `name` and `listens`. */
void process_to_json(const ProcessNote *note, json_t *object);
