/* The program that a process runs, and the test that its environment names.
 *
 * /proc/PID/environ is the environment as it was at exec, but a runner such as pytest changes it
 * for each test. The live one hangs on the C library's variable `environ`. */
#pragma once

#include <stdbool.h>

#include "src/leaks/origin.h"
#include "src/runtimes/peek.h"

/* It holds from one exec to the next, and for forked children too. All zeroes is no image. */
typedef struct {
    /* The kernel gives each exec new random bytes. While they are in place, the rest is valid. */
    uint64_t random_at;
    unsigned char random[16];
    uint64_t environ_at; /* 0 if the live environment cannot be found */
    uint64_t stale_at;   /* in bash, a flag that says `environ` lags behind its variables; or 0 */
    Test at_exec;
    /* Where the entries from the exec lie, if none of them is about a test. They need no reading.
     */
    uint64_t plain_start, plain_end;
} Image;

/* `dir` is the directory in /proc of the process that `peek` reads. What cannot be read stays
 * unknown. */
void image_read(Image *image, int dir, Peek *peek);

bool image_is_current(const Image *image, Peek *peek);

/* Whether both come from one exec. */
bool image_equal(const Image *a, const Image *b);

void image_read_test(const Image *image, Peek *peek, Test *test);
