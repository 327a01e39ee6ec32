/* Files of lines that many processes add to at once. */
#pragma once

#include "base/text.h"

/* Appends a whole line or nothing, under a lock, and starts afresh after a torn last line. `fd` is
 * open with O_RDWR | O_APPEND. */
int file_append_line(int fd, const Text *line);
