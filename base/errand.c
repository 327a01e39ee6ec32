#include "base/errand.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/progress.h"
#include "base/reap.h"
#include "base/thread.h"

/* The limits of errand_for_each. */
#define STEP_PATIENCE (100 * MSEC)
#define STEPS_GIVEN_UP_MAX 3

/* A process that KILL can end is gone long before this. */
#define KILL_PATIENCE (100 * MSEC)

/* The errands that are not reaped yet, including those that were given up. */
static struct {
    pid_t *items;
    size_t count;
} unreaped;

static void forget(pid_t pid) {
    for (size_t i = 0; i < unreaped.count; i++)
        if (unreaped.items[i] == pid)
            unreaped.items[i] = unreaped.items[--unreaped.count];
}

bool errand_is_ours(pid_t number) {
    for (size_t i = 0; i < unreaped.count; i++)
        if (process_number_in_proc(unreaped.items[i]) == number)
            return true;
    return false;
}

/* Files are left open, since closing one may wait for its file system. */
static void close_streams(int needed) {
    FdList all = fd_list_open();

    for (size_t i = 0; i < all.count; i++)
        if (all.items[i] != needed && lseek(all.items[i], 0, SEEK_CUR) < 0 && errno == ESPIPE)
            close(all.items[i]);
    free(all.items);
    fd_plug_standard();
}

/* fork(3) would hang only now and then, if another thread was in malloc when the errand began. This
 * turns it into a failure that the first test finds. */
static void refuse_fork(void) {
    abort();
}

static _Noreturn void run_child(pid_t parent, ErrandTask task, void *context, int needed) {
    prctl(PR_SET_PDEATHSIG, (long)SIGKILL);
    if (getppid() != parent)
        _exit(ECANCELED);
    pthread_atfork(refuse_fork, NULL, NULL);
    close_streams(needed);
    _exit(-task(context));
}

int errand_start(Errand *errand, ErrandTask task, void *context, int needed) {
    pid_t parent = getpid();
    int pidfd = -1;

    threads_hold_still();
    /* The flags and the stack swap places on s390. */
#if defined(__s390__)
    long pid = syscall(SYS_clone, NULL, CLONE_PIDFD, &pidfd, NULL, NULL);
#else
    long pid = syscall(SYS_clone, CLONE_PIDFD, NULL, &pidfd, NULL, NULL);
#endif
    threads_let_go();
    if (pid == 0)
        run_child(parent, task, context, needed);
    if (pid < 0) {
        *errand = (Errand){.pidfd = -1, .result = negative_errno()};
        return errand->result;
    }
    *errand = (Errand){(pid_t)pid, pidfd};
    unreaped.items = array_grow(unreaped.items, unreaped.count, sizeof *unreaped.items);
    unreaped.items[unreaped.count++] = errand->pid;
    return 0;
}

void errand_start_or_do(Errand *errand, ErrandTask task, void *context, int needed) {
    if (errand_start(errand, task, context, needed) < 0)
        errand->result = task(context);
}

bool errand_has_ended(Errand *errand) {
    int status;

    if (errand->pid == 0)
        return true;
    if (!reap_if_ended(errand->pid, &status))
        return false;
    forget(errand->pid);
    release_fd(&errand->pidfd);
    errand->pid = 0;
    errand->result = WIFEXITED(status) ? -WEXITSTATUS(status) : -ECANCELED;
    return true;
}

void errand_give_up(Errand *errand) {
    if (errand_has_ended(errand))
        return;
    kill(errand->pid, SIGKILL);
    wait_readable(errand->pidfd, deadline_in(KILL_PATIENCE));
    errand_has_ended(errand);
    release_fd(&errand->pidfd);
    *errand = (Errand){.pidfd = -1, .result = -ETIMEDOUT};
}

typedef struct {
    size_t count;
    size_t *next; /* shared with the errand */
    void (*step)(size_t index, bool may_block, void *context);
    void *context;
} Steps;

static int take_steps(void *context) {
    const Steps *steps = context;

    for (; *steps->next < steps->count; ++*steps->next)
        steps->step(*steps->next, true, steps->context);
    return 0;
}

static void await_end_or_stall(Errand *errand) {
    Progress progress = progress_of(errand->pid);

    while (errand->pid && progress_stalled_for(&progress) < STEP_PATIENCE) {
        wait_readable(errand->pidfd, deadline_in(STEP_PATIENCE / 4));
        errand_has_ended(errand);
    }
    errand_give_up(errand);
}

void errand_for_each(size_t count, void (*step)(size_t index, bool may_block, void *context),
                     void *context) {
    Steps steps = {count, shared_memory(sizeof *steps.next), step, context};
    Errand errand;

    for (int given_up = 0; *steps.next < count; given_up++) {
        if (given_up < STEPS_GIVEN_UP_MAX) {
            errand_start_or_do(&errand, take_steps, &steps, -1);
            await_end_or_stall(&errand);
        }
        if (*steps.next < count)
            step((*steps.next)++, false, context);
    }
    munmap(steps.next, sizeof *steps.next);
}
