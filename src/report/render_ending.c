/* Why a run ended as it did, for a reader who has the log and nothing else. */
#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "base/escape.h"
#include "base/process.h"
#include "base/quantity.h"
#include "ns/rlimit.h"
#include "src/kinds/show.h"
#include "src/report/clues.h"
#include "src/report/hang.h"
#include "src/report/render.h"

#define TMPFS_BYTES_WORTH_TELLING (1 << 20)

static void add_exec_failure(const Options *options, const Outcome *outcome, Text *out) {
    const char *command = options->payload[0], *subcommand = command_name_like(command);

    if (outcome->course.exec_failure != ENOENT)
        message_add(out, "cannot execute '%s': %s; check that it is an executable file", command,
                    strerror(outcome->course.exec_failure));
    else if (outcome->course.command_exists)
        message_add(out, "cannot execute '%s': its interpreter was not found; check its #! line",
                    command);
    else if (subcommand)
        message_add(out, "'%s' was not found; did you mean `nsrun %s`?", command, subcommand);
    else
        message_add(out, "'%s' was not found; it is no program on PATH, and no command of nsrun's",
                    command);
}

static void add_display_log(const Outcome *outcome, Text *out) {
    AUTO_FREE char *log = string_copy(outcome->display_log);
    for (char *rest = log, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            message_add(out, "  Xvfb: %s", line);
}

static void add_refusal(const Options *options, const Outcome *outcome, Text *out) {
    if (outcome->course.refusal == REFUSAL_NESTING)
        message_add(out, "refusing to nest: NSRUN_TOKEN is set, so this is already inside a run; "
                         "pass --allow-nested if that is meant");
    else if (outcome->course.refusal == REFUSAL_ARMING)
        message_add(out, "refusing to execute the payload: %s", outcome->course.refusal_cause.text);
    else
        message_add(out, "the display of suite '%s' died, so the run was ended; see Xvfb's log",
                    options->suite);
    add_display_log(outcome, out);
}

static void add_oom(const Options *options, const Outcome *outcome, Text *out) {
    const CgroupUsage *usage = &outcome->usage;
    bool files_matter = usage->tmpfs_bytes >= TMPFS_BYTES_WORTH_TELLING;
    AUTO_TEXT Text limit = {0};

    if (options->memory && usage->own_memory_limit_hit)
        text_format(&limit, "at --memory %s", format_size(options->memory).text);
    else
        text_add(&limit, "at a limit other than --memory, such as a slice's or the machine's");
    if (files_matter)
        text_format(&limit, ", with %s of it in tmpfs files",
                    format_size((uint64_t)usage->tmpfs_bytes).text);
    message_add(out,
                "suite '%s' ran out of memory %s, and the kernel killed %" PRId64
                " process(es); raise the limit%s",
                options->suite, limit.data, usage->oom_kills,
                files_matter && outcome->scratch == SCRATCH_TMPFS
                    ? ", or keep files on disk with --scratch dir"
                    : "");
}

static void add_refused_forks(const Options *options, const CgroupUsage *usage, Text *out) {
    if (options->pids && usage->own_pids_limit_hit)
        message_add(out,
                    "suite '%s' hit --pids %" PRIu64 ": %" PRId64
                    " new process(es) or thread(s) were refused; raise the limit",
                    options->suite, options->pids, usage->forks_refused);
    else
        message_add(out,
                    "suite '%s' had %" PRId64 " new process(es) or thread(s) refused by a limit "
                    "other than --pids, such as a slice's TasksMax; raise that limit",
                    options->suite, usage->forks_refused);
}

static void add_confinement_reminder(const Options *options, const Outcome *outcome, Text *out) {
    AUTO_TEXT Text more = {0};

    for (size_t i = 0; i < options->write.count; i++) {
        text_add(&more, ", ");
        escape_shell(&more, options->write.items[i]);
    }
    message_add(out,
                "the run was confined, and could write only beneath %sTMPDIR%s%s; widen that with "
                "--write or --read",
                outcome->confined_at_top ? "" : "the working directory, ",
                options->private_areas & (PRIVATE_TMP | PRIVATE_SHM) ? ", its private areas" : "",
                text_string(&more));
}

static bool ended_payload(const char *rlimit, const Outcome *outcome) {
    int signal = outcome->course.payload.signal;
    ResourceLimit limit;
    Error unused;

    if (rlimit_parse(rlimit, &limit, &unused) < 0)
        return false;
    if (limit.resource == RLIMIT_FSIZE)
        return signal == SIGXFSZ;
    /* At the hard limit the kernel sends KILL. */
    bool spent = (rlim_t)(outcome->course.payload.cpu / SECOND) >= limit.value.rlim_max;
    return limit.resource == RLIMIT_CPU && (signal == SIGXCPU || (signal == SIGKILL && spent));
}

static void add_limits(const Page *page, Verdict verdict) {
    const Options *options = page->options;
    const Outcome *outcome = page->outcome;
    Text *out = page->out;
    bool failed = verdict.exit_code != 0 && verdict.reason != REASON_REFUSED &&
                  verdict.reason != REASON_INTERRUPTED;

    if (outcome->usage.forks_refused > 0)
        add_refused_forks(options, &outcome->usage, out);
    if (failed) {
        render_full_scratch(page);
        render_port_clashes(page);
    }
    for (size_t i = 0; i < options->rlimits.count; i++)
        if (ended_payload(options->rlimits.items[i], outcome))
            message_add(out, "suite '%s' hit --rlimit %s; raise the limit", options->suite,
                        options->rlimits.items[i]);
    if (failed && outcome->landlock_abi > 0 && leaks_of(&outcome->leaks, KIND_DENIED)->count == 0)
        add_confinement_reminder(options, outcome, out);
}

/* A shell would have said this, had nsrun not turned the signal into a status. */
static void add_crash(const Options *options, const Outcome *outcome, Verdict verdict, Text *out) {
    int signal = outcome->course.payload.signal;

    if (verdict.reason == REASON_SIGNAL && !(outcome->course.signals_sent & signal_bit(signal)))
        message_add(out, "suite '%s' was killed by %s (%s)", options->suite,
                    signal_title(signal).text, strsignal(signal));
}

/* A cancel needs no word, unless it is to explain what the run left. */
static void add_cancel(const Options *options, const Outcome *outcome, Verdict verdict, Text *out) {
    if (leaks_count(&outcome->leaks) == 0)
        return;
    if (verdict.reason == REASON_INTERRUPTED)
        message_add(out, "suite '%s' was interrupted by %s", options->suite,
                    signal_title(verdict.die_by ? verdict.die_by : SIGINT).text);
    else if (verdict.reason == REASON_SUPERVISOR_DIED)
        message_add(out, "suite '%s' was ended because nsrun was killed", options->suite);
}

void render_ending(const Page *page) {
    const Options *options = page->options;
    const Outcome *outcome = page->outcome;
    Text *out = page->out;
    Verdict verdict = verdict_of_payload(options, outcome);

    if (hang_is_worth_telling(outcome))
        render_hang(page);
    if (outcome->course.timed_out || !hang_is_worth_telling(outcome))
        add_cancel(options, outcome, verdict, out);
    add_crash(options, outcome, verdict, out);
    if (outcome->usage.oom_kills > 0)
        add_oom(options, outcome, out);
    if (verdict.reason == REASON_REFUSED)
        add_refusal(options, outcome, out);
    else if (verdict.reason == REASON_EXEC_FAILED)
        add_exec_failure(options, outcome, out);
    else if (outcome->course.authority_died)
        message_add(out, "the authority of suite '%s' died, so the supervisor ended the run",
                    options->suite);
    else if (options->until && !outcome->course.sentinel_seen &&
             course_payload_ran(&outcome->course))
        message_add(out, "suite '%s' ended without printing '%s' (--until)", options->suite,
                    options->until);
    add_limits(page, verdict);
    if (outcome->lacked_rights && verdict.reason == REASON_EXIT)
        message_add(out,
                    "the suite ended in %s, which cannot gain its rights in a user namespace; use "
                    "--scratch dir",
                    outcome->course.payload.name);
    if (outcome->evidence_was_removed && verdict.reason != REASON_INTERRUPTED &&
        verdict.reason != REASON_SUPERVISOR_DIED)
        message_add(out, "the suite's files in TMPDIR were removed; --keep DIR saves them");
}
