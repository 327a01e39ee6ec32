#include "src/leaks/leak.h"

#include <sys/stat.h>

bool leak_set_is_in_doubt(const LeakSet *set) {
    return set->extent == SEARCH_FAILED || set->extent == SEARCH_PARTIAL;
}

void size_add(Size *sum, Size more) {
    sum->known |= more.known;
    sum->partial |= more.partial || !more.known;
    if (__builtin_add_overflow(sum->bytes, more.bytes, &sum->bytes))
        sum->bytes = INT64_MAX;
}

const char *file_type_name(mode_t mode) {
    switch (mode & S_IFMT) {
    case S_IFREG:
        return "file";
    case S_IFDIR:
        return "directory";
    case S_IFLNK:
        return "symlink";
    case S_IFIFO:
        return "fifo";
    case S_IFSOCK:
        return "socket";
    default:
        return "device";
    }
}
