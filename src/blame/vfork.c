/* kcmp(2) would tell whether two processes share their memory, but containers forbid it. A thread
 * that sleeps in the very call that started its newest child tells the same: only vfork waits
 * there. */
#include "src/blame/vfork.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "base/process_detail.h"
#include "src/runtimes/program.h"

static bool starts_a_process(long call) {
#ifdef SYS_vfork
    if (call == SYS_vfork)
        return true;
#endif
    return call == SYS_clone || call == SYS_clone3;
}

pid_t fork_find_thread(const Process *child) {
    char path[32];

    format_into(path, sizeof path, "/proc/%d/task", child->parent);
    AUTO_CLOSEDIR DIR *threads = dir_list_at(AT_FDCWD, path);
    for (struct dirent *entry; threads && (entry = dir_next(threads));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        ChildRank rank = process_rank_child(child, id);
        if (rank == CHILD_OLDER || rank == CHILD_NEWEST)
            return rank == CHILD_NEWEST ? id : 0;
    }
    return 0;
}

pid_t vfork_find_thread(const Process *child) {
    pid_t id = fork_find_thread(child);
    Registers registers;
    char path[64];

    if (!id)
        return 0;
    format_into(path, sizeof path, "/proc/%d/task/%d", child->parent, id);
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    bool waits =
        thread_read_registers(&(Thread){id, dir}, &registers) && starts_a_process(registers.call);
    return waits ? id : 0;
}
