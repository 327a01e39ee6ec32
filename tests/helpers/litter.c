/*
 * litter flood|comb|socket COUNT
 *
 * A payload that fills TMPDIR with what a shell makes slowly or not at all. Prints COUNT when done.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "helper.h"

/* Below the limit of any usual file system. */
#define LINKS_PER_FILE 10000
#define CHAIN_LINK "deeper-and-deeper-and-deeper-and-deeper-and-deeper"

/* Links, because a million inodes would take minutes to make on a disk. */
static void flood(long count) {
    char name[32], original[32] = "";

    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "f%07ld", i);
        if (i % LINKS_PER_FILE == 0) {
            require(mknod(name, S_IFREG | 0600, 0) == 0, name);
            memcpy(original, name, sizeof name);
        } else {
            require(link(original, name) == 0, name);
        }
    }
}

static void make_file(const char *name) {
    require(mknod(name, S_IFREG, 0) == 0, name);
}

static void make_directory(const char *name) {
    require(mkdir(name, 0700) == 0, name);
}

/* A chain of unwritable directories. Listed from either end, each has a file and a side branch
 * before the next link, so that a walk must find its place again after removing something. */
static void comb(long depth) {
    make_directory(CHAIN_LINK);
    for (long level = 1; level < depth; level++) {
        require(chdir(CHAIN_LINK) == 0, "chdir");
        make_file("a");
        make_directory("b");
        make_directory(CHAIN_LINK);
        make_directory("y");
        make_file("z");
        require(chmod(".", 0500) == 0, "chmod");
    }
}

static void sockets(long count) {
    char name[32];

    for (long i = 0; i < count; i++) {
        snprintf(name, sizeof name, "socket%ld", i);
        require(mknod(name, S_IFSOCK | 0600, 0) == 0, name);
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*make)(long count);
    } kinds[] = {{"flood", flood}, {"comb", comb}, {"socket", sockets}};
    const char *scratch = getenv("TMPDIR");

    require(argc == 3 && scratch && chdir(scratch) == 0, "usage: litter KIND COUNT");
    for (size_t i = 0; i < COUNT(kinds); i++)
        if (strcmp(kinds[i].name, argv[1]) == 0) {
            kinds[i].make(strtol(argv[2], NULL, 10));
            _exit(dprintf(STDOUT_FILENO, "%s\n", argv[2]) < 0);
        }
    require(false, argv[1]);
}
