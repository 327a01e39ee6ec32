#include "base/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/quantity.h"

/* `status` lists up to 65,536 groups. */
#define FILE_SIZE_MAX ((size_t)1 << 20)

int process_open_pidfd(pid_t pid) {
    long fd = syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? negative_errno() : (int)fd;
}

int process_signal_pidfd(int pidfd, int signal) {
    return syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) < 0 ? negative_errno() : 0;
}

int process_copy_fd(pid_t pid, int fd) {
    AUTO_CLOSE int pidfd = process_open_pidfd(pid);
    if (pidfd < 0)
        return pidfd;
    /* glibc 2.31 has no SYS_ name for this call. */
    long copy = syscall(__NR_pidfd_getfd, pidfd, fd, 0);
    return copy < 0 ? negative_errno() : (int)copy;
}

static pid_t own_number_in_proc(pid_t self) {
    static pid_t known_for, known;
    char link[16] = "";

    if (known_for != self) {
        if (readlink("/proc/self", link, sizeof link - 1) < 0)
            return negative_errno();
        known = (pid_t)strtol(link, NULL, 10);
        known_for = self;
    }
    return known;
}

pid_t process_number_in_proc(pid_t pid) {
    pid_t self = getpid(), own = own_number_in_proc(self);
    uint64_t number;

    if (own < 0 || pid == self)
        return own;
    if (own == self)
        return pid;

    AUTO_CLOSE int pidfd = process_open_pidfd(pid);
    if (pidfd < 0)
        return pidfd;
    AUTO_FREE char *path = string_format("/proc/self/fdinfo/%d", pidfd);
    AUTO_TEXT Text info = {0};
    int r = file_read_at(AT_FDCWD, path, 4096, &info);
    if (r < 0)
        return r;
    return parse_keyed_number(info.data, "Pid:", &number) ? (pid_t)number : -ESRCH;
}

static int open_directory(pid_t number, uint64_t *inode) {
    char path[32];
    FileId id;

    format_into(path, sizeof path, "/proc/%d", number);
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    int r = dir < 0 ? dir : file_id_at(dir, "", &id);
    if (r < 0)
        return r == -ENOENT ? -ESRCH : r;
    *inode = id.inode;
    return take_fd(&dir);
}

int process_read_file(pid_t number, const char *name, Text *text, uint64_t *inode) {
    AUTO_CLOSE int dir = open_directory(number, inode);
    int r = dir < 0 ? dir : file_read_at(dir, name, FILE_SIZE_MAX, text);
    return r == -ENOENT || (r == 0 && text->length == 0) ? -ESRCH : r;
}

/* What follows "KEY:" and a tab, up to the end of the file; "" if there is no such line. */
static const char *status_field(const Text *status, const char *key) {
    char start[32];
    format_into(start, sizeof start, "\n%s:\t", key);
    const char *line = strstr(status->data, start);
    return line ? line + strlen(start) : "";
}

static pid_t last_number_in_line(const char *line) {
    const char *end = strchrnul(line, '\n'), *tab = memrchr(line, '\t', (size_t)(end - line));
    return (pid_t)strtol(tab ? tab : line, NULL, 10);
}

/* This goes by `status`, because reading `stat` waits while the process is in exec. */
int process_read(pid_t number, Process *process) {
    AUTO_TEXT Text status = {0};
    uint64_t inode;

    int r = process_read_file(number, "status", &status, &inode);
    if (r < 0)
        return r;
    bool has_one_thread = strtol(status_field(&status, "Threads"), NULL, 10) <= 1;
    bool has_memory = *status_field(&status, "VmSize");
    *process = (Process){
        .pid = number,
        .parent = (pid_t)strtol(status_field(&status, "PPid"), NULL, 10),
        .group = (pid_t)strtol(status_field(&status, "NSpgid"), NULL, 10),
        .inode = inode,
        .state = *status_field(&status, "State"),
        .inner_pid = last_number_in_line(status_field(&status, "NSpid")),
        .pending = strtoull(status_field(&status, "SigPnd"), NULL, 16) |
                   strtoull(status_field(&status, "ShdPnd"), NULL, 16),
    };
    process->exited = (process->state == 'Z' || process->state == 'X') && has_one_thread;
    /* The kernel turns every fatal signal into a pending KILL, and then takes the memory away. */
    process->dying = (process->pending & signal_bit(SIGKILL)) || (has_one_thread && !has_memory) ||
                     *status_field(&status, "CoreDumping") == '1';
    const char *name = status.data + strlen("Name:\t");
    format_into(process->name, sizeof process->name, "%.*s", (int)strcspn(name, "\n"), name);
    return 0;
}

int process_read_local(pid_t pid, Process *process) {
    pid_t number = process_number_in_proc(pid);
    return number < 0 ? number : process_read(number, process);
}

/* Its time of birth would be surer, but reading that can block. A process that passes by chance is
 * a sibling in the same group that runs the same program. */
static bool still_looks_like(const Process *process) {
    Process now;

    return process_read(process->pid, &now) == 0 && now.group == process->group &&
           (now.parent == process->parent || now.parent == process_number_in_proc(getpid())) &&
           (!process->name[0] || string_equal(now.name, process->name));
}

int process_open(const Process *process) {
    uint64_t inode;
    AUTO_CLOSE int dir = open_directory(process->pid, &inode);

    /* Another inode means that the pid was reused, or that the kernel dropped the directory from
     * its cache, as it does when memory is short, and has made it anew. */
    if (dir >= 0 && inode != process->inode && !still_looks_like(process))
        return -ESRCH;
    return take_fd(&dir);
}

int process_signal(const Process *process, int signal) {
    AUTO_CLOSE int dir = process_open(process);
    return dir < 0 ? dir : process_signal_pidfd(dir, signal);
}

void process_list_add(ProcessList *list, const Process *process) {
    list->items = array_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = *process;
}

void process_list_free(ProcessList *list) {
    release_memory(&list->items);
    list->count = 0;
}

const char *signal_name(int signal) {
    /* clang-format off */
    static const char *const names[] = {
        [SIGHUP] = "HUP", [SIGINT] = "INT", [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
        [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT", [SIGBUS] = "BUS", [SIGFPE] = "FPE",
        [SIGKILL] = "KILL", [SIGUSR1] = "USR1", [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
        [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM", [SIGTERM] = "TERM", [SIGXCPU] = "XCPU",
        [SIGXFSZ] = "XFSZ", [SIGSYS] = "SYS",
    };
    /* clang-format on */
    return signal > 0 && (size_t)signal < COUNT_OF(names) ? names[signal] : NULL;
}
