#include "src/authority/sentinel.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/retry.h"
#include "base/thread.h"

#define BLOCK_SIZE 65536

typedef struct {
    Sentinel *sentinel;
    int pipe[2];
    int target;
    int alive; /* closed when the thread ends */
} Stream;

struct Sentinel {
    const char *text;
    atomic_bool found;
    atomic_int write_failure;
    int event, finish;
    int ended[2];
    size_t stream_count;
    Stream streams[2];
};

static bool outputs_are_one_file(void) {
    FileId out, err;
    return file_id_at(STDOUT_FILENO, "", &out) == 0 && file_id_at(STDERR_FILENO, "", &err) == 0 &&
           file_id_equal(out, err);
}

int sentinel_open(const char *text, Sentinel **result, Error *error) {
    Sentinel *sentinel = *result = must_have(calloc(1, sizeof *sentinel));

    sentinel->text = text;
    sentinel->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    sentinel->finish = eventfd(0, EFD_CLOEXEC);
    sentinel->ended[0] = sentinel->ended[1] = -1;
    bool made = sentinel->event >= 0 && sentinel->finish >= 0;

    /* After 2>&1, one pipe keeps the lines in their order. */
    sentinel->stream_count = outputs_are_one_file() ? 1 : 2;
    for (size_t i = 0; made && i < sentinel->stream_count; i++) {
        Stream *stream = &sentinel->streams[i];
        stream->sentinel = sentinel;
        stream->target = fcntl(STDOUT_FILENO + (int)i, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        made = stream->target >= 0 && pipe2(stream->pipe, O_CLOEXEC) == 0;
    }
    return made ? 0 : FAIL(error, errno, "cannot make pipes for --until: %m; raise `ulimit -n`");
}

void sentinel_lend_pipes(const Sentinel *sentinel, int output[2]) {
    output[0] = sentinel->streams[0].pipe[1];
    output[1] = sentinel->streams[sentinel->stream_count - 1].pipe[1];
}

static ssize_t capacity_of(const Stream *stream) {
    int capacity;
    for (int failures = 0; (capacity = fcntl(stream->pipe[0], F_GETPIPE_SZ)) < 0;)
        retry_or_exit(&failures, "measure the pipe of --until");
    return capacity;
}

/* Returns 0 at the end of the output. An error must not pass for that, or the text would never be
 * seen.
 *
 * An outsider that was handed the pipe could keep it open, or full, for ever. So once told to
 * finish, this reads only as much as the pipe can hold. */
static ssize_t read_block(const Stream *stream, char *block, ssize_t *allowance) {
    struct pollfd fds[] = {{stream->pipe[0], POLLIN}, {stream->sentinel->finish, POLLIN}};
    ssize_t got;

    if (*allowance <= 0)
        return 0;
    if (poll_until(fds, COUNT_OF(fds), NEVER) < 0)
        exit_for_failed_call("wait for output for --until");
    if (!fds[0].revents)
        return 0;
    for (int failures = 0; (got = read(stream->pipe[0], block, BLOCK_SIZE)) < 0;)
        retry_or_exit(&failures, "read output for --until");
    *allowance = fds[1].revents ? *allowance - got : capacity_of(stream);
    return got;
}

static void announce(int event) {
    for (int failures = 0; eventfd_write(event, 1) < 0;)
        retry_or_exit(&failures, "pass on an event of --until");
}

static void *pump(void *context) {
    Stream *stream = context;
    Sentinel *sentinel = stream->sentinel;
    size_t length = strlen(sentinel->text), carried = 0;
    AUTO_FREE char *buffer = must_have(malloc(length + BLOCK_SIZE));
    ssize_t allowance = capacity_of(stream);

    for (ssize_t got; (got = read_block(stream, buffer + carried, &allowance)) > 0;) {
        size_t filled = carried + (size_t)got;
        if (!sentinel->found && memmem(buffer, filled, sentinel->text, length)) {
            sentinel->found = true;
            announce(sentinel->event);
        }
        int r = fd_write_all(stream->target, buffer + carried, (size_t)got);
        /* With the reader gone, the payload gets the SIGPIPE that it would have got. */
        if (r == -EPIPE)
            break;
        if (r < 0)
            sentinel->write_failure = r;
        carried = filled < length ? filled : length - 1;
        memmove(buffer, buffer + filled - carried, carried);
    }
    close(stream->pipe[0]);
    close(stream->target);
    close(stream->alive);
    return NULL;
}

int sentinel_start(Sentinel *sentinel, Error *error) {
    int r = pipe2(sentinel->ended, O_CLOEXEC) < 0 ? negative_errno() : 0;

    for (size_t i = 0; r == 0 && i < sentinel->stream_count; i++) {
        Stream *stream = &sentinel->streams[i];
        release_fd(&stream->pipe[1]);
        stream->alive = fcntl(sentinel->ended[1], F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        r = stream->alive < 0 ? negative_errno() : thread_start(pump, stream);
        if (r < 0)
            release_fd(&stream->alive);
    }
    release_fd(&sentinel->ended[1]);
    if (r < 0)
        return thread_describe_failure(error, r, "--until");
    return 0;
}

int sentinel_event(const Sentinel *sentinel) {
    return sentinel->event;
}

bool sentinel_take_event(Sentinel *sentinel) {
    eventfd_t unused;
    eventfd_read(sentinel->event, &unused);
    return sentinel->found;
}

int sentinel_finish(Sentinel *sentinel) {
    announce(sentinel->finish);
    return sentinel->ended[0];
}

int sentinel_check_output(const Sentinel *sentinel, Error *error) {
    int r = sentinel->write_failure;
    return r < 0 ? FAIL(error, r, "output of the payload was lost: %m; check where it goes") : 0;
}
