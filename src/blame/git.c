#include "src/blame/git.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/errand.h"
#include "base/fd.h"
#include "base/path.h"
#include "ns/program.h"

#define PATIENCE (10 * SECOND)
#define OUTPUT_MAX ((size_t)256 << 20)
#define NOGROUP 65534
#define EXIT_NONE 1
#define EXIT_NOT_STARTED 127

typedef struct {
    const Git *git;
    const char *repository;
    const Strings *arguments;
    int input, output, errors; /* files in memory, so that neither side ever waits for the other */
} Invocation;

static bool is_unchanged_since(const struct stat *status, Usec time) {
    return status->st_ctim.tv_sec * SECOND + status->st_ctim.tv_nsec / 1000 < time;
}

static bool is_beyond_suite(const char *program, const char *checkout, Usec started) {
    AUTO_FREE char *parent = path_parent(program);
    AUTO_FREE char *directory = realpath(parent, NULL);
    struct stat link, file;

    return program[0] == '/' && directory && !path_beneath(directory, checkout) &&
           lstat(program, &link) == 0 && is_unchanged_since(&link, started) &&
           stat(program, &file) == 0 && is_unchanged_since(&file, started);
}

static char *find_on_path(const char *checkout, Usec started) {
    const char *search = getenv("PATH");
    AUTO_FREE char *copy = string_copy(search ? search : "");

    for (char *rest = copy, *directory; (directory = strsep(&rest, ":"));) {
        char *program = path_find_command("git", directory);
        if (program && is_beyond_suite(program, checkout, started))
            return program;
        free(program);
    }
    return NULL;
}

int git_find(Git *git, const char *checkout, Usec started, const Account *account, Error *error) {
    *git = (Git){geteuid() == 0 ? NULL : find_on_path(checkout, started), account};
    if (!git->program)
        git->program = program_find("git");
    if (!git->program)
        return FAIL(error, ENOENT, "cannot tell what git tracks and ignores in %s; install git",
                    checkout);
    return 0;
}

/* For root: whoever else owns the checkout or its repository. Returns 0 if nobody does. */
static uid_t other_owner(const char *checkout) {
    AUTO_FREE char *repository = path_join(checkout, ".git");
    struct stat status;

    if (lstat(repository, &status) == 0 && status.st_uid != 0)
        return status.st_uid;
    return stat(checkout, &status) == 0 ? status.st_uid : 0;
}

/* Whose git it is decides what it gets of the environment. */
typedef enum {
    FOR_USER,    /* all, since the user's git may be a wrapper that needs it */
    FOR_ROOT,    /* only what leads to root's settings */
    FOR_ACCOUNT, /* only the HOME of --user */
    FOR_OWNER,   /* nothing, for the owner of a checkout in which root runs a suite */
} Audience;

/* Git's other variables would choose another repository or index, or change what a path means. */
static bool is_passed_on(const char *entry, Audience audience) {
    if (string_after(entry, "HOME="))
        return audience != FOR_OWNER;
    if (string_after(entry, "XDG_CONFIG_HOME=") || string_after(entry, "GIT_CONFIG_"))
        return audience == FOR_USER || audience == FOR_ROOT;
    return audience == FOR_USER &&
           (!string_after(entry, "GIT_") || string_after(entry, "GIT_EXEC_PATH="));
}

static char **end_with_null(Strings *strings) {
    strings->items = array_grow(strings->items, strings->count, sizeof *strings->items);
    strings->items[strings->count] = NULL;
    return strings->items;
}

static int execute(void *context) {
    const Invocation *invocation = context;
    const Account *account = invocation->git->account;
    Account owner = {.uid = geteuid() == 0 ? other_owner(invocation->repository) : 0,
                     .gid = NOGROUP};
    Audience audience = geteuid() == 0 ? FOR_ROOT : FOR_USER;
    Strings arguments = {0}, environment = {0};
    Error error;

    if (account) {
        audience = FOR_ACCOUNT;
        account_export(account);
    } else if (owner.uid != 0) {
        audience = FOR_OWNER;
        account = &owner;
    }
    for (char **entry = environ; entry && *entry; entry++)
        if (is_passed_on(*entry, audience))
            strings_add(&environment, *entry);
    /* A partial clone fetches what it lacks, with whatever command its settings name for that. */
    strings_add(&environment, "GIT_ALLOW_PROTOCOL=none");

    const char *const first[] = {invocation->git->program, "--no-optional-locks", "-c",
                                 "core.fsmonitor="};
    for (size_t i = 0; i < COUNT_OF(first); i++)
        strings_add(&arguments, first[i]);
    for (size_t i = 0; i < invocation->arguments->count; i++)
        strings_add(&arguments, invocation->arguments->items[i]);

    if (dup2(invocation->input, STDIN_FILENO) >= 0 &&
        dup2(invocation->output, STDOUT_FILENO) >= 0 &&
        dup2(invocation->errors, STDERR_FILENO) >= 0 && account_become(account, &error) == 0 &&
        chdir(invocation->repository) == 0)
        execve(first[0], end_with_null(&arguments), end_with_null(&environment));
    return -EXIT_NOT_STARTED;
}

/* Returns git's exit status, or -errno. The child is an errand because the caller is one, and there
 * fork(3) could wait for ever for a lock that a thread of the parent held. */
static int run(Invocation *invocation) {
    Errand errand;

    int r = errand_start(&errand, execute, invocation, -1);
    if (r < 0)
        return r;
    wait_readable(errand.pidfd, deadline_in(PATIENCE));
    if (errand_has_ended(&errand))
        return errand.result == -ECANCELED ? errand.result : -errand.result;
    errand_give_up(&errand);
    return -ETIMEDOUT;
}

static int rewind_file(int file) {
    return lseek(file, 0, SEEK_SET) < 0 ? negative_errno() : 0;
}

static int read_from_start(int file, Text *content) {
    int r = rewind_file(file);
    return r < 0 ? r : fd_read_all(file, OUTPUT_MAX, content);
}

int git_run(const Git *git, const char *repository, const Strings *arguments, const Text *input,
            Text *output, Error *error) {
    AUTO_CLOSE int in = memfd_create("git-input", MFD_CLOEXEC);
    AUTO_CLOSE int out = memfd_create("git-output", MFD_CLOEXEC);
    AUTO_CLOSE int errors = memfd_create("git-errors", MFD_CLOEXEC);
    AUTO_TEXT Text said = {0};

    int r = in < 0 || out < 0 || errors < 0 ? negative_errno() : 0;
    if (r == 0 && input)
        r = fd_write_all(in, input->data, input->length);
    if (r == 0)
        r = rewind_file(in);
    if (r == 0)
        r = run(&(Invocation){git, repository, arguments, in, out, errors});
    if (r == 0)
        r = read_from_start(out, output);
    if (r == 0 || r == EXIT_NONE)
        return 0;
    if (r < 0)
        return FAIL(error, r, "cannot run `git %s` in %s: %m; try `git status` there",
                    arguments->items[0], repository);

    (void)read_from_start(errors, &said);
    return FAIL(error, EIO, "`git %s` failed in %s (status %d%s%.*s); try `git status` there",
                arguments->items[0], repository, r, said.length ? ", " : "",
                (int)strcspn(text_string(&said), "\n"), text_string(&said));
}
