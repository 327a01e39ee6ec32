#include "src/run/streams.h"

#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

Streams streams_watch(void) {
    Streams streams = {.outputs = epoll_create1(EPOLL_CLOEXEC)};

    (void)file_id_at(STDIN_FILENO, "", &streams.input);
    (void)file_id_at(STDOUT_FILENO, "", &streams.output);
    /* This fails for a regular file, which is never full in that sense. */
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        epoll_ctl(streams.outputs, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLOUT});
    return streams;
}

/* A stream drops out once everyone has closed it. */
static int count_watched(int epoll) {
    AUTO_FREE char *path = string_format("/proc/self/fdinfo/%d", epoll);
    AUTO_TEXT Text info = {0};
    int count = 0;

    (void)file_read_at(AT_FDCWD, path, 4096, &info);
    for (const char *at = text_string(&info); (at = strstr(at, "\ntfd:")); at++)
        count++;
    return count;
}

bool streams_are_full(const Streams *streams) {
    struct epoll_event ready[2];
    int count = epoll_wait(streams->outputs, ready, COUNT_OF(ready), 0);
    return count >= 0 && count < count_watched(streams->outputs);
}
