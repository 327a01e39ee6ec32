/* Any write can block, so each is an errand that gets the run's patience. A report that cannot
 * be written changes the verdict, and so can a signal that comes meanwhile. Therefore files are
 * written again if the verdict has changed, and the messages for people come last. The ledger
 * has a bit for each format that was written, so that a takeover adds no second line to a
 * history. */
#include "src/output/publish.h"

#include <unistd.h>

#include "src/report/verdict.h"

typedef struct {
    const Outputs *outputs;
    const Plan *plan;
    Ledger *ledger;
    Patience *patience;
    Outcome *outcome;
} Publisher;

typedef struct {
    const Destination *destination;
    const Text *content;
} Delivery;

static int write_delivery(void *context) {
    const Delivery *delivery = context;
    return destination_write(delivery->destination, delivery->content);
}

static int deliver(const Destination *destination, const Text *content, Patience *patience) {
    return patience_run(patience, destination_wait_kind(destination), write_delivery,
                        &(Delivery){destination, content}, destination_stream(destination));
}

/* There is nobody left to tell of a failure. */
static void tell(const Destination *destination, const Text *text, Patience *patience) {
    if (text->length > 0)
        (void)deliver(destination, text, patience);
}

void publish_text(const Text *text, Patience *patience) {
    tell(&(Destination){DESTINATION_STREAM, .fd = STDERR_FILENO}, text, patience);
}

static void add_failure(const Destination *destination, int failure, Outcome *outcome) {
    const char *space = *destination->name ? " " : "";
    Error problem;

    errno_select(failure);
    if (failure == -ETIMEDOUT)
        error_set(&problem, "cannot write %s%s%s: it stalled, and the run had to end; %s",
                  destination->option, space, destination->name,
                  destination->kind == DESTINATION_STREAM ? "have it read"
                                                          : "check that file system");
    else
        error_set(&problem, "cannot write %s%s%s: %m; check the space and the permissions there",
                  destination->option, space, destination->name);
    outcome_add_problem(outcome, &problem);
}

/* Returns whether it was written. */
static bool write_report(const Publisher *publisher, FormatId id) {
    const Destination *destination = &publisher->outputs->reports[id];
    const Options *options = publisher->plan->options;
    AUTO_TEXT Text content = {0};

    outcome_update(publisher->outcome, publisher->ledger);
    formats[id].render(options, publisher->outcome, &content);
    int r = deliver(destination, &content, publisher->patience);
    if (r < 0)
        add_failure(destination, r, publisher->outcome);
    return r >= 0;
}

static int exit_code(const Publisher *publisher) {
    outcome_update(publisher->outcome, publisher->ledger);
    return verdict_reach(publisher->plan->options, publisher->outcome).exit_code;
}

/* Files come first, so that they need not wait for a reader. A line that is added to a log cannot
 * be taken back, so that comes next, when the verdict is as certain as it gets without waiting. */
static void write_reports(const Publisher *publisher) {
    static const DestinationKind order[] = {DESTINATION_FILE, DESTINATION_LOG, DESTINATION_STREAM};
    const Destination *reports = publisher->outputs->reports;
    unsigned *published = &publisher->ledger->done.published, failed = 0;
    int first_verdict = exit_code(publisher);

    for (size_t i = 0; i < COUNT_OF(order); i++)
        for (FormatId id = 0; id < FORMAT_COUNT; id++) {
            if (reports[id].kind != order[i] || (*published & 1U << id))
                continue;
            if (!write_report(publisher, id))
                failed |= 1U << id;
            *published |= 1U << id;
        }

    /* The files must tell of an output that failed, and of a signal that came meanwhile. */
    bool outdated = failed || exit_code(publisher) != first_verdict;
    for (FormatId id = 0; outdated && id < FORMAT_COUNT; id++)
        if (reports[id].kind == DESTINATION_FILE && !(failed & 1U << id))
            write_report(publisher, id);
}

static void tell_people(const Publisher *publisher) {
    unsigned *published = &publisher->ledger->done.published;

    outcome_update(publisher->outcome, publisher->ledger);
    for (FormatId id = 0; id < FORMAT_COUNT; id++) {
        AUTO_TEXT Text content = {0};
        Destination destination;
        Error unused;

        if (!formats[id].is_for_people || (*published & 1U << id) ||
            formats[id].prepare(&destination, publisher->plan, &unused) < 0)
            continue;
        if (destination.kind != DESTINATION_NONE)
            formats[id].render(publisher->plan->options, publisher->outcome, &content);
        tell(&destination, &content, publisher->patience);
        *published |= 1U << id;
    }
}

void publish(const Outputs *outputs, const Plan *plan, Ledger *ledger, Patience *patience,
             Outcome *outcome) {
    const Publisher publisher = {outputs, plan, ledger, patience, outcome};

    if (!ledger->done.concluded)
        outcome->elapsed = clock_now() - plan->began;
    ledger->done.concluded = true;
    write_reports(&publisher);
    tell_people(&publisher);
    ledger->done.printed = true;
}
