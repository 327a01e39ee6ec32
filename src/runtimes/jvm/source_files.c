/* A class file records only the name of its source file. Builds keep their sources in many places,
 * and only Java's convention ties the directory to the package. So a file is taken to be a class's
 * source if it has that name and declares that package. */
#include "src/runtimes/jvm/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/map.h"
#include "base/path.h"
#include "base/walk.h"

#define ENTRIES_MAX 2000000
#define HEAD_SIZE 16384
#define SPACES " \t\r\n\f"

typedef struct {
    char *path;
    char *package; /* NULL until it is needed */
} SourceFile;

typedef struct {
    char *name;
    SourceFile *files;
    size_t count;
} Namesakes;

typedef struct {
    const Project *project;
    Map *by_name;
    Text directory; /* the one that is being listed, with a slash at the end */
    size_t entries;
} Listing;

static bool is_source(const char *name) {
    return string_ends_with(name, ".java") || string_ends_with(name, ".kt") ||
           string_ends_with(name, ".groovy") || string_ends_with(name, ".scala");
}

static int enter_directory(Listing *listing, const char *name) {
    AUTO_FREE char *inner = string_format("%s%s/file", listing->directory.data, name);
    char file[PATH_MAX];

    /* A hidden one may hold a second checkout. */
    if (name[0] == '.' || !project_owns(listing->project, inner, file))
        return WALK_SKIP;
    text_format(&listing->directory, "%s/", name);
    return 0;
}

static int note_entry(const WalkEntry *entry, void *context) {
    Listing *listing = context;
    Text *directory = &listing->directory;

    if (++listing->entries > ENTRIES_MAX)
        return -E2BIG;
    if (entry->step == WALK_ENTER)
        return enter_directory(listing, entry->name);
    if (entry->step == WALK_LEAVE) {
        directory->length -= strlen(entry->name) + 1;
        directory->data[directory->length] = '\0';
    } else if (entry->step == WALK_FILE && S_ISREG(entry->status->stx_mode) &&
               is_source(entry->name)) {
        Namesakes *same = map_obtain(listing->by_name, entry->name, sizeof *same);
        same->files = array_grow(same->files, same->count, sizeof(SourceFile));
        same->files[same->count++] = (SourceFile){path_join(directory->data, entry->name)};
    }
    return 0;
}

static const Map *list_sources(const Project *project) {
    static Map by_name;
    static bool is_listed;

    if (!is_listed) {
        Listing listing = {project, &by_name};
        AUTO_CLOSE int top = dir_open_at(AT_FDCWD, project->root);

        is_listed = true;
        text_format(&listing.directory, "%s/", project->root[1] ? project->root : "");
        if (top >= 0)
            (void)walk_tree_unchanged(top, note_entry, &listing);
        text_free(&listing.directory);
    }
    return &by_name;
}

/* Passes what may come before the declaration: a byte order mark, comments and annotations. */
static const char *skip_preamble(const char *at) {
    if (string_after(at, "\xef\xbb\xbf"))
        at += 3;
    for (;;) {
        at += strspn(at, SPACES);
        const char *end = string_after(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (end)
            at = end + 2;
        else if (string_after(at, "//") || string_after(at, "#!") || string_after(at, "@file:"))
            at += strcspn(at, "\r\n");
        else
            return at;
    }
}

/* With slashes; "" if it declares none. */
static char *read_package(const char *path) {
    AUTO_CLOSE int file = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    AUTO_FREE char *head = must_have(calloc(HEAD_SIZE + 1, 1));

    if (file < 0 || read(file, head, HEAD_SIZE) < 0)
        return string_copy("?");
    const char *at = string_after(skip_preamble(head), "package");
    if (!at || strspn(at, SPACES) == 0)
        return string_copy("");
    at += strspn(at, SPACES);
    char *package = must_have(strndup(at, strcspn(at, SPACES ";/")));
    for (char *dot = package; (dot = strchr(dot, '.'));)
        *dot = '/';
    return package;
}

/* Two modules of a build can each have a class of the same name. Maven and Gradle run a module's
 * tests in its directory. A build may also have copied sources among its output. */
static int rank(const Project *project, const char *directory, const char *path) {
    bool is_in_module = path_beneath(path, directory);
    bool is_in_src = strstr(path + strlen(project->root), "/src/");

    return 2 * is_in_module + is_in_src;
}

const char *source_files_find(const Project *project, const char *directory, const char *package,
                              const char *name) {
    Namesakes *same = map_find(list_sources(project), name);
    const char *best = NULL;
    int best_rank = -1;

    for (size_t i = 0; same && i < same->count; i++) {
        SourceFile *file = &same->files[i];
        if (!file->package)
            file->package = read_package(file->path);
        if (!string_equal(file->package, package))
            continue;
        int own_rank = rank(project, directory, file->path);
        if (own_rank >= best_rank) {
            best = own_rank > best_rank ? file->path : NULL;
            best_rank = own_rank;
        }
    }
    return best;
}
