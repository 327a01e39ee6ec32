#include "src/blame/exposure.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define LOOK_INTERVAL (250 * MSEC)

static const char *const safe_programs[] = {"bash", "zsh", "make", "gmake", "git", "ninja"};

static uint64_t ordinary_signals(void) {
    return signal_bit(SIGCHLD) | signal_bit(SIGALRM) | signal_bit(SIGVTALRM) | signal_bit(SIGPROF) |
           signal_bit(SIGUSR1) | signal_bit(SIGUSR2) | signal_bit(SIGIO);
}

static uint64_t caught_signals(const Process *process) {
    static const char key[] = "\nSigCgt:";
    AUTO_TEXT Text status = {0};
    uint64_t inode;

    (void)process_read_file(process->pid, "status", &status, &inode);
    const char *line = strstr(text_string(&status), key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

void exposure_check(const Process *process, const Runtime *runtime, Usec *looked_at,
                    char name[16]) {
    Usec now = clock_now();
    Process named;

    if ((runtime && runtime->restarts_calls) || (*looked_at && now - *looked_at < LOOK_INTERVAL))
        return;
    *looked_at = now;
    if (!(caught_signals(process) & ordinary_signals()) || process_read(process->pid, &named) < 0)
        return;
    for (size_t i = 0; i < COUNT_OF(safe_programs); i++)
        if (string_equal(named.name, safe_programs[i]))
            return;
    memcpy(name, named.name, sizeof named.name);
}
