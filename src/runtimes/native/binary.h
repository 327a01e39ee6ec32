/* The executables and libraries that have been seen on a stack. Each has one entry for the whole
 * run, which never changes, so any thread and any later errand can use it without a lock. */
#pragma once

#include <sys/stat.h>

#include "src/runtimes/native/elfutils.h"

#define BINARIES_MAX 8192
#define LANDMARKS_MAX 12

/* Functions of the test runners and the C library, whose frames tell what a thread is doing. */
typedef enum {
    LANDMARK_NONE,
    LANDMARK_LIBTEST, /* what calls one Rust test */
    LANDMARK_GTEST,   /* what runs all of GoogleTest's tests */
    LANDMARK_CHECK,   /* the same for Check */
    LANDMARK_CHECK_LOGGING,
    LANDMARK_CHECK_TEARDOWN,
    LANDMARK_EXIT,
} Landmark;

typedef struct {
    uint32_t number;
    char *path;
    int file; /* -1 unless it is kept open */
    struct stat status;
    uint64_t linked_at; /* the address that the file gives its own first byte */
    bool has_lines;
    bool has_runner; /* it holds a test runner, or calls one in a library */
    size_t landmark_count;
    struct {
        uint64_t start, size;
        Landmark landmark;
    } landmarks[LANDMARKS_MAX];
} Binary;

/* The entry for an open file, or NULL if it is not for this machine or there are too many. A
 * `path` that is not absolute is only a name, and such a file is always kept open. */
const Binary *binary_obtain(int file, const char *path, bool is_executable);

/* NULL if there is none with that number. */
const Binary *binary_by_number(uint32_t number);

/* Opens it again, or returns -1 if it is gone or has changed. `root` is a directory in /proc of the
 * process whose view of the file system counts, or AT_FDCWD for nsrun's own. */
int binary_open(const Binary *binary, int root);

/* Opens whatever that process now has at that path. */
int binary_open_path(int root, const char *path);

Landmark binary_landmark_at(const Binary *binary, uint64_t address);

/* Visits the functions in its symbol table or, if it is stripped, in the dynamic one. The address
 * of one that it only calls is 0. A name lasts as long as `elf`. */
void binary_visit_functions(Elf *elf,
                            void (*visit)(const char *name, uint64_t address, uint64_t size,
                                          void *context),
                            void *context);
