#include "src/runtimes/reader.h"

bool reader_recognise(Reader *reader, const Program *program, Error *unreadable) {
    Recognition answer = PROGRAM_FOREIGN;
    Error why;

    if (reader->is_settled)
        return reader->runtime != NULL;
    for (size_t i = 0; answer == PROGRAM_FOREIGN && runtimes[i]; i++) {
        answer = runtimes[i]->recognise(program, &reader->state, &why);
        if (answer == PROGRAM_READABLE)
            reader->runtime = runtimes[i];
        else if (answer == PROGRAM_UNREADABLE)
            *unreadable = why;
    }
    reader->is_settled = answer != PROGRAM_TOO_EARLY;
    return reader->runtime != NULL;
}

void reader_forget(Reader *reader) {
    if (reader->runtime && reader->runtime->forget)
        reader->runtime->forget(reader->state);
    *reader = (Reader){0};
}
