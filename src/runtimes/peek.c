#include "src/runtimes/peek.h"

#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/error.h"

void peek_begin(Peek *peek, pid_t thread) {
    peek->thread = thread;
    peek->fetched = 0;
}

/* Points `at` to the copy of that address. Returns the length from there to its block's end. */
static ssize_t fetch(Peek *peek, uint64_t address, const char **at) {
    size_t offset = address % PEEK_BLOCK, held = MIN(peek->fetched, PEEK_BLOCKS), slot = 0;
    uint64_t start = address - offset;

    while (slot < held && peek->starts[slot] != start)
        slot++;
    if (slot == held) {
        slot = peek->fetched % PEEK_BLOCKS;
        struct iovec here = {peek->blocks[slot], PEEK_BLOCK};
        struct iovec there = {(void *)(uintptr_t)start, PEEK_BLOCK}; // NOLINT(*-int-to-ptr)
        if (process_vm_readv(peek->thread, &here, 1, &there, 1, 0) < 0)
            return negative_errno();
        peek->starts[slot] = start;
        peek->fetched++;
    }
    *at = peek->blocks[slot] + offset;
    return (ssize_t)(PEEK_BLOCK - offset);
}

int peek_bytes(Peek *peek, uint64_t address, void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        const char *at = NULL;
        ssize_t available = fetch(peek, address + done, &at);
        if (available < 0)
            return (int)available;
        size_t step = MIN((size_t)available, length - done);
        memcpy((char *)bytes + done, at, step);
        done += step;
    }
    return 0;
}

int peek_string(Peek *peek, uint64_t address, char *string, size_t size) {
    for (size_t done = 0; done < size;) {
        const char *at = NULL;
        ssize_t available = fetch(peek, address + done, &at);
        if (available < 0)
            return (int)available;
        size_t step = MIN((size_t)available, size - done);
        if (memccpy(string + done, at, '\0', step))
            return 0;
        done += step;
    }
    string[size - 1] = '\0';
    return -ENAMETOOLONG;
}
