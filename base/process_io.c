#include "base/process_io.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process_detail.h"
#include "base/quantity.h"

static uint64_t read_number(int dir, const char *name, const char *key) {
    AUTO_TEXT Text text = {0};
    uint64_t number;

    (void)file_read_at(dir, name, (size_t)1 << 20, &text);
    return parse_keyed_number(text_string(&text), key, &number) ? number : 0;
}

static bool may_be_writing(const Process *process, int dir) {
    /* Parts of the names that the kernel has had for the waits for input, a child, a signal and a
     * time. */
    static const char *const other_waits[] = {
        "pipe_read", "do_wait", "nanosleep", "sigsuspend", "sigtimedwait", "pause",
    };
    char channel[64];

    if (process->state == 'T' || process->state == 't')
        return false;
    /* The wait channel tells only of the first thread. */
    if (read_number(dir, "status", "Threads:") > 1)
        return true;
    process_wait_channel(process, channel, sizeof channel);
    for (size_t i = 0; i < COUNT_OF(other_waits); i++)
        if (strstr(channel, other_waits[i]))
            return false;
    return true;
}

/* The second number in a thread's schedstat is that time, in nanoseconds. */
static Usec read_cpu_wait(int dir) {
    AUTO_CLOSEDIR DIR *threads = dir_list_at(dir, "task");
    Usec total = 0;

    for (struct dirent *thread; threads && (thread = dir_next(threads));) {
        AUTO_FREE char *name = string_format("%s/schedstat", thread->d_name);
        AUTO_TEXT Text numbers = {0};
        (void)file_read_at(dirfd(threads), name, 256, &numbers);
        total += strtoll(strchrnul(text_string(&numbers), ' '), NULL, 10) / 1000;
    }
    return total;
}

/* Returns S_IFIFO, S_IFSOCK, or 0 for any other file. */
static mode_t identify_channel(int file, FileId *id) {
    struct statx status;

    if (file < 0 || statx(file, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE, &status) < 0)
        return 0;
    bool is_channel = S_ISFIFO(status.stx_mode) || S_ISSOCK(status.stx_mode);
    return is_channel && file_id_at(file, "", id) == 0 ? status.stx_mode & S_IFMT : 0;
}

/* A socket cannot be opened by way of /proc, so what it holds stays unknown. */
static void examine_sockets(int fds, ProcessIo *io) {
    AUTO_CLOSE int output = openat(fds, "1", O_PATH | O_CLOEXEC);
    FileId id;

    io->input = INPUT_SOCKET;
    io->may_get_more = true;
    if (identify_channel(output, &id) == S_IFSOCK)
        io->sink_socket = id;
}

/* `number` names a link in `fds`, a process's directory of descriptors. */
static void examine_input(int fds, const char *number, ProcessIo *io) {
    AUTO_CLOSE int input = openat(fds, number, O_PATH | O_CLOEXEC);
    int unread;

    if (input < 0 && errno == EACCES)
        io->input = INPUT_HIDDEN;
    mode_t type = identify_channel(input, &io->source);
    if (type == S_IFSOCK && string_equal(number, "0"))
        examine_sockets(fds, io);
    /* Opening anything but a pipe could have an effect. */
    if (type != S_IFIFO)
        return;
    io->input = INPUT_PIPE;

    AUTO_CLOSE int reader = open(fd_path(input).path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    struct pollfd state = {reader, POLLIN};
    io->may_get_more = poll(&state, 1, 0) < 0 || !(state.revents & POLLHUP);
    io->unread = ioctl(reader, FIONREAD, &unread) == 0 ? (uint64_t)unread : 0;
}

/* The link's permissions show how the file was opened. A pipe without a name does not count, since
 * nearly every daemon has some for its own use. */
static bool is_path_open_for_reading(int fds, const char *number) {
    struct stat link;
    char first;

    return fstatat(fds, number, &link, AT_SYMLINK_NOFOLLOW) == 0 && !(link.st_mode & S_IWUSR) &&
           readlinkat(fds, number, &first, 1) == 1 && first == '/';
}

static void find_input(int dir, ProcessIo *io) {
    AUTO_CLOSEDIR DIR *fds = dir_list_at(dir, "fd");

    if (!fds && errno == EACCES)
        io->input = INPUT_HIDDEN;
    for (struct dirent *entry; fds && io->input == INPUT_OTHER && (entry = dir_next(fds));)
        if (string_equal(entry->d_name, "0") || is_path_open_for_reading(dirfd(fds), entry->d_name))
            examine_input(dirfd(fds), entry->d_name, io);
}

ProcessIo process_read_io(const Process *process) {
    AUTO_CLOSE int dir = process_open(process);
    ProcessIo io = {
        may_be_writing(process, dir),
        read_number(dir, "io", "wchar:"),
        read_cpu_wait(dir),
        read_number(dir, "status", "RssAnon:") << 10,
    };

    find_input(dir, &io);
    return io;
}
