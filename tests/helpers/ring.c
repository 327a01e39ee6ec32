/*
 * ring epoll | read PATH | create PATH | mkdir PATH | polled
 *
 * Submits one request to an io_uring and waits for it to succeed. `polled` only sets up a ring that
 * a thread of the kernel would serve.
 */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "helper.h"

#define OP_MKDIRAT 37

static struct io_uring_sqe make_request(const char *step, const char *path) {
    static const struct epoll_event event = {.events = EPOLLIN};
    struct io_uring_sqe request = {.fd = AT_FDCWD, .addr = (uintptr_t)path};

    if (strcmp(step, "epoll") == 0)
        return (struct io_uring_sqe){.opcode = IORING_OP_EPOLL_CTL,
                                     .fd = epoll_create1(0),
                                     .off = (unsigned)eventfd(0, 0),
                                     .addr = (uintptr_t)&event,
                                     .len = EPOLL_CTL_ADD};
    request.opcode = strcmp(step, "mkdir") == 0 ? OP_MKDIRAT : IORING_OP_OPENAT;
    request.open_flags = strcmp(step, "create") == 0 ? O_WRONLY | O_CREAT : 0;
    request.len = strcmp(step, "read") == 0 ? 0 : 0755;
    return request;
}

static char *map(int ring, size_t size, off_t offset) {
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);
    require(memory != MAP_FAILED, "mmap");
    return memory;
}

int main(int count, char **arguments) {
    require(count > 1, "usage");
    struct io_uring_params at = {.flags = strcmp(arguments[1], "polled") ? 0 : IORING_SETUP_SQPOLL};

    alarm(LIFETIME_SECONDS);
    int ring = (int)syscall(SYS_io_uring_setup, 256, &at);
    require(ring >= 0, "io_uring_setup");
    if (at.flags & IORING_SETUP_SQPOLL)
        return 0;
    char *queue = map(ring, at.sq_off.array + at.sq_entries * sizeof(uint32_t), IORING_OFF_SQ_RING);
    char *results = map(ring, at.cq_off.cqes + sizeof(struct io_uring_cqe), IORING_OFF_CQ_RING);
    struct io_uring_sqe request = make_request(arguments[1], arguments[2]);
    char *slots = map(ring, at.sq_entries * sizeof request, IORING_OFF_SQES);

    /* The last slot, so that all of them must be searched. */
    uint32_t slot = at.sq_entries - 1, tail = 1;
    memcpy(slots + slot * sizeof request, &request, sizeof request);
    memcpy(queue + at.sq_off.array, &slot, sizeof slot);
    memcpy(queue + at.sq_off.tail, &tail, sizeof tail);
    require(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0) == 1, "enter");

    struct io_uring_cqe result;
    memcpy(&result, results + at.cq_off.cqes, sizeof result);
    errno = -result.res;
    require(result.res >= 0, arguments[1]);
    return 0;
}
