#include "src/blame/file_state.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/walk.h"

static uint64_t to_nanoseconds(struct statx_timestamp time) {
    return (uint64_t)time.tv_sec * 1000000000U + time.tv_nsec;
}

FileState file_state_of(const struct statx *status) {
    return (FileState){
        .type = status->stx_mode & S_IFMT,
        .owner = status->stx_uid,
        .id = walk_file_id(status),
        .size = status->stx_size,
        .born = status->stx_mask & STATX_BTIME ? to_nanoseconds(status->stx_btime) : 0,
        .modified = to_nanoseconds(status->stx_mtime),
        .changed = to_nanoseconds(status->stx_ctime),
    };
}

static int stat_queue(const char *name, struct statx *status) {
    AUTO_CLOSE int queue = (int)syscall(SYS_mq_open, name, O_RDONLY | O_CLOEXEC, 0, NULL);
    if (queue >= 0)
        return walk_stat(queue, "", status);
    /* Of a queue that may not be read, nothing can be learnt but that it exists. */
    *status = (struct statx){.stx_mode = S_IFREG, .stx_uid = geteuid()};
    return errno == EACCES ? 0 : negative_errno();
}

int file_state_at(int dir, const char *name, FileState *state) {
    struct statx status;

    int r = dir == QUEUE_DIRECTORY ? stat_queue(name, &status) : walk_stat(dir, name, &status);
    *state = r == 0 ? file_state_of(&status) : (FileState){0};
    return r == -ENOENT ? 0 : r;
}
