#include "src/blame/snapshot.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/process_detail.h"
#include "base/thread.h"
#include "src/blame/living.h"

#define KERNEL_THREADS_MAX 4096
#define STOP_PATIENCE (100 * MSEC)

/* In Job.stopped. Any other value is the index of a process. */
enum {
    NONE_STOPPED = -1,
    ABANDONED = -2, /* the deadline has passed, and the thread may stop no more */
};

typedef struct {
    Tracker *tracker;
    Project own_project; /* without --blame */
    const Project *_Atomic project;
    TrackerNotes *notes;
    int finished; /* an eventfd */
    atomic_int stopped;
    Peek memory;

    size_t wanted;
    SeenProcess processes[SNAPSHOT_PROCESSES_MAX];
    SeenThreads threads[SNAPSHOT_THREADS_MAX];
    size_t thread_count;
    /* So many of each are complete, and change no more. */
    atomic_size_t processes_done, threads_done;
    atomic_bool is_unresolved;
} Job;

/* The thread may still use it when the process ends. */
static Job job;

typedef struct {
    Thread *items;
    size_t count;
} Threads;

/* Each takes a descriptor, and the main thread must have some left to end the run with. */
static size_t most_threads(void) {
    struct rlimit files = {0};

    getrlimit(RLIMIT_NOFILE, &files);
    return MIN(KERNEL_THREADS_MAX, files.rlim_cur / 2);
}

static Threads open_threads(int process) {
    AUTO_CLOSEDIR DIR *list = dir_list_at(process, "task");
    const size_t most = most_threads();
    Threads threads = {0};

    for (struct dirent *entry; list && threads.count < most && (entry = dir_next(list));) {
        Thread thread = {(pid_t)strtol(entry->d_name, NULL, 10),
                         dir_open_at(dirfd(list), entry->d_name)};
        if (thread.dir < 0)
            continue;
        threads.items = array_grow(threads.items, threads.count, sizeof thread);
        threads.items[threads.count++] = thread;
    }
    return threads;
}

static void close_threads(Threads *threads) {
    for (size_t i = 0; i < threads->count; i++)
        close(threads->items[i].dir);
    free(threads->items);
}

static bool any_runs(const Threads *threads) {
    Process thread;

    for (size_t i = 0; i < threads->count; i++)
        if (process_read_stat(threads->items[i].id, &thread) == 0 && thread.state == 'R')
            return true;
    return false;
}

/* The kernel shows the registers only of a thread that is not running. A process whose threads all
 * sleep is left alone, since its parent can notice a stop. Returns whether it was stopped. */
static bool stop_if_running(const SeenProcess *seen, const Threads *threads) {
    int none = NONE_STOPPED;

    if (!any_runs(threads) ||
        !atomic_compare_exchange_strong(&job.stopped, &none, (int)(seen - job.processes)))
        return false;
    (void)process_signal(&seen->process, SIGSTOP);
    /* The deadline may have passed just now, and its CONT have come before this STOP. */
    if (job.stopped == ABANDONED) {
        (void)process_signal(&seen->process, SIGCONT);
        return false;
    }
    for (Usec deadline = deadline_in(STOP_PATIENCE); any_runs(threads) && clock_now() < deadline;)
        (void)poll_until(NULL, 0, deadline_in(MSEC));
    return true;
}

static void resume(const SeenProcess *seen) {
    int index = (int)(seen - job.processes);

    (void)process_signal(&seen->process, SIGCONT);
    atomic_compare_exchange_strong(&job.stopped, &index, NONE_STOPPED);
}

typedef struct {
    SeenProcess *seen;
    const ProcessView *view;
} Visit;

static void add_thread(const char *name, ThreadRole role, const Reading *reading, void *context) {
    const Visit *visit = context;

    if (role == THREAD_IDLE)
        return;
    AUTO_DROP CallOrigin *read = call_origin_new(&(CallFacts){
        .reading = reading,
        .runtime = visit->view->runtime,
        .project = visit->view->program->project,
    });
    for (size_t i = job.threads_done; i < job.thread_count; i++)
        if (job.threads[i].role == role && call_origin_equal(job.threads[i].reading, read)) {
            job.threads[i].count++;
            return;
        }
    if (job.thread_count == SNAPSHOT_THREADS_MAX)
        return;
    SeenThreads *threads = &job.threads[job.thread_count++];
    *threads = (SeenThreads){visit->seen, 1, .role = role, .reading = call_origin_hold(read)};
    format_into(threads->name, sizeof threads->name, "%s", name);
    if (reading->deferred.length > 0)
        job.is_unresolved = true;
}

static void read_view(const ProcessView *view, void *context) {
    SeenProcess *seen = context;
    const Runtime *runtime = view->runtime;

    job.project = view->program->project;
    seen->announced = *view->announced;
    seen->script = *view->script;
    if (!runtime || !runtime->read_threads)
        return;

    Threads threads = open_threads(view->program->dir);
    bool is_stopped = stop_if_running(seen, &threads);
    /* What was fetched while it ran may have changed since. */
    peek_begin(view->program->memory, view->program->pid);
    runtime->read_threads(view->state, view->program, threads.items, threads.count, add_thread,
                          &(Visit){seen, view});
    if (is_stopped)
        resume(seen);
    close_threads(&threads);
}

static void read_process(SeenProcess *seen, bool numbers_agree) {
    AUTO_CLOSE int dir = process_open(&seen->process);
    Process process;

    /* The tracker knows a process by its time of birth. */
    if (dir < 0 || process_read_stat(seen->process.pid, &process) < 0)
        return;
    seen->is_forked = process.is_fork;
    /* No process has the number 0, so only /proc is read then. */
    peek_begin(&job.memory, numbers_agree ? process.pid : 0);
    tracker_view(job.tracker, &(Task){process.pid, dir, process, &job.memory}, read_view, seen);
}

static void *read_processes(void *unused) {
    bool numbers_agree = living_share_our_numbers();

    if (!job.tracker) {
        living_find_project(&job.own_project);
        job.tracker = tracker_new(&job.own_project, "", 0, job.notes);
    }
    for (size_t i = 0; i < job.wanted && job.stopped != ABANDONED; i++) {
        read_process(&job.processes[i], numbers_agree);
        job.processes_done = i + 1;
        job.threads_done = job.thread_count;
    }
    eventfd_write(job.finished, 1);
    return unused;
}

Snapshot snapshot_take(Tracker *tracker, TrackerNotes *notes, const ProcessList *tree,
                       pid_t payload, Usec deadline) {
    job.tracker = tracker;
    job.notes = notes;
    job.stopped = NONE_STOPPED;
    job.wanted = MIN(tree->count, SNAPSHOT_PROCESSES_MAX);
    for (size_t i = 0; i < job.wanted; i++)
        job.processes[i].process = tree->items[i];
    job.finished = eventfd(0, EFD_CLOEXEC);
    if (job.finished >= 0 && thread_start(read_processes, NULL) == 0)
        (void)wait_readable(job.finished, deadline);

    /* A process that stayed stopped could not act on the signal that it is about to get. */
    int stopped = atomic_exchange(&job.stopped, ABANDONED);
    if (stopped >= 0)
        (void)process_signal(&job.processes[stopped].process, SIGCONT);

    /* The reader may still be counting. It counts a process before its threads, so with the threads
     * taken first, each of them belongs to one of the processes. */
    size_t thread_count = job.threads_done;
    return (Snapshot){payload,     job.project,  job.processes,    job.processes_done,
                      job.threads, thread_count, job.is_unresolved};
}
