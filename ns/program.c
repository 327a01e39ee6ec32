#include "ns/program.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"

#define OUTPUT_MAX ((size_t)16 << 20)

/* The last two are where NixOS has its setuid programs and its others. */
#define SYSTEM_PATH "/usr/bin:/bin:/usr/local/bin:/run/wrappers/bin:/run/current-system/sw/bin"

char *program_find(const char *name) {
    return path_find_command(name, SYSTEM_PATH);
}

static int add_streams(posix_spawn_file_actions_t *actions, int output) {
    int r = output < 0 ? 0 : posix_spawn_file_actions_adddup2(actions, output, STDOUT_FILENO);
    for (int fd = STDIN_FILENO; r == 0 && fd <= STDERR_FILENO; fd++)
        if (fd != STDOUT_FILENO || output < 0)
            r = posix_spawn_file_actions_addopen(actions, fd, "/dev/null", O_RDWR, 0);
    return r;
}

pid_t program_start(const char *const *arguments, int output) {
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;

    int r = posix_spawn_file_actions_init(&actions);
    if (r != 0)
        return -r;
    r = add_streams(&actions, output);
    if (r == 0)
        r = posix_spawn(&pid, arguments[0], &actions, NULL, (char *const *)arguments,
                        (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    return r != 0 ? -r : pid;
}

int program_wait(pid_t pid) {
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) < 0)
        return negative_errno();
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int read_until(int fd, Usec deadline, Text *output) {
    char block[4096];

    while (output->length <= OUTPUT_MAX) {
        int r = wait_readable(fd, deadline);
        if (r <= 0)
            return r < 0 ? r : -ETIMEDOUT;
        ssize_t got = TEMP_FAILURE_RETRY(read(fd, block, sizeof block));
        if (got <= 0)
            return got < 0 ? negative_errno() : 0;
        text_add_bytes(output, block, (size_t)got);
    }
    return -EFBIG;
}

static int capture(const char *const *arguments, Usec deadline, Text *output) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return negative_errno();

    pid_t pid = program_start(arguments, ends[1]);
    close(ends[1]);
    int r = pid < 0 ? pid : read_until(ends[0], deadline, output);
    close(ends[0]);
    if (r < 0 && pid > 0)
        kill(pid, SIGKILL);
    int status = pid < 0 ? pid : program_wait(pid);
    return r < 0 ? r : status;
}

/* If nsrun's caller left SIGCHLD ignored, the kernel would discard the status. */
int program_capture(const char *const *arguments, Usec deadline, Text *output) {
    struct sigaction before;
    if (sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &before) < 0)
        return negative_errno();
    int status = capture(arguments, deadline, output);
    (void)sigaction(SIGCHLD, &before, NULL);
    return status;
}
