#include <linux/filter.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "src/blame/hook.h"
#include "tests/unit/unit.h"

#define CALLERS 5

static HookCalls calls;
static int listener;
static sem_t has_filter, may_call, may_answer;
static atomic_int observed;

static void *begin(void *context) {
    return context;
}

static void observe(void *workspace, const struct seccomp_notif *call) {
    (void)workspace;
    (void)call;
    observed++;
    sem_wait(&may_answer);
}

static void ignore(void *unused) {
    (void)unused;
}

static void *make_call(void *result) {
    sem_wait(&may_call);
    *(long *)result = syscall(SYS_getppid);
    return NULL;
}

/* Only this thread and those that it starts have the filter. */
static void *start_callers(void *results) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getppid, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    pthread_t callers[CALLERS];

    prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){COUNT_OF(rules), rules});
    sem_post(&has_filter);
    for (size_t i = 0; i < CALLERS; i++)
        pthread_create(&callers[i], NULL, make_call, (long *)results + i);
    for (size_t i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
    return NULL;
}

static void await_observed(int count) {
    while (observed < count)
        usleep(1000);
}

/* A signal can fail a call only until it is received, so none may wait for the reader. */
START_TEST(calls_are_received_while_the_reader_is_busy) {
    long results[CALLERS];
    pthread_t starter;
    Error error;

    sem_init(&has_filter, 0, 0);
    sem_init(&may_call, 0, 0);
    sem_init(&may_answer, 0, 0);
    ck_assert_int_eq(pthread_create(&starter, NULL, start_callers, results), 0);
    sem_wait(&has_filter);
    ck_assert_int_ge(listener, 0);
    HookObserver observer = {NULL, begin, observe, ignore, ignore};
    ck_assert_int_eq(hook_start(listener, &calls, &observer, &error), 0);

    /* No observation ends, so a reader is busy whenever the next call is made. */
    for (int i = 1; i <= CALLERS; i++) {
        sem_post(&may_call);
        await_observed(i);
    }
    for (size_t i = 0; i < CALLERS - 1; i++)
        ck_assert(hook_call_is_waiting(listener, &calls.queue[i]));

    for (size_t i = 0; i < CALLERS; i++)
        sem_post(&may_answer);
    pthread_join(starter, NULL);
    for (size_t i = 0; i < CALLERS; i++)
        ck_assert_int_eq(results[i], getppid());
    ck_assert_int_eq(observed, CALLERS);
    ck_assert_uint_eq(calls.interrupted, 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, calls_are_received_while_the_reader_is_busy);
}
