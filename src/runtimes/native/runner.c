#include "src/runtimes/native/runner.h"

#include <sys/param.h>

#define SEARCHED_BELOW 2048
#define SEARCHED_ABOVE 1024

bool runner_may_be_pointer(uint64_t word) {
    return word % 8 == 0 && word >= 0x10000 && word < UINT64_C(1) << 47;
}

bool runner_search_frames(Peek *memory, const Walk *walk,
                          bool (*accept)(Peek *memory, uint64_t word, Test *test), Test *test) {
    uint64_t top = walk->runner.top, start = MAX(top - SEARCHED_BELOW, walk->sp), word;

    for (uint64_t at = start & ~UINT64_C(7); at < top + SEARCHED_ABOVE; at += 8) {
        if (peek_bytes(memory, at, &word, sizeof word) < 0)
            return false;
        if (runner_may_be_pointer(word) && accept(memory, word, test))
            return true;
    }
    return false;
}
