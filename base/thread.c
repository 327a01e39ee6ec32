#include "base/thread.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>

#define STACK_SIZE ((size_t)1 << 20)

int thread_start(void *(*run)(void *argument), void *argument) {
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all, before;

    /* These threads must not share the main thread's arena, even if MALLOC_ARENA_MAX asks for
     * that. */
    mallopt(M_ARENA_MAX, 64);

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(&thread, &attributes, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return -failure;
}

int thread_describe_failure(Error *error, int failure, const char *option) {
    return FAIL(
        error, failure,
        "cannot start a thread for %s: %m; raise the limits on processes and open files, or "
        "free some memory",
        option);
}
