#include "base/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"
#include "base/quantity.h"

int process_open_pidfd(pid_t pid) {
    long fd = syscall(SYS_pidfd_open, pid, 0);
    return fd < 0 ? negative_errno() : (int)fd;
}

int process_signal_pidfd(int pidfd, int signal) {
    return syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0) < 0 ? negative_errno() : 0;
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

static int open_directory(pid_t number) {
    char path[32];
    format_into(path, sizeof path, "/proc/%d", number);
    int dir = dir_open_at(AT_FDCWD, path);
    return dir == -ENOENT ? -ESRCH : dir;
}

/* Reads at most `size` - 1 bytes and ends them with NUL. */
static size_t read_start(int dir, const char *name, char *buffer, size_t size) {
    AUTO_CLOSE int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, buffer, size - 1);
    size_t length = got < 0 ? 0 : (size_t)got;
    buffer[length] = '\0';
    return length;
}

static int read_stat(int dir, const char *name, Process *process) {
    enum {
        PARENT = 4,
        GROUP = 5,
        TERMINAL = 7,
        THREADS = 20,
        BIRTH = 22
    }; /* numbered as in proc(5) */
    char line[1024];
    long long fields[BIRTH + 1];

    read_start(dir, name, line, sizeof line);
    /* The name before it may hold anything, parentheses too. */
    char *at = strrchr(line, ')');
    if (!at || strlen(at) < 4)
        return -ESRCH;
    char state = at[2];
    at += 3;
    for (int i = PARENT; i <= BIRTH; i++)
        fields[i] = strtoll(at, &at, 10);
    *process = (Process){
        .pid = (pid_t)strtol(line, NULL, 10),
        .parent = (pid_t)fields[PARENT],
        .group = (pid_t)fields[GROUP],
        .birth = (uint64_t)fields[BIRTH],
        .state = state,
        .has_terminal = fields[TERMINAL] != 0,
        .exited = (state == 'Z' || state == 'X') && fields[THREADS] <= 1,
    };
    return 0;
}

int process_read(pid_t number, Process *process) {
    char path[32];
    format_into(path, sizeof path, "/proc/%d/stat", number);
    return read_stat(AT_FDCWD, path, process);
}

int process_read_local(pid_t pid, Process *process) {
    pid_t number = process_number_in_proc(pid);
    return number < 0 ? number : process_read(number, process);
}

int process_open(const Process *process) {
    Process now;
    AUTO_CLOSE int dir = open_directory(process->pid);
    if (dir < 0)
        return dir;
    return read_stat(dir, "stat", &now) == 0 && now.birth == process->birth ? take_fd(&dir)
                                                                            : -ESRCH;
}

int process_signal(const Process *process, int signal) {
    AUTO_CLOSE int dir = process_open(process);
    return dir < 0 ? dir : process_signal_pidfd(dir, signal);
}

size_t process_command(const Process *process, char *buffer, size_t size) {
    AUTO_CLOSE int dir = process_open(process);
    size_t length = read_start(dir, "cmdline", buffer, size);

    /* Servers that rewrite their title pad it with NULs. */
    while (length > 0 && buffer[length - 1] == '\0')
        length--;
    if (length == 0) {
        length = read_start(dir, "comm", buffer, size);
        if (length == 0)
            return 0;
        buffer[--length] = '\0';
    }
    return length + 1;
}

void process_wait_channel(const Process *process, char *buffer, size_t size) {
    AUTO_CLOSE int dir = process_open(process);
    read_start(dir, "wchan", buffer, size);
    if (string_equal(buffer, "0"))
        buffer[0] = '\0';
}

static bool parse_mapping(char *line, FileId *file) {
    char *at = line;
    for (int skipped = 0; skipped < 3; skipped++)
        at = strchrnul(at + (*at == ' '), ' ');
    unsigned major = (unsigned)strtoul(at, &at, 16);
    if (*at != ':')
        return false;
    unsigned minor = (unsigned)strtoul(at + 1, &at, 16);
    file->inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    file->device = string_after(at, "/SYSV") ? 0 : makedev(major, minor);
    return *at == '/';
}

void process_visit_files(const Process *process, void (*visit)(FileId file, void *context),
                         void *context) {
    AUTO_CLOSE int dir = process_open(process);
    AUTO_CLOSEDIR DIR *fds = dir_list_at(dir, "fd");
    for (struct dirent *entry; fds && (entry = dir_next(fds));) {
        struct statx status;
        /* Without asking a network file system, which may be why the process hangs. */
        if (statx(dirfd(fds), entry->d_name, AT_STATX_DONT_SYNC, STATX_INO, &status) == 0)
            visit((FileId){makedev(status.stx_dev_major, status.stx_dev_minor), status.stx_ino},
                  context);
    }

    AUTO_TEXT Text maps = {0};
    (void)file_read_at(dir, "maps", (size_t)16 << 20, &maps);
    FileId file;
    for (char *rest = maps.data, *line; (line = strsep(&rest, "\n"));)
        if (parse_mapping(line, &file))
            visit(file, context);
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
