#include "src/blame/image.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/fd.h"
#include "src/runtimes/symbol.h"

#define ENVIRONMENT_SIZE_MAX ((size_t)8 << 20)
#define ENVIRONMENT_COUNT_MAX 65536

/* Where several are set, the first wins. */
typedef enum {
    VARIABLE_NSRUN,
    VARIABLE_NSRUN_PARENT,
    VARIABLE_PYTEST,
    VARIABLE_NEXTEST,
    VARIABLE_BATS,
    VARIABLE_COUNT
} Variable;

static const char *const variable_names[] = {
    [VARIABLE_NSRUN] = "NSRUN_TEST",           [VARIABLE_NSRUN_PARENT] = "NSRUN_PARENT_TEST",
    [VARIABLE_PYTEST] = "PYTEST_CURRENT_TEST", [VARIABLE_NEXTEST] = "NEXTEST_TEST_NAME",
    [VARIABLE_BATS] = "BATS_TEST_NAME",
};

/* The best name among the entries of an environment so far. */
typedef struct {
    Variable source; /* VARIABLE_COUNT while there is no name */
    Test *test;
} Search;

static Search begin_search(Test *test) {
    test->state = TEST_UNSAID;
    test->name[0] = '\0';
    return (Search){VARIABLE_COUNT, test};
}

static Variable variable_of(const char *entry) {
    Variable variable = 0;
    for (; variable < VARIABLE_COUNT; variable++) {
        const char *name = variable_names[variable];
        const char *rest = entry[0] == name[0] ? string_after(entry, name) : NULL;
        if (rest && *rest == '=')
            break;
    }
    return variable;
}

static void drop_pytest_phase(char *name) {
    static const char *const phases[] = {" (setup)", " (call)", " (teardown)"};
    for (size_t i = 0; i < COUNT_OF(phases); i++)
        if (string_ends_with(name, phases[i])) {
            name[strlen(name) - strlen(phases[i])] = '\0';
            return;
        }
}

static void consider(Search *search, const char *entry) {
    Variable variable = variable_of(entry);
    if (variable >= search->source)
        return;

    const char *value = strchr(entry, '=') + 1, *own = getenv(variable_names[variable]);
    if (!*value) {
        if (variable == VARIABLE_NSRUN)
            search->test->state = TEST_NONE;
        return;
    }
    /* nsrun itself was started by a test of an outer suite, which is no test of this one. */
    if (variable != VARIABLE_NSRUN && own && string_equal(value, own))
        return;

    search->source = variable;
    search->test->state = variable == VARIABLE_NSRUN_PARENT ? TEST_INHERITED : TEST_RUNNING;
    format_into(search->test->name, sizeof search->test->name, "%s", value);
    if (variable == VARIABLE_PYTEST)
        drop_pytest_phase(search->test->name);
}

/* Returns the size of that environment. */
static size_t read_test_at_exec(int dir, Test *test) {
    AUTO_TEXT Text entries = {0};
    Search search = begin_search(test);

    if (file_read_at(dir, "environ", ENVIRONMENT_SIZE_MAX, &entries) < 0)
        return 0;
    for (size_t at = 0; at < entries.length; at += strlen(entries.data + at) + 1)
        consider(&search, entries.data + at);
    /* pytest sets its variable in the process that runs the test. */
    if (search.source == VARIABLE_PYTEST)
        test->state = TEST_INHERITED;
    return entries.length;
}

static uint64_t auxiliary_value(const Text *vector, uint64_t type) {
    ElfW(auxv_t) entry;
    for (size_t at = 0; at + sizeof entry <= vector->length; at += sizeof entry) {
        memcpy(&entry, vector->data + at, sizeof entry);
        if (entry.a_type == type)
            return entry.a_un.a_val;
    }
    return 0;
}

static uint64_t find_environ(int dir, Peek *peek, const Executable *executable, bool is_static) {
    if (!is_static)
        return symbol_in_process(peek, executable, "environ");
    AUTO_CLOSE int file = openat(dir, "exe", O_RDONLY | O_CLOEXEC);
    return file < 0 ? 0 : symbol_in_file(file, executable, "__environ");
}

void image_read(Image *image, int dir, Peek *peek) {
    AUTO_TEXT Text vector = {0};
    Executable executable;

    *image = (Image){0};
    size_t environment_size = read_test_at_exec(dir, &image->at_exec);
    if (file_read_at(dir, "auxv", 4096, &vector) < 0)
        return;
    uint64_t random_at = auxiliary_value(&vector, AT_RANDOM);
    if (!random_at || peek_bytes(peek, random_at, image->random, sizeof image->random) < 0)
        return;
    image->random_at = random_at;
    /* The kernel puts the executable's name directly after the environment. */
    if (image->at_exec.state == TEST_UNSAID) {
        image->plain_end = auxiliary_value(&vector, AT_EXECFN);
        image->plain_start = image->plain_end - environment_size;
    }

    if (!symbol_find_executable(peek, auxiliary_value(&vector, AT_PHDR),
                                auxiliary_value(&vector, AT_PHNUM), &executable))
        return;
    image->environ_at = find_environ(dir, peek, &executable, !auxiliary_value(&vector, AT_BASE));
    image->stale_at = symbol_in_executable(peek, &executable, "array_needs_making");
}

bool image_is_current(const Image *image, Peek *peek) {
    unsigned char random[sizeof image->random];
    return image->random_at && peek_bytes(peek, image->random_at, random, sizeof random) == 0 &&
           memcmp(random, image->random, sizeof random) == 0;
}

bool image_equal(const Image *a, const Image *b) {
    return a->random_at && a->random_at == b->random_at &&
           memcmp(a->random, b->random, sizeof a->random) == 0;
}

static bool consider_live(Search *search, Peek *peek, uintptr_t address) {
    char entry[TEST_NAME_SIZE + 32];

    /* Its start tells whether it is of interest. */
    int r = peek_string(peek, address, entry, 24);
    if (r == -ENAMETOOLONG && variable_of(entry) < search->source)
        r = peek_string(peek, address, entry, sizeof entry);
    if (r < 0 && r != -ENAMETOOLONG)
        return false;
    consider(search, entry);
    return true;
}

/* `list` is the value of `environ`. Returns whether all of it could be read. */
static bool search_live(Search *search, const Image *image, Peek *peek, uintptr_t list) {
    uintptr_t addresses[64];

    for (size_t done = 0, count; done < ENVIRONMENT_COUNT_MAX; done += count) {
        uintptr_t at = list + done * sizeof *addresses;
        /* The list may end at the end of this block, and the next need not be mapped. */
        count = MIN(COUNT_OF(addresses), (PEEK_BLOCK - at % PEEK_BLOCK) / sizeof *addresses);
        if (count == 0 || peek_bytes(peek, at, addresses, count * sizeof *addresses) < 0)
            return false;
        for (size_t i = 0; i < count; i++) {
            if (!addresses[i])
                return true;
            bool is_plain = addresses[i] >= image->plain_start && addresses[i] < image->plain_end;
            if (!is_plain && !consider_live(search, peek, addresses[i]))
                return false;
        }
    }
    return false;
}

/* bash rebuilds `environ` only when it starts a program, so it may name the test before. */
static bool is_stale(const Image *image, Peek *peek) {
    int flag;
    return image->stale_at && (peek_bytes(peek, image->stale_at, &flag, sizeof flag) < 0 || flag);
}

void image_read_test(const Image *image, Peek *peek, Test *test) {
    uintptr_t entries = 0;

    if (!image->environ_at || peek_bytes(peek, image->environ_at, &entries, sizeof entries) < 0 ||
        !entries) {
        *test = image->at_exec;
        return;
    }
    Search search = begin_search(test);
    bool readable = search_live(&search, image, peek, entries);
    if (readable && test->name[0] && string_equal(test->name, image->at_exec.name))
        test->state = image->at_exec.state;
    else if (!readable || (search.source == VARIABLE_NSRUN && is_stale(image, peek)))
        *test = (Test){TEST_NONE};
}
