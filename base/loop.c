#include "base/loop.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/retry.h"

Source source_on_input(int fd, void (*callback)(void *context), void *context) {
    return (Source){fd, POLLIN, NEVER, callback, context};
}

Source source_on_deadline(Usec deadline, void (*callback)(void *context), void *context) {
    return (Source){-1, 0, deadline, callback, context};
}

/* The pointer that leads to `source`; for NULL, the one at the end of the list. */
static Source **link_to(Loop *loop, const Source *source) {
    Source **link = &loop->sources;
    while (*link && *link != source)
        link = &(*link)->next;
    return link;
}

void loop_add(Loop *loop, Source *source) {
    source->next = NULL;
    source->due = false;
    *link_to(loop, NULL) = source;
}

void loop_remove(Loop *loop, Source *source) {
    Source **link = link_to(loop, source);
    if (*link)
        *link = source->next;
}

static Source *first_due(const Loop *loop) {
    Source *source = loop->sources;
    while (source && !source->due)
        source = source->next;
    return source;
}

/* `fds` has an entry for each source. The list is searched anew after each callback, which may
 * have changed it. */
static void dispatch(Loop *loop, const struct pollfd *fds) {
    Usec now = clock_now();

    for (Source *source = loop->sources; source; source = source->next, fds++)
        source->due = fds->revents || source->deadline <= now;
    for (Source *source; (source = first_due(loop));) {
        source->due = false;
        if (source->deadline <= now)
            source->deadline = NEVER;
        source->callback(source->context);
    }
}

bool loop_wait_also(Loop *loop, Usec deadline, struct pollfd *extra) {
    AUTO_FREE struct pollfd *fds = array_grow(NULL, 0, sizeof *fds);
    size_t count = 1;
    Usec wake = deadline;

    fds[0] = (struct pollfd){extra->fd, extra->events};
    for (const Source *source = loop->sources; source; source = source->next) {
        fds = array_grow(fds, count, sizeof *fds);
        fds[count++] = (struct pollfd){source->fd, source->events};
        wake = deadline_first(wake, source->deadline);
    }
    if (poll_until(fds, count, wake) < 0)
        exit_for_failed_call("wait for events");
    extra->revents = fds[0].revents;
    dispatch(loop, fds + 1);
    return clock_now() < deadline;
}

bool loop_wait(Loop *loop, Usec deadline) {
    return loop_wait_also(loop, deadline, &(struct pollfd){.fd = -1});
}

void loop_catch_up(Loop *loop) {
    loop_wait(loop, 0);
}
