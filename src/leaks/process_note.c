#include "src/leaks/process_note.h"

#include <string.h>

void command_split(const char *command, size_t length, Strings *arguments) {
    for (size_t at = 0; at < length;) {
        AUTO_FREE char *argument = must_have(strndup(command + at, length - at));
        strings_add(arguments, argument);
        at += strlen(argument) + 1;
    }
}
