/* For LD_PRELOAD. Holds whichever of nsrun's processes traces the event TRIPWIRE_EVENT, just after
 * it has, for as long as the test keeps the file TRIPWIRE_LOCK locked. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/syscall.h>
#include <unistd.h>

static void await_release(const char *path) {
    int lock = open(path, O_RDONLY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_SH) < 0)
        abort();
    close(lock);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
ssize_t write(int fd, const void *bytes, size_t length) {
    const char *event = getenv("TRIPWIRE_EVENT"), *lock = getenv("TRIPWIRE_LOCK");
    ssize_t written = syscall(SYS_write, fd, bytes, length);

    if (written > 0 && event && lock && memmem(bytes, length, event, strlen(event)))
        await_release(lock);
    return written;
}
