#include "src/runtimes/image.h"

#include <link.h>
#include <string.h>

#include "base/fd.h"

static uint64_t auxiliary_value(const Text *vector, uint64_t type) {
    ElfW(auxv_t) entry;
    for (size_t at = 0; at + sizeof entry <= vector->length; at += sizeof entry) {
        memcpy(&entry, vector->data + at, sizeof entry);
        if (entry.a_type == type)
            return entry.a_un.a_val;
    }
    return 0;
}

void image_read(Image *image, int dir, Peek *memory) {
    AUTO_TEXT Text vector = {0};

    *image = (Image){0};
    if (file_read_at(dir, "auxv", 4096, &vector) < 0)
        return;
    uint64_t random_at = auxiliary_value(&vector, AT_RANDOM);
    if (!random_at || peek_bytes(memory, random_at, image->random, sizeof image->random) < 0)
        return;
    image->random_at = random_at;
    /* The kernel puts the executable's name directly after the environment. */
    image->environment_end = auxiliary_value(&vector, AT_EXECFN);
    image->is_static = !auxiliary_value(&vector, AT_BASE);
    if (!symbol_find_executable(memory, auxiliary_value(&vector, AT_PHDR),
                                auxiliary_value(&vector, AT_PHNUM), &image->executable))
        image->executable = (Executable){0};
}

bool image_is_current(const Image *image, Peek *memory) {
    unsigned char random[sizeof image->random];
    return image->random_at && peek_bytes(memory, image->random_at, random, sizeof random) == 0 &&
           memcmp(random, image->random, sizeof random) == 0;
}

bool image_equal(const Image *a, const Image *b) {
    return a->random_at && a->random_at == b->random_at &&
           memcmp(a->random, b->random, sizeof a->random) == 0;
}

Program image_program(const Image *image, pid_t pid, int dir, Peek *memory,
                      const Project *project) {
    return (Program){pid, dir, memory, image->executable, image->is_static, project};
}
