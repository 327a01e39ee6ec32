#include "src/blame/living.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/process_detail.h"
#include "base/thread.h"
#include "src/leaks/landmarks.h"
#include "src/runtimes/announcement.h"

typedef struct {
    Process process;
    Origin origin;
    const CallOrigin *call;
} Subject;

/* The thread's copy of a query. Whoever is done with it last unmaps it. */
typedef struct {
    atomic_int holders;
    int finished; /* an eventfd */
    Tracker *tracker;
    bool numbers_agree;
    Peek memory;
    size_t count;
    atomic_size_t done; /* the subjects before this one change no more */
    Subject subjects[];
} Job;

void living_find_project(Project *project) {
    Landmarks landmarks;

    landmarks_find(&landmarks, NULL);
    project_init(project, landmarks.repository, landmarks.directory ? landmarks.directory : "/");
    landmarks_free(&landmarks);
}

bool living_share_our_numbers(void) {
    return process_number_in_proc(getpid()) == getpid();
}

static size_t job_size(size_t count) {
    return sizeof(Job) + count * sizeof(Subject);
}

static void release(Job *job) {
    if (atomic_fetch_sub(&job->holders, 1) > 1)
        return;
    release_fd(&job->finished);
    munmap(job, job_size(job->count));
}

static void read_variables(Subject *subject, int dir, Peek *memory, const Project *project) {
    TestVariables variables;
    Announcement said;
    Image image;

    image_read(&image, dir, memory);
    Program program = image_program(&image, subject->process.pid, dir, memory, project);
    announcement_prepare(&variables, &image, &program);
    announcement_read(&variables, &program, &said);
    subject->origin.phase = said.test.phase;
    format_into(subject->origin.test, sizeof subject->origin.test, "%s", said.test.name);
}

static void read_subject(Job *job, const Project *project, Subject *subject) {
    AUTO_CLOSE int dir = process_open(&subject->process);
    pid_t pid = subject->process.pid;

    /* The tracker knows a process by its time of birth. */
    if (dir < 0 || process_read_stat(pid, &subject->process) < 0)
        return;
    /* No process has the number 0, so only /proc is read then. */
    peek_begin(&job->memory, job->numbers_agree ? pid : 0);
    if (job->tracker) {
        Task task = {pid, dir, subject->process, &job->memory};
        subject->call = tracker_trace(job->tracker, &task);
        call_origin_sketch(subject->call, &subject->origin);
    } else {
        read_variables(subject, dir, &job->memory, project);
    }
}

static void *read_subjects(void *argument) {
    Job *job = argument;
    Project project = {0};

    /* A tracker has found the project already. */
    if (!job->tracker)
        living_find_project(&project);
    for (size_t i = 0; i < job->count; i++) {
        read_subject(job, &project, &job->subjects[i]);
        atomic_store(&job->done, i + 1);
    }
    project_free(&project);
    eventfd_write(job->finished, 1);
    release(job);
    return NULL;
}

void living_answer(const LivingQuery *query, Usec deadline) {
    if (query->count == 0)
        return;
    Job *job = shared_memory(job_size(query->count));

    atomic_init(&job->holders, 2);
    job->tracker = query->tracker;
    job->numbers_agree = living_share_our_numbers();
    job->count = query->count;
    for (size_t i = 0; i < job->count; i++)
        job->subjects[i].process = query->processes[i];
    job->finished = eventfd(0, EFD_CLOEXEC);
    if (job->finished < 0 || thread_start(read_subjects, job) < 0)
        atomic_store(&job->holders, 1);
    else
        (void)wait_readable(job->finished, deadline);

    size_t done = atomic_load(&job->done);
    for (size_t i = 0; i < done; i++) {
        *query->origins[i] = job->subjects[i].origin;
        if (query->calls)
            query->calls[i] = job->subjects[i].call;
    }
    release(job);
}
