/* Reading another process's memory. It is fetched a page at a time, and the pages are kept until
 * the next peek_begin, so following pointers costs few system calls. Any read can block. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* No larger than any machine's page, so a block is either mapped whole or not at all. */
#define PEEK_BLOCK 4096
#define PEEK_BLOCKS 32

typedef struct {
    pid_t thread;
    size_t fetched;  /* the oldest block gives way once all are in use */
    size_t expected; /* this many of `starts` are to be fetched together, at the first read */
    uint32_t used;   /* a bit for each block that has been read from */
    uint64_t starts[PEEK_BLOCKS];
    char blocks[PEEK_BLOCKS][PEEK_BLOCK];
} Peek;

void peek_begin(Peek *peek, pid_t thread);

/* The same, for a Peek that is all zeroes or has been used. If that was for this thread, the blocks
 * that were read then are likely to be wanted again, and are fetched anew in one system call. */
void peek_begin_again(Peek *peek, pid_t thread);

/* Returns 0, -EFAULT for a bad address, or another -errno if the process cannot be read. */
int peek_bytes(Peek *peek, uint64_t address, void *bytes, size_t length);

/* The same. What does not fit is cut off, which gives -ENAMETOOLONG. */
int peek_string(Peek *peek, uint64_t address, char *string, size_t size);

/* These give 0 for what cannot be read, which ends a chain of pointers as NULL would. */
static inline uint64_t peek_word(Peek *peek, uint64_t address) {
    uint64_t word;
    return peek_bytes(peek, address, &word, sizeof word) == 0 ? word : 0;
}

static inline uint32_t peek_u32(Peek *peek, uint64_t address) {
    uint32_t number;
    return peek_bytes(peek, address, &number, sizeof number) == 0 ? number : 0;
}
