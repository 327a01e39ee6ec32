/* What an exec has put into a process. It holds until the next exec, and for forked children too.
 */
#pragma once

#include "src/runtimes/program.h"

/* All zeroes is no image. */
typedef struct {
    /* The kernel gives each exec new random bytes. While they are in place, the rest is valid. */
    uint64_t random_at;
    unsigned char random[16];
    uint64_t environment_end; /* the address after the variables that the exec was given */
    Executable executable;
    bool is_static;
} Image;

/* `dir` is the directory in /proc of the process that `memory` reads. What cannot be read stays
 * unknown. */
void image_read(Image *image, int dir, Peek *memory);

bool image_is_current(const Image *image, Peek *memory);

/* Whether both come from one exec. */
bool image_equal(const Image *a, const Image *b);

/* How a Runtime is shown a process that has this image. */
Program image_program(const Image *image, pid_t pid, int dir, Peek *memory, const Project *project);
