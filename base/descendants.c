/* The kernel lists the children of each thread in /proc/PID/task/TID/children, and a walk
 * through those files is much quicker than reading every process on the host. The tree keeps
 * changing during the walk. So each child is checked to still have its parent, and orphans that
 * move to this process meanwhile are picked up at the end. */
#include "base/descendants.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/errand.h"
#include "base/quantity.h"

#define CHILDREN_FILE "/proc/thread-self/children"
#define CHILDREN_LIMIT ((size_t)64 << 20)
/* A process that keeps forking and exiting makes new orphans for ever, and would never let the
 * walk end. */
#define ADOPTIONS_MAX 256

static void add_if_child(ProcessList *list, pid_t number, const Process *parent) {
    Process child;
    /* A pid that was reused since it was listed has another parent. */
    if (process_read(number, &child) < 0 || child.parent != parent->pid ||
        (parent->depth == 0 && errand_is_ours(number)))
        return;
    child.depth = parent->depth + 1;
    process_list_add(list, &child);
}

/* Passes over the first `known`, and returns how many there are. */
static size_t add_listed_children(ProcessList *list, const Process *parent, size_t known) {
    size_t count = 0;
    AUTO_CLOSE int dir = process_open(parent);
    AUTO_CLOSEDIR DIR *threads = dir_list_at(dir, "task");

    for (struct dirent *thread; threads && (thread = dir_next(threads));) {
        AUTO_FREE char *name = string_format("%s/children", thread->d_name);
        AUTO_TEXT Text numbers = {0};
        if (file_read_at(dirfd(threads), name, CHILDREN_LIMIT, &numbers) < 0)
            continue;
        char *at = numbers.data;
        for (pid_t number; (number = (pid_t)strtol(at, &at, 10)) > 0;)
            if (++count > known)
                add_if_child(list, number, parent);
    }
    return count;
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
        add_listed_children(list, parent, 0);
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

static void add_subtree(ProcessList *list, const Process *top, const ProcessList *everyone) {
    ProcessList pending = {0};

    for (Process next = *top;; next = pending.items[--pending.count]) {
        size_t first = pending.count;
        process_list_add(list, &next);
        add_children(&pending, &next, everyone);
        reverse_from(&pending, first);
        if (pending.count == 0)
            break;
    }
    process_list_free(&pending);
}

static bool is_listed(const ProcessList *list, pid_t pid) {
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i].pid == pid)
            return true;
    return false;
}

/* A process whose parent dies during the walk may move from where the walk has not been yet to
 * this process, where it has. It joins the end of the children, so that end is read again. */
static void add_own_subtrees(ProcessList *list, const Process *self) {
    for (size_t known = 0, adopted = 0; adopted < ADOPTIONS_MAX;) {
        ProcessList children = {0};
        size_t count = add_listed_children(&children, self, known);
        for (size_t i = 0; i < children.count; i++)
            if (known == 0 || !is_listed(list, children.items[i].pid))
                add_subtree(list, &children.items[i], &(ProcessList){0});
        process_list_free(&children);
        if (count <= known)
            break;
        adopted += known ? count - known : 0;
        known = count;
    }
}

int descendants_list(ProcessList *list) {
    ProcessList everyone = {0};
    Process self;
    int r = process_read_local(getpid(), &self);
    if (r < 0)
        return r;

    if (access(CHILDREN_FILE, F_OK) == 0)
        add_own_subtrees(list, &self);
    else
        list_everyone(&everyone);
    for (size_t i = 0; i < everyone.count; i++) {
        everyone.items[i].depth = 1;
        if (everyone.items[i].parent == self.pid && !errand_is_ours(everyone.items[i].pid))
            add_subtree(list, &everyone.items[i], &everyone);
    }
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
        if (errand_is_ours((pid_t)number))
            continue;
        format_into(path, sizeof path, "/proc/%ld", number);
        AUTO_CLOSE int dir = dir_open_at(AT_FDCWD, path);
        /* With hidepid, one that is not dumpable has no directory. */
        if (process_signal_pidfd(dir, SIGKILL) < 0 && numbers_are_ours)
            kill((pid_t)number, SIGKILL);
    }
}
