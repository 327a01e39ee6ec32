/* Tests that are whole programs or scripts, as under prove, ctest, meson and automake, or in a
 * shell suite such as git's. Those runners export no name, so it is taken from command lines. */
#pragma once

#include "src/runtimes/program.h"
#include "src/runtimes/reading.h"

/* A command line: each argument followed by NUL. A long one is cut. */
typedef struct {
    size_t length;
    char bytes[512];
} CommandLine;

/* Whether `program`, which `starter` has started with that command, is a test. If so, `test` gets
 * its name, as TEST_FILE. `starter` may be NULL. `is_in_script` says that a process above it is
 * such a test already: a mere name like test-foo.sh is then that of a helper. */
bool scripts_name_test(const Program *program, const CommandLine *command,
                       const CommandLine *starter, bool is_in_script, Test *test);
