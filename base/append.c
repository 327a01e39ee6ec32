#include "base/append.h"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"

/* flock has no deadline of its own. Without the lock, O_APPEND still keeps lines apart. */
static bool lock_patiently(int fd) {
    for (Usec deadline = deadline_in(5 * SECOND); flock(fd, LOCK_EX | LOCK_NB) < 0;) {
        if (errno != EWOULDBLOCK || clock_now() >= deadline)
            return false;
        poll_until(NULL, 0, deadline_in(2 * MSEC));
    }
    return true;
}

int file_append_line(int fd, const Text *line) {
    AUTO_TEXT Text whole = {0};
    bool locked = lock_patiently(fd);
    struct stat status;
    char last = '\n';

    bool regular = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    if (regular && status.st_size > 0 && pread(fd, &last, 1, status.st_size - 1) == 1 &&
        last != '\n')
        text_add(&whole, "\n");
    text_add_bytes(&whole, line->data, line->length);

    int r = fd_write_all(fd, whole.data, whole.length);
    if (r < 0 && regular && locked && ftruncate(fd, status.st_size) < 0)
        r = negative_errno();
    flock(fd, LOCK_UN);
    return r;
}
