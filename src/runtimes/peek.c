#include "src/runtimes/peek.h"

#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "base/error.h"

_Static_assert(PEEK_BLOCKS <= 32, "`used` has a bit for each block");

void peek_begin(Peek *peek, pid_t thread) {
    peek->thread = thread;
    peek->fetched = peek->expected = peek->used = 0;
}

void peek_begin_again(Peek *peek, pid_t thread) {
    size_t kept = 0;

    for (size_t slot = 0; thread == peek->thread && slot < PEEK_BLOCKS; slot++)
        if (peek->used >> slot & 1)
            peek->starts[kept++] = peek->starts[slot];
    peek_begin(peek, thread);
    peek->expected = kept;
}

static struct iovec block_at(uint64_t start) {
    return (struct iovec){(void *)(uintptr_t)start, PEEK_BLOCK}; // NOLINT(*-int-to-ptr)
}

/* The kernel stops at the first block that is no longer mapped. */
static void fetch_expected(Peek *peek) {
    struct iovec here = {peek->blocks, peek->expected * PEEK_BLOCK}, there[PEEK_BLOCKS];

    for (size_t slot = 0; slot < peek->expected; slot++)
        there[slot] = block_at(peek->starts[slot]);
    ssize_t length = process_vm_readv(peek->thread, &here, 1, there, peek->expected, 0);
    peek->fetched = length > 0 ? (size_t)length / PEEK_BLOCK : 0;
    peek->expected = 0;
}

/* Points `at` to the copy of that address. Returns the length from there to its block's end. */
static ssize_t fetch(Peek *peek, uint64_t address, const char **at) {
    size_t offset = address % PEEK_BLOCK, slot = 0;
    uint64_t start = address - offset;

    if (peek->expected > 0)
        fetch_expected(peek);
    size_t held = MIN(peek->fetched, PEEK_BLOCKS);
    while (slot < held && peek->starts[slot] != start)
        slot++;
    if (slot == held) {
        slot = peek->fetched % PEEK_BLOCKS;
        struct iovec here = {peek->blocks[slot], PEEK_BLOCK}, there = block_at(start);
        if (process_vm_readv(peek->thread, &here, 1, &there, 1, 0) < 0)
            return negative_errno();
        peek->starts[slot] = start;
        peek->fetched++;
    }
    peek->used |= UINT32_C(1) << slot;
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
