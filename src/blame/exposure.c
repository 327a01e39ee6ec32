#include "src/blame/exposure.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/process.h"

#define LOOK_INTERVAL (250 * MSEC)

/* Each of these sets SA_RESTART, or makes the call again. */
static const char *const safe_programs[] = {"bash", "zsh", "make", "gmake", "git", "ninja"};

static uint64_t ordinary_signals(void) {
    return signal_bit(SIGCHLD) | signal_bit(SIGALRM) | signal_bit(SIGVTALRM) | signal_bit(SIGPROF) |
           signal_bit(SIGUSR1) | signal_bit(SIGUSR2) | signal_bit(SIGIO);
}

static uint64_t caught_signals(pid_t pid) {
    static const char key[] = "\nSigCgt:";
    AUTO_TEXT Text status = {0};
    uint64_t inode;

    (void)process_read_file(pid, "status", &status, &inode);
    const char *line = strstr(text_string(&status), key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

/* It goes by the executable, since the process's own name is that of its script. */
static bool is_safe(const Program *program) {
    char path[PATH_MAX];

    if (!program_read_link(program, "exe", path))
        return false;
    for (size_t i = 0; i < COUNT_OF(safe_programs); i++)
        if (string_equal(path_name(path), safe_programs[i]))
            return true;
    return false;
}

void exposure_check(const Program *program, const Runtime *runtime, Usec *looked_at,
                    char name[16]) {
    Usec now = clock_now();
    Process named;

    if ((runtime && runtime->restarts_calls) || (*looked_at && now - *looked_at < LOOK_INTERVAL))
        return;
    *looked_at = now;
    if (caught_signals(program->pid) & ordinary_signals() && !is_safe(program) &&
        process_read(program->pid, &named) == 0)
        memcpy(name, named.name, sizeof named.name);
}
