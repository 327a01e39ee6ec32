/* The caller's standard streams, watched without being held open. nsrun closes its own copies, so
 * that a reader sees the end of the output when the payload closes it. An epoll instance goes on
 * watching a file for as long as anyone else has it open. */
#pragma once

#include "base/fd.h"

typedef struct {
    FileId input, output;
    int outputs; /* an epoll instance for stdout and stderr, or -1 */
} Streams;

/* Call it before they are closed. */
Streams streams_watch(void);

/* Whether a write to stdout or stderr would now have to wait for the reader. */
bool streams_are_full(const Streams *streams);
