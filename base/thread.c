#include "base/thread.h"

#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#define STACK_SIZE ((size_t)1 << 20)

/* It is held while a thread starts, and while one begins to end. It guards the rest. */
static pthread_mutex_t change = PTHREAD_MUTEX_INITIALIZER;
static pthread_t ending;
static bool is_one_ending;

typedef struct {
    void *(*run)(void *argument);
    void *argument;
    sem_t taken;
} Start;

void threads_hold_still(void) {
    pthread_mutex_lock(&change);
    if (is_one_ending)
        pthread_join(ending, NULL);
    is_one_ending = false;
}

void threads_let_go(void) {
    pthread_mutex_unlock(&change);
}

static void *live(void *opaque) {
    Start *start = opaque;
    void *(*run)(void *argument) = start->run;
    void *argument = start->argument;

    sem_post(&start->taken);
    run(argument);
    threads_hold_still();
    ending = pthread_self();
    is_one_ending = true;
    threads_let_go();
    return NULL;
}

int thread_start(void *(*run)(void *argument), void *argument) {
    Start start = {run, argument};
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all, before;

    threads_hold_still();
    /* These threads must not share the main thread's arena, even if MALLOC_ARENA_MAX asks for
     * that. */
    mallopt(M_ARENA_MAX, 64);

    sem_init(&start.taken, 0, 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread, &attributes, live, &start);
    if (!failure)
        (void)TEMP_FAILURE_RETRY(sem_wait(&start.taken));
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    sem_destroy(&start.taken);
    threads_let_go();
    return -failure;
}

int thread_describe_failure(Error *error, int failure, const char *option) {
    return FAIL(
        error, failure,
        "cannot start a thread for %s: %m; raise the limits on processes and open files, or "
        "free some memory",
        option);
}
