#include "src/doctor/examiner.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/escape.h"
#include "src/doctor/experiment.h"
#include "src/doctor/output.h"
#include "src/report/verdict.h"

/* Empties `text`. What was seen during an interruption is not to be believed, and is dropped. */
static int print(const Site *site, Text *text) {
    int r = site_is_abandoned(site) ? -ECANCELED
                                    : fd_write_all(STDOUT_FILENO, text->data, text->length);
    text_free(text);
    if (r < 0 && r != -ECANCELED && r != -EPIPE) {
        errno_select(r);
        say("cannot write to stdout: %m");
    }
    return r;
}

static int examine(Site *site, const Host *host) {
    const Options *options = site->options;
    AUTO_FREE Finding *findings = must_have(calloc(case_count, sizeof *findings));
    AUTO_TEXT Text text = {0};
    bool colour = output_wants_colour();

    if (!options->json)
        output_host(host, &text);
    for (size_t i = 0; i < case_count; i++) {
        if (print(site, &text) < 0)
            return EX_IOERR;
        Evidence evidence = experiment(site, host, &case_table[i]);
        findings[i] = judge(case_table[i].id, &evidence);
        if (!options->json)
            output_finding(&findings[i], colour, &text);
    }
    if (options->json)
        output_json(host, findings, case_count, options->strict, &text);
    else
        output_summary(findings, case_count, options->strict, &text);
    if (print(site, &text) < 0)
        return EX_IOERR;
    return judge_passed(findings, case_count, options->strict) ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int survey_and_examine(Site *site) {
    Host host;

    host_survey(&host, site);
    int status = examine(site, &host);
    host_free(&host);
    return status;
}

/* Any that still lives is a probe that has lost its channel, and is on its way out. */
static void reap_children(void) {
    const struct timespec patience = {.tv_sec = 10};
    sigset_t child;

    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0;)
        if (pid == 0 && sigtimedwait(&child, NULL, &patience) < 0)
            return;
}

int examiner_run(const Options *options, pid_t front, int lifeline) {
    int status = EXIT_REFUSED;
    Site site;
    Error error;

    /* Before anything exists that a KILL of the caller's group would leave. */
    setsid();
    /* The cases make orphans, and a container's pid 1 may never reap them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1L);
    umask(077);

    if (site_create(&site, options, front, lifeline, &error) < 0 || jansson_load(&error) < 0)
        say("%s", error.text);
    else
        status = survey_and_examine(&site);
    reap_children();
    if (site_remove(&site, &error) == 0)
        return status;
    say("%s", error.text);
    return status == EXIT_SUCCESS ? EXIT_UNPROVEN : status;
}
