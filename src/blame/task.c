#include "src/blame/task.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process_detail.h"
#include "base/quantity.h"

static void close_task(Task *task) {
    if (task->thread)
        close(task->dir);
    task->thread = 0;
}

static int open_task(Task *task, pid_t thread) {
    AUTO_TEXT Text status = {0};
    char path[32];
    uint64_t leader;

    format_into(path, sizeof path, "/proc/%d", thread);
    AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
    int r = dir < 0 ? dir : file_read_at(dir, "status", (size_t)1 << 20, &status);
    if (r == 0)
        r = parse_keyed_number(status.data, "Tgid:", &leader)
                ? process_read_stat((pid_t)leader, &task->process)
                : -ESRCH;
    if (r < 0)
        return r;
    task->thread = thread;
    task->dir = take_fd(&dir);
    return 0;
}

const Task *tasks_find(Tasks *tasks, pid_t thread) {
    Task *task = NULL;

    peek_begin_again(&tasks->memory, thread);
    for (size_t i = 0; !task && i < COUNT_OF(tasks->recent); i++)
        if (tasks->recent[i].thread == thread)
            task = &tasks->recent[i];
    /* The directory of a thread that has ended is empty, even once its number is used again. */
    if (task && faccessat(task->dir, "stat", F_OK, 0) == 0)
        return task;

    if (!task)
        task = &tasks->recent[tasks->opened++ % COUNT_OF(tasks->recent)];
    close_task(task);
    task->memory = &tasks->memory;
    int r = open_task(task, thread);
    errno_select(r);
    return r < 0 ? NULL : task;
}

void tasks_close(Tasks *tasks) {
    for (size_t i = 0; i < COUNT_OF(tasks->recent); i++)
        close_task(&tasks->recent[i]);
}
