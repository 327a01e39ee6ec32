#include "base/process_detail.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/error.h"

/* Numbered as in proc(5). */
enum {
    FIELD_PARENT = 4,
    FIELD_GROUP = 5,
    FIELD_TERMINAL = 7,
    FIELD_FLAGS = 9,
    FIELD_THREADS = 20,
    FIELD_BIRTH = 22
};

#define PF_FORKNOEXEC 0x40

int process_read_stat(pid_t number, Process *process) {
    AUTO_TEXT Text line = {0};
    long long fields[FIELD_BIRTH + 1];
    uint64_t inode = 0;

    int r = number < 0 ? number : process_read_file(number, "stat", &line, &inode);
    if (r < 0)
        return r;
    /* The name before it may hold anything, parentheses too. */
    char *at = strrchr(text_string(&line), ')');
    if (!at || strlen(at) < 4)
        return -EBADMSG;
    char state = at[2];
    at += 3;
    for (int i = FIELD_PARENT; i <= FIELD_BIRTH; i++)
        fields[i] = strtoll(at, &at, 10);
    *process = (Process){
        .pid = number,
        .parent = (pid_t)fields[FIELD_PARENT],
        .group = (pid_t)fields[FIELD_GROUP],
        .inode = inode,
        .state = state,
        .exited = (state == 'Z' || state == 'X') && fields[FIELD_THREADS] <= 1,
        .birth = (uint64_t)fields[FIELD_BIRTH],
        .has_terminal = fields[FIELD_TERMINAL] != 0,
        .is_fork = fields[FIELD_FLAGS] & PF_FORKNOEXEC,
    };
    return 0;
}

/* Reads at most `size` - 1 bytes and ends them with NUL. */
static size_t read_start(int dir, const char *name, char *buffer, size_t size) {
    AUTO_CLOSE int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, buffer, size - 1);
    size_t length = got < 0 ? 0 : (size_t)got;
    buffer[length] = '\0';
    return length;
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

ChildRank process_rank_child(const Process *child, pid_t thread) {
    AUTO_TEXT Text list = {0};
    ChildRank rank = CHILD_OF_ANOTHER;
    char path[64];

    format_into(path, sizeof path, "/proc/%d/task/%d/children", child->parent, thread);
    if (file_read_at(AT_FDCWD, path, (size_t)1 << 20, &list) < 0)
        return CHILD_RANK_UNKNOWN;
    char *at = list.data;
    for (long pid; at && (pid = strtol(at, &at, 10)) > 0;) {
        if (rank == CHILD_NEWEST)
            return CHILD_OLDER;
        if (pid == child->pid)
            rank = CHILD_NEWEST;
    }
    return rank;
}
