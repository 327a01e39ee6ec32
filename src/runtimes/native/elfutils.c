#include "src/runtimes/native/elfutils.h"

#include <pthread.h>

Elfutils elfutils;

static int result;
static Error failure;

static void load(void) {
    static const char *const names[] = {ELFUTILS_FUNCTIONS(LIBRARY_NAME)};

    /* libdw needs libelf, so this finds the functions of both. */
    result = LIBRARY_LOAD("libdw.so.1", names, elfutils, &failure);
    if (result == 0)
        elfutils.elf_version(EV_CURRENT);
}

int elfutils_load(Error *error) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, load);
    if (result < 0)
        *error = failure;
    return result;
}
