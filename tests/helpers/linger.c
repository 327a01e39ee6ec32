/*
 * linger BEHAVIOUR...
 *
 * A payload that leaves processes behind. For each behaviour it starts one, which adds its pid to
 * a file of that name in the working directory. Then it adds its own to `ready`, and passes when
 * stdin ends. All of them hold stdout and stderr.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "helper.h"

#define CHAIN_LENGTH 30
#define HOPS_MAX 100000
#define HOP_SECONDS_MAX 60

static const char *behaviour;
static int setting_up[2]; /* a pipe, held by each process until it is in position */

static void add_pid_to(const char *name) {
    int file = open(name, O_WRONLY | O_CREAT | O_APPEND, 0644);
    require(file >= 0 && dprintf(file, "%d\n", getpid()) > 0, name);
    close(file);
}

static bool fork_is_child(void) {
    pid_t pid = fork();
    require(pid >= 0, "fork");
    if (pid == 0)
        alarm(LIFETIME_SECONDS);
    return pid == 0;
}

static void become_orphan(void) {
    if (!fork_is_child())
        _exit(0);
}

static void announce(void) {
    add_pid_to(behaviour);
    close(setting_up[1]);
}

static _Noreturn void stay(void) {
    announce();
    for (;;)
        pause();
}

static void daemon_in_own_session(void) {
    require(setsid() > 0, "setsid");
    stay();
}

static void double_fork(void) {
    require(setsid() > 0, "setsid");
    become_orphan();
    stay();
}

static void ignore_term(void) {
    signal(SIGTERM, SIG_IGN);
    daemon_in_own_session();
}

static void note_term(int unused) {
    (void)unused;
    _exit(open("handled", O_WRONLY | O_CREAT, 0644) < 0);
}

static void stopped(void) {
    require(setsid() > 0, "setsid");
    signal(SIGTERM, note_term);
    announce();
    for (;;)
        raise(SIGSTOP);
}

/* Has another pid, group and session each time one looks. The file `hops` has the count. */
static void hopper(void) {
    int file = open("hops", O_RDWR | O_CREAT | O_TRUNC, 0644);
    require(file >= 0 && ftruncate(file, sizeof(uint32_t)) == 0, "hops");
    volatile uint32_t *hops = mmap(NULL, sizeof *hops, PROT_WRITE, MAP_SHARED, file, 0);
    require(hops != MAP_FAILED, "mmap");

    signal(SIGTERM, SIG_IGN);
    announce();
    for (time_t end = time(NULL) + HOP_SECONDS_MAX; *hops < HOPS_MAX && time(NULL) < end; ++*hops) {
        become_orphan();
        setsid();
    }
    _exit(open("hopper-gave-up", O_WRONLY | O_CREAT, 0644) < 0);
}

static void *stay_as_thread(void *unused) {
    (void)unused;
    stay();
}

/* Looks like a zombie in /proc. */
static void headless(void) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, stay_as_thread, NULL) == 0, "pthread_create");
    pthread_exit(NULL);
}

static void *fork_from_thread(void *unused) {
    (void)unused;
    if (fork_is_child())
        stay();
    close(setting_up[1]);
    for (;;)
        pause();
}

/* /proc lists a child under the thread that made it. */
static void child_of_thread(void) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, fork_from_thread, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
}

static void crowd(void) {
    const char *size = getenv("LINGER_CROWD");
    require(size != NULL, "LINGER_CROWD");
    for (long left = strtol(size, NULL, 10); left > 1 && !fork_is_child(); left--)
        continue;
    stay();
}

/* Each comes to nsrun only when its parent is dead. */
static void chain(void) {
    signal(SIGTERM, SIG_IGN);
    for (int length = 1; length < CHAIN_LENGTH && fork_is_child(); length++)
        continue;
    stay();
}

/* A chain that collapses from the top when the payload exits, all but its last link. */
static void cascade(void) {
    for (int length = 1; length < CHAIN_LENGTH; length++) {
        prctl(PR_SET_PDEATHSIG, (long)SIGKILL);
        if (!fork_is_child())
            stay();
    }
    daemon_in_own_session();
}

/* Its line in /proc/PID/stat reads as that of a dead child of pid 1. */
static void disguised(void) {
    prctl(PR_SET_NAME, "x) Z 1 1\n) Z 1");
    stay();
}

/* As ssh-agent and gpg-agent are. */
static void undumpable(void) {
    prctl(PR_SET_DUMPABLE, 0L);
    stay();
}

static const struct {
    const char *name;
    void (*act)(void);
} behaviours[] = {
    {"plain", stay},
    {"daemon", daemon_in_own_session},
    {"double-fork", double_fork},
    {"ignore-term", ignore_term},
    {"stopped", stopped},
    {"hopper", hopper},
    {"headless", headless},
    {"child-of-thread", child_of_thread},
    {"crowd", crowd},
    {"chain", chain},
    {"cascade", cascade},
    {"disguised", disguised},
    {"undumpable", undumpable},
};

static void read_to_end(int fd) {
    for (char byte; read(fd, &byte, 1) > 0;)
        continue;
}

static void start(const char *name) {
    size_t i = 0;
    while (i < COUNT(behaviours) && strcmp(behaviours[i].name, name) != 0)
        i++;
    require(i < COUNT(behaviours) && pipe(setting_up) == 0, name);

    behaviour = name;
    if (fork_is_child())
        behaviours[i].act();
    close(setting_up[1]);
    read_to_end(setting_up[0]);
    close(setting_up[0]);
}

int main(int argc, char **argv) {
    alarm(LIFETIME_SECONDS);
    add_pid_to("ran");
    for (int i = 1; i < argc; i++)
        start(argv[i]);
    add_pid_to("ready");
    read_to_end(STDIN_FILENO);
    _exit(0);
}
