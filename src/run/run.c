#include "src/run/run.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/escape.h"
#include "src/scratch/patterns.h"

static size_t ledger_size(const Run *run) {
    return sizeof(Ledger) + run->patterns.count * sizeof(uint64_t);
}

void run_init(Run *run, const Options *options, const char *role) {
    *run = (Run){.options = options, .role = role, .root = {.base = -1, .dir = -1, .tmp = -1}};
    run->cgroup = run->trace = run->keep = -1;
    run->signals = run->peer = run->launcher = run->payload_pidfd = run->display_pidfd = -1;
    for (Area area = 0; area < AREA_COUNT; area++)
        run->areas[area] = -1;
    patterns_gather(options, &run->patterns);

    void *shared =
        mmap(NULL, ledger_size(run), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    run->ledger = must_have(shared == MAP_FAILED ? NULL : shared);
    run->ledger->began = clock_now();
    run->root.record = &run->ledger->root;
    run->outcome = &run->ledger->outcome;
    run->outcome->started = clock_wall();
    run->outcome->usage = cgroup_read_usage(-1, false);
    run->outcome->patterns = &run->patterns;
    run->outcome->matches = run->ledger->matches;
}

void run_close_areas(Run *run) {
    for (Area area = 0; area < AREA_COUNT; area++)
        release_fd(&run->areas[area]);
}

void run_free(Run *run) {
    int *fds[] = {&run->cgroup, &run->trace, &run->keep, &run->signals, &run->peer};

    for (size_t i = 0; i < COUNT_OF(fds); i++)
        release_fd(fds[i]);
    run_close_areas(run);
    for (Output output = 0; output < OUTPUT_COUNT; output++)
        destination_close(&run->outputs[output]);
    root_close(&run->root);
    plan_free(&run->plan);
    release_memory(&run->inherited.items);
    munmap(run->ledger, ledger_size(run));
    strings_free(&run->patterns);
}

int run_scratch(const Run *run) {
    return run->outcome->scratch == SCRATCH_TMPFS ? run->areas[AREA_TMPDIR] : run->root.tmp;
}

bool run_is_cut_short(const Run *run) {
    const Outcome *outcome = run->outcome;
    return outcome->refusal != REFUSAL_NONE || outcome->interrupted_by || outcome->timed_out ||
           outcome->sentinel_seen || outcome->supervisor_died || outcome->authority_died ||
           outcome->display_died;
}

void run_trace(const Run *run, const char *format, ...) {
    AUTO_TEXT Text event = {0}, line = {0};
    if (run->trace < 0)
        return;

    va_list arguments;
    va_start(arguments, format);
    text_vformat(&event, format, arguments);
    va_end(arguments);

    Usec now = clock_wall();
    text_format(&line, "%lld.%06lld %s ", (long long)(now / SECOND), (long long)(now % SECOND),
                run->role);
    escape_line(&line, text_string(&event));
    text_add(&line, "\n");
    /* A trace that cannot be written must not hold up the run. */
    if (write(run->trace, line.data, line.length) < 0)
        return;
}
