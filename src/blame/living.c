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
    Test test;
    Origin origin;
    const CallOrigin *call;
    Image image;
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

static void read_variables(Subject *subject, const Program *program) {
    TestVariables variables;
    Announcement said;

    announcement_prepare(&variables, &subject->image, program);
    announcement_read(&variables, program, &said);
    subject->test = said.test;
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
    image_read(&subject->image, dir, &job->memory);
    if (job->tracker) {
        Task task = {pid, dir, subject->process, &job->memory};
        subject->call = tracker_trace(job->tracker, &task, &subject->test);
        call_origin_sketch(subject->call, &subject->origin);
    } else {
        Program program = image_program(&subject->image, pid, dir, &job->memory, project);
        read_variables(subject, &program);
    }
}

static void *read_subjects(void *argument) {
    Job *job = argument;
    Project project;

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

static const Subject *parent_of(const Job *job, const Subject *child) {
    for (const Subject *subject = job->subjects; subject < child; subject++)
        if (subject->process.pid == child->process.parent)
            return subject;
    return NULL;
}

/* What a process says counts only if nobody above it knows better. Otherwise a server that an
 * earlier test left behind would pass for the running test. */
static bool speaks_for_the_run(const Job *job, const Subject *subject, pid_t top) {
    const Subject *parent = parent_of(job, subject);

    /* A forked child has its name from the moment of the fork. */
    if (parent && image_equal(&parent->image, &subject->image))
        return false;
    for (; parent && subject->process.pid != top; parent = parent_of(job, subject)) {
        if (parent->test.state != TEST_UNSAID)
            return false;
        subject = parent;
    }
    return subject->process.pid == top;
}

static const char *running_test(const Job *job, pid_t top) {
    const char *name = NULL;

    for (const Subject *subject = job->subjects; subject < job->subjects + job->count; subject++) {
        if (subject->test.state != TEST_RUNNING || !speaks_for_the_run(job, subject, top))
            continue;
        if (name && !string_equal(name, subject->test.name))
            return "";
        name = subject->test.name;
    }
    return name ? name : "";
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
    if (query->running && done == job->count)
        format_into(query->running, TEST_NAME_SIZE, "%s", running_test(job, query->top));
    release(job);
}
