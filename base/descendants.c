#include "base/descendants.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/quantity.h"

#define CHILDREN_FILE "/proc/thread-self/children"
#define CHILDREN_LIMIT ((size_t)64 << 20)

static void add_if_child(ProcessList *list, pid_t number, const Process *parent) {
    Process child;
    /* A pid that was reused since it was listed has another parent, or is older than ours. */
    if (process_read(number, &child) < 0 || child.parent != parent->pid ||
        child.birth < parent->birth)
        return;
    child.depth = parent->depth + 1;
    process_list_add(list, &child);
}

static void add_listed_children(ProcessList *list, const Process *parent) {
    AUTO_CLOSE int dir = process_open(parent);
    AUTO_CLOSEDIR DIR *threads = dir_list_at(dir, "task");

    for (struct dirent *thread; threads && (thread = dir_next(threads));) {
        AUTO_FREE char *name = string_format("%s/children", thread->d_name);
        AUTO_TEXT Text numbers = {0};
        if (file_read_at(dirfd(threads), name, CHILDREN_LIMIT, &numbers) < 0)
            continue;
        char *at = numbers.data;
        for (pid_t number; (number = (pid_t)strtol(at, &at, 10)) > 0;)
            add_if_child(list, number, parent);
    }
}

/* For kernels without CONFIG_PROC_CHILDREN. */
static void list_everyone(ProcessList *everyone) {
    AUTO_CLOSEDIR DIR *proc = dir_list_at(AT_FDCWD, "/proc");
    for (struct dirent *entry; proc && (entry = dir_next(proc));) {
        uint64_t number;
        Process process;
        if (parse_number(entry->d_name, &number) && process_read((pid_t)number, &process) == 0)
            process_list_add(everyone, &process);
    }
}

static void add_children(ProcessList *list, const Process *parent, const ProcessList *everyone) {
    if (everyone->count == 0)
        add_listed_children(list, parent);
    for (size_t i = 0; i < everyone->count; i++)
        if (everyone->items[i].parent == parent->pid)
            add_if_child(list, everyone->items[i].pid, parent);
}

static void reverse_from(ProcessList *list, size_t first) {
    for (size_t end = list->count; first + 1 < end; first++, end--) {
        Process swapped = list->items[first];
        list->items[first] = list->items[end - 1];
        list->items[end - 1] = swapped;
    }
}

int descendants_list(ProcessList *list) {
    ProcessList pending = {0}, everyone = {0};
    Process next;
    int r = process_read_local(getpid(), &next);
    if (r < 0)
        return r;
    if (access(CHILDREN_FILE, F_OK) < 0)
        list_everyone(&everyone);

    for (;;) {
        size_t first = pending.count;
        add_children(&pending, &next, &everyone);
        reverse_from(&pending, first);
        if (pending.count == 0)
            break;
        next = pending.items[--pending.count];
        process_list_add(list, &next);
    }
    process_list_free(&pending);
    process_list_free(&everyone);
    return 0;
}

void descendants_kill_children(void) {
    AUTO_TEXT Text numbers = {0};
    if (file_read_at(AT_FDCWD, CHILDREN_FILE, CHILDREN_LIMIT, &numbers) < 0)
        return;

    /* A child's number cannot be reused until this process reaps it. */
    bool numbers_are_ours = process_number_in_proc(getpid()) == getpid();
    char *at = numbers.data;
    for (long number; (number = strtol(at, &at, 10)) > 0;) {
        char path[32];
        format_into(path, sizeof path, "/proc/%ld", number);
        AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
        /* With hidepid, one that is not dumpable has no directory. */
        if (process_signal_pidfd(dir, SIGKILL) < 0 && numbers_are_ours)
            kill((pid_t)number, SIGKILL);
    }
}
