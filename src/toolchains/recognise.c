/* Every run pays for this, so it reads no file, and lists a directory once where asking for each
 * project file by name would take a system call apiece. */
#include "src/toolchains/recognise.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"

/* Of a directory with more entries, the rest is not listed. */
#define ENTRIES_MAX 2000

/* Programs whose arguments hold another command. */
#define WRAPPERS                                                                                   \
    "sh bash dash zsh env nice ionice nohup setsid stdbuf taskset time timeout xvfb-run "          \
    "dbus-run-session npx pnpx bunx npm pnpm yarn mise"
#define SHELL_SEPARATORS " \t\n;&|()`'\""

static bool is_named_in(const char *list, const char *name) {
    const size_t length = strlen(name);

    for (Word word = {0}; word_next(list, &word);) {
        const bool is_suffix = word.start[0] == '*';
        const size_t fixed = word.length - is_suffix;
        if ((is_suffix ? length > fixed : length == fixed) &&
            memcmp(name + length - fixed, word.start + is_suffix, fixed) == 0)
            return true;
    }
    return false;
}

static void note(Toolchains *found, const Toolchain *toolchain, const char *sign) {
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].toolchain == toolchain)
            return;
    found->items = array_grow(found->items, found->count, sizeof *found->items);
    found->items[found->count++] = (Recognised){toolchain, string_copy(sign)};
}

static void try_program(Toolchains *found, const char *path) {
    for (size_t i = 0; i < toolchain_count; i++)
        if (is_named_in(toolchain_table[i].programs, path_name(path)))
            note(found, &toolchain_table[i], path_name(path));
}

/* After a wrapper, any word may be the program, also one within the script of `sh -c`. The
 * arguments of other commands say nothing: `pytest tests/java` runs no JVM. */
static void try_command(Toolchains *found, char *const *command) {
    try_program(found, command[0]);
    if (!is_named_in(WRAPPERS, path_name(command[0])))
        return;
    while (*++command) {
        AUTO_FREE char *words = string_copy(*command);
        for (char *rest = words, *word; (word = strsep(&rest, SHELL_SEPARATORS));)
            try_program(found, word);
    }
}

/* The extension alone rules out nearly every name, at a small part of the cost. */
static void try_file(Toolchains *found, const char *name) {
    const char *extension = strrchr(name, '.');

    for (size_t i = 0; extension && i < toolchain_count; i++) {
        const char *list = toolchain_table[i].project_files;
        if (list && strstr(list, extension) && is_named_in(list, name))
            note(found, &toolchain_table[i], name);
    }
}

/* Returns whether it has seen every entry. */
static bool try_listing(Toolchains *found, const char *directory) {
    AUTO_CLOSEDIR DIR *dir = opendir(directory);

    for (size_t seen = 0; dir && seen < ENTRIES_MAX; seen++) {
        const struct dirent *entry = dir_next(dir);
        if (!entry)
            return errno == 0;
        try_file(found, entry->d_name);
    }
    return false;
}

static void try_by_name(Toolchains *found, const char *directory) {
    for (size_t i = 0; i < toolchain_count; i++)
        for (Word word = {0}; word_next(toolchain_table[i].project_files, &word);) {
            AUTO_FREE char *path =
                string_format("%s/%.*s", directory, (int)word.length, word.start);
            if (access(path, F_OK) == 0)
                note(found, &toolchain_table[i], path_name(path));
        }
}

static void try_directory(Toolchains *found, const char *directory) {
    if (!try_listing(found, directory))
        try_by_name(found, directory);
}

Toolchains toolchains_recognise(char *const *command, const char *repository) {
    Toolchains found = {0};

    try_command(&found, command);
    try_directory(&found, ".");
    if (repository)
        try_directory(&found, repository);
    return found;
}

const Toolchain *toolchains_harmed_by_user_namespace(const Toolchains *toolchains) {
    for (size_t i = 0; i < toolchains->count; i++)
        if (toolchains->items[i].toolchain->harm_of_user_namespace)
            return toolchains->items[i].toolchain;
    return NULL;
}
