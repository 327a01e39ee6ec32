#include "src/doctor/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/escape.h"
#include "base/path.h"
#include "base/process.h"
#include "src/doctor/probe.h"
#include "src/doctor/vacate.h"
#include "src/report/verdict.h"
#include "src/run/environment.h"

static void add_words(Strings *argv, const char *words) {
    AUTO_FREE char *copy = string_copy(words);
    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        if (*word)
            strings_add(argv, word);
}

static const char *user_of(const Trial *trial) {
    return trial->script.user ? trial->script.user : trial->exam->options->user;
}

static void add_nsrun(const Trial *trial, Strings *argv) {
    const Options *options = trial->exam->options;
    AUTO_TEXT Text words = {0};

    text_format(&words, "--suite doctor --no-config --containment %s --scratch %s --report-fd %d ",
                containment_names[options->containment], scratch_names[options->scratch],
                trial->report_file);
    /* Do not wait for leftovers: those of a probe never exit by themselves. */
    text_add(&words, "--settle-ms 0 ");
    if (trial->script.timeout)
        text_format(&words, "--timeout %lldms ", (long long)(trial->script.timeout / MSEC));
    text_format(&words, "%s --", trial->script.options);
    strings_add(argv, trial->exam->program);
    if (user_of(trial)) {
        strings_add(argv, "--user");
        strings_add(argv, user_of(trial));
    }
    add_words(argv, words.data);
}

/* Another user may be unable to reach nsrun's file, as in root's home, and so inherits it open. */
static void add_probe_program(const Trial *trial, Strings *argv) {
    int inherited = user_of(trial) ? open(trial->exam->program, O_PATH) : -1;

    if (inherited >= 0)
        strings_add(argv, fd_path(inherited).path);
    else
        strings_add(argv, trial->exam->program);
}

static void add_probe(const Trial *trial, int channel, Strings *argv) {
    AUTO_FREE char *words = string_format(PROBE_ARGUMENT " %d %s", channel, trial->script.action);

    add_probe_program(trial, argv);
    add_words(argv, words);
    if (trial->script.argument)
        strings_add(argv, trial->script.argument);
}

static void set_environment(const Trial *trial) {
    AUTO_FREE char *runs = path_join(trial->dir, SUBDIR_RUNS);
    Strings names = {0};

    environment_list_names(&names);
    for (size_t i = 0; i < names.count; i++)
        if (string_after(names.items[i], "NSRUN_") || string_after(names.items[i], "LISA_SCRATCH_"))
            unsetenv(names.items[i]);
    strings_free(&names);
    /* The trials leak on purpose, which is nothing for the summary of the job. */
    unsetenv("GITHUB_STEP_SUMMARY");

    setenv("TMPDIR", runs, 1);
    setenv(PLANTED_VARIABLE, PLANTED_TEXT, 1);
    if (trial->script.setting)
        setenv(trial->script.setting, "1", 1);
}

/* nsrun does not act on a signal that its caller ignores. */
static void reset_signals(void) {
    sigset_t none;

    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static int prepare_process(const Trial *trial, int channel) {
    AUTO_FREE char *work = path_join(trial->dir, SUBDIR_WORK);
    AUTO_CLOSE int null = open("/dev/null", O_RDONLY | O_CLOEXEC);

    if (dup2(trial->log, STDERR_FILENO) < 0 || dup2(trial->log, STDOUT_FILENO) < 0 || null < 0 ||
        dup2(null, STDIN_FILENO) < 0 || fcntl(channel, F_SETFD, 0) < 0 ||
        fcntl(trial->report_file, F_SETFD, 0) < 0 || setpgid(0, trial->script.group) < 0 ||
        chdir(work) < 0)
        return negative_errno();
    return trial->vacated ? vacate_enter_vacated(trial->exam) : 0;
}

static _Noreturn void execute(const Trial *trial, int channel) {
    Strings argv = {0};

    if (trial->script.options)
        add_nsrun(trial, &argv);
    add_probe(trial, channel, &argv);
    argv.items = array_grow(argv.items, argv.count, sizeof *argv.items);
    argv.items[argv.count] = NULL;
    set_environment(trial);
    reset_signals();

    int r = prepare_process(trial, channel);
    if (r == 0)
        execv(trial->exam->program, argv.items);
    say("cannot start %s: %s", trial->exam->program, strerror(r < 0 ? -r : errno));
    _exit(EXIT_CANNOT_EXECUTE);
}

int trial_spawn(Trial *trial, Error *error) {
    int ends[2];

    trial->log = memfd_create("log", MFD_CLOEXEC);
    trial->report_file = memfd_create("report", MFD_CLOEXEC);
    if (trial->log < 0 || trial->report_file < 0 || channel_open(ends) < 0)
        return FAIL(error, errno, "cannot open the files of a trial: %m; raise `ulimit -n`");
    trial->channel = ends[0];
    AUTO_CLOSE int other_end = ends[1];

    pid_t pid = fork();
    if (pid < 0)
        return error_from_fork(error);
    if (pid == 0)
        execute(trial, other_end);
    trial->pid = pid;
    trial->pidfd = process_open_pidfd(pid);
    if (trial->pidfd < 0)
        return FAIL(error, trial->pidfd, "cannot open a pidfd: %m; use Linux 5.10 or later");
    return 0;
}
