/* Most rings are harmless: every Node from 22 on has one, for epoll alone. So at each submission
 * the ring's array of requests is mapped and searched for one that could change a name or a file.
 * The whole array is searched, which needs neither the ring's head nor its tail. A slot that is not
 * being submitted holds an earlier request, or zeroes. */
#include "src/blame/ring_calls.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* From linux/io_uring.h, whose older copies lack some of these. */
#define SETUP_SQPOLL (1U << 1)
#define SETUP_SQE128 (1U << 10)
#define ENTER_REGISTERED_RING (1U << 4)
#define OFFSET_OF_REQUESTS 0x10000000
#define REQUESTS_MAX 32768
enum {
    OP_OPENAT = 18,
    OP_OPENAT2 = 28,
    OP_RENAMEAT = 35,
    OP_LINKAT = 39,
    OP_BIND = 56
};

typedef struct {
    uint8_t opcode;
    uint8_t before_flags[27];
    uint32_t open_flags;
    uint8_t after_flags[32];
} Request;

#define REMEDY "; have it do without io_uring (for Node, set UV_USE_IO_URING=0)"
#define UNREADABLE "has an io_uring whose requests nsrun cannot read" REMEDY

void observe_ring_setup(Call *call) {
    struct {
        uint32_t submissions, completions, flags;
    } parameters;

    /* A thread of the kernel takes the requests of a polled ring, with no call at all. */
    int r =
        peek_bytes(call->caller->memory, call_argument(call, 2), &parameters, sizeof parameters);
    if (call_check(call, r) && parameters.flags & (SETUP_SQPOLL | SETUP_SQE128))
        call_cast_doubt(call, UNREADABLE);
}

/* Between the two bounds lie unlinkat, mkdirat and symlinkat. */
static bool may_change_files(const Request *request) {
    if (request->opcode == OP_OPENAT)
        return request->open_flags & (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC);
    return request->opcode == OP_OPENAT2 || request->opcode == OP_BIND ||
           (request->opcode >= OP_RENAMEAT && request->opcode <= OP_LINKAT);
}

/* Only the caller was told the array's size. Older kernels refuse a mapping that is too large.
 * Newer ones grant it, and its excess must not be touched; but write(2) just stops there. */
static int copy_requests(int ring, int copy) {
    for (size_t size = REQUESTS_MAX * sizeof(Request); size >= (size_t)getpagesize(); size /= 2) {
        void *requests = mmap(NULL, size, PROT_READ, MAP_SHARED, ring, OFFSET_OF_REQUESTS);
        if (requests == MAP_FAILED)
            continue;
        int r = write(copy, requests, size) < 0 ? negative_errno() : 0;
        munmap(requests, size);
        return r;
    }
    return negative_errno();
}

/* Returns 1 if one of them may change files, else 0 or -errno. */
static int search_requests(const Task *caller, int number) {
    Request requests[256];
    ssize_t got;

    AUTO_CLOSE int ring = process_copy_fd(caller->process.pid, number);
    if (ring < 0)
        return ring;
    AUTO_CLOSE int copy = memfd_create("requests", MFD_CLOEXEC);
    int r = copy < 0 ? negative_errno() : copy_requests(ring, copy);
    if (r < 0)
        return r;
    for (off_t at = 0; (got = pread(copy, requests, sizeof requests, at)) > 0; at += got)
        for (size_t i = 0; i < (size_t)got / sizeof *requests; i++)
            if (may_change_files(&requests[i]))
                return 1;
    return got < 0 ? negative_errno() : 0;
}

/* With any other descriptor, the call will fail. */
static bool is_ring(Call *call, int number) {
    char name[32], target[32] = "";

    format_into(name, sizeof name, "fd/%d", number);
    if (readlinkat(call->caller->dir, name, target, sizeof target - 1) < 0 && errno != ENOENT)
        call_check(call, negative_errno());
    return string_equal(target, "anon_inode:[io_uring]");
}

void observe_ring_submission(Call *call) {
    int number = (int)call_argument(call, 1), found = -EBADF;

    if (!(call_argument(call, call->shape->flags) & ENTER_REGISTERED_RING))
        found = is_ring(call, number) ? search_requests(call->caller, number) : 0;
    if (found != 0)
        call_cast_doubt(call, found < 0 ? UNREADABLE
                                        : "changes files through io_uring, where nsrun cannot see "
                                          "which" REMEDY);
}
