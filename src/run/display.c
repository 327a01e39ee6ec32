#include "src/run/display.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/path.h"
#include "base/process.h"
#include "base/random.h"
#include "src/run/environment.h"

/* Far above the numbers that desktops, ssh and xvfb-run count up from. */
#define FIRST_NUMBER 2000
#define LAST_NUMBER 9999

typedef struct {
    char *program;
    char *name;
    int log, ready[2];
} Server;

/* Returns the socket that holds the abstract name, or -errno. */
static int claim(const char *prefix, int number) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    format_into(address.sun_path + 1, sizeof address.sun_path - 1, "%s%d", prefix, number);
    size_t size = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(address.sun_path + 1);

    AUTO_CLOSE int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder < 0 || bind(holder, (struct sockaddr *)&address, (socklen_t)size) < 0)
        return negative_errno();
    return take_fd(&holder);
}

static bool is_free(int number) {
    AUTO_FREE char *file = string_format("/tmp/.X11-unix/X%d", number);
    AUTO_CLOSE int probe = claim("/tmp/.X11-unix/X", number);
    return probe >= 0 && access(file, F_OK) < 0;
}

/* Xvfb's own search would take :0 from a display that has only a socket file. The reservation is a
 * socket that stays open as long as the authority lives. */
int display_reserve(Run *run, Error *error) {
    for (int number = FIRST_NUMBER; number <= LAST_NUMBER; number++) {
        AUTO_CLOSE int reservation = claim("nsrun/display/", number);
        if (reservation >= 0 && is_free(number)) {
            run->display_number = number;
            return take_fd(&reservation);
        }
    }
    return FAIL(error, EBUSY, "no display number is free; check that Unix sockets are allowed");
}

static void add_counted(Text *out, const void *bytes, size_t length) {
    text_add_bytes(out, (unsigned char[]){0, (unsigned char)length}, 2);
    text_add_bytes(out, bytes, length);
}

/* One entry in the format of Xau(3), for any host name. */
static int write_cookie(const Run *run, const Server *server, Error *error) {
    static const char scheme[] = "MIT-MAGIC-COOKIE-1";
    unsigned char cookie[16];
    AUTO_TEXT Text entry = {0};

    int r = random_bytes(cookie, sizeof cookie);
    text_add(&entry, "\xff\xff");
    add_counted(&entry, "", 0);
    add_counted(&entry, server->name + 1, strlen(server->name + 1));
    add_counted(&entry, scheme, strlen(scheme));
    add_counted(&entry, cookie, sizeof cookie);
    if (r == 0)
        r = file_create_at(run->root.dir, ROOT_XAUTHORITY, 0600, &entry);
    return r < 0 ? FAIL(error, r, "cannot write the display's cookie: %m; make room in the base")
                 : 0;
}

static _Noreturn void become_server(const Run *run, const Server *server) {
    AUTO_FREE char *ready = string_format("%d", server->ready[1]);
    int self = process_open_pidfd(getpid());
    sigset_t none;

    channel_send_fds(run->launcher, MESSAGE_DISPLAY, 0, &self, 1);
    /* Out of reach of keys and relayed signals, which are the payload's. */
    setsid();
    fd_drop_inherited(&run->inherited);
    dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
    dup2(server->log, STDOUT_FILENO);
    dup2(server->log, STDERR_FILENO);
    fcntl(server->ready[1], F_SETFD, 0);

    /* With USR1 ignored, an X server signals its parent. */
    signal(SIGUSR1, SIG_DFL);
    signal(SIGTERM, SIG_DFL);
    umask(run->caller.umask);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    execl(server->program, "Xvfb", server->name, "-displayfd", ready, "-auth", getenv("XAUTHORITY"),
          "-nolisten", "tcp", "-nolisten", "unix", "-noreset", "-screen", "0", "1280x1024x24",
          (char *)NULL);
    perror(server->program);
    _exit(EXIT_FAILURE);
}

/* Twice, so that the payload finds no child that it did not make. */
static int fork_server(const Run *run, const Server *server) {
    int status;
    pid_t middle = fork();
    if (middle == 0) {
        pid_t pid = fork();
        if (pid == 0)
            become_server(run, server);
        _exit(pid < 0);
    }
    return middle > 0 && waitpid(middle, &status, 0) == middle && status == 0 ? 0 : -EAGAIN;
}

static int await_server(const Run *run, int ready, Error *error) {
    struct pollfd fds[] = {{ready, POLLIN}, {run->launcher, POLLIN}};

    /* It writes the number and the newline apart, and dies if the pipe closes in between. The
     * authority keeps the deadline. */
    for (char byte = 0; byte != '\n';)
        if (poll_until(fds, COUNT_OF(fds), NEVER) < 0 || fds[1].revents ||
            read(ready, &byte, 1) != 1)
            return FAIL(error, ECHILD, "Xvfb died before it was ready; see its log");
    return 0;
}

static int run_server(const Run *run, Server *server, Error *error) {
    AUTO_CLOSE int log = server->log =
        openat(run->root.dir, ROOT_XLOG, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (log < 0 || pipe2(server->ready, O_CLOEXEC) < 0)
        return FAIL(error, errno, "cannot open Xvfb's log: %m; make room in the base");

    AUTO_CLOSE int ready = server->ready[0];
    int r = fork_server(run, server);
    close(server->ready[1]);
    if (r < 0)
        return FAIL(error, r, "cannot start Xvfb: %m; raise the limit on processes");
    return await_server(run, ready, error);
}

int display_start(Run *run, Error *error) {
    AUTO_FREE char *program = path_find_command("Xvfb", getenv("PATH"));
    AUTO_FREE char *name = string_format(":%d", run->display_number);
    Server server = {.program = program, .name = name};

    if (!program)
        return FAIL(error, ENOENT, "Xvfb was not found in PATH; install the package xvfb");
    setenv("DISPLAY", server.name, 1);
    unsetenv("WAYLAND_DISPLAY");
    environment_set_path("XAUTHORITY", run->root.path, ROOT_XAUTHORITY);
    int r = write_cookie(run, &server, error);
    return r < 0 ? r : run_server(run, &server, error);
}

void display_read_log(Run *run) {
    char *tail = run->outcome->display_log;
    const off_t room = sizeof run->outcome->display_log - 1;
    AUTO_CLOSE int log =
        openat(run->root.dir, ROOT_XLOG, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);

    off_t size = lseek(log, 0, SEEK_END);
    ssize_t got = pread(log, tail, (size_t)room, size > room ? size - room : 0);
    tail[got > 0 ? got : 0] = '\0';
}
