#include "src/doctor/experiment.h"

#include "base/path.h"
#include "src/doctor/probe.h"
#include "src/report/verdict.h"

#define LONGEST_TIMEOUT (30 * SECOND)

typedef struct {
    Site *site;
    const Case *subject;
    Script script;
    Observation *observation;
    Error *discrepancy; /* NULL in a control */
    bool too_slow;      /* the timeout came before the probe had acted */
} Attempt;

static void perform(Attempt *attempt, const char *room, const Script *script, Witness *witness) {
    Observation *observation = attempt->observation;
    Trial trial;

    trial_start(&trial, attempt->site, room, script);
    trial_finish(&trial);
    observation->effect = witness_ask(witness, &trial, &observation->note);
    attempt->too_slow = script->timeout && !trial.acted && trial.status == EXIT_TIMEOUT;
    if (attempt->discrepancy && !attempt->too_slow)
        (void)audit(&trial, &attempt->subject->account, attempt->discrepancy);
    trial_close(&trial);
}

static void perform_beside_bystander(Attempt *attempt, const char *room) {
    Observation *observation = attempt->observation;
    Script script = attempt->script;
    Trial bystander;

    trial_start(&bystander, attempt->site, room, &(Script){.action = "idle"});
    script.group = bystander.pid;
    if (bystander.acted)
        perform(attempt, room, &script, witness_survival);
    trial_finish(&bystander);
    if (!bystander.acted)
        trial_explain(&bystander, &observation->note);
    else if (observation->effect)
        observation->effect = attempt->subject->witness(&bystander, &observation->note);
    trial_close(&bystander);
}

/* The sibling's scratch is a directory in any mode: a tmpfs would be hidden from the control too.
 */
static void perform_beside_sibling(Attempt *attempt, const char *room) {
    Script script = attempt->script;
    Trial sibling;

    trial_start(&sibling, attempt->site, room,
                &(Script){.action = "litter", .options = "--scratch dir --leak-gate off"});
    AUTO_FREE char *scratch = sibling.littered ? trial_find_scratch(&sibling) : NULL;
    AUTO_FREE char *file = scratch ? path_join(scratch, LITTER_NAME) : NULL;
    script.argument = file;
    if (file)
        perform(attempt, room, &script, attempt->subject->witness);
    else
        error_set(&attempt->observation->note, "the sibling run made no temp file");
    trial_close(&sibling);
}

static void attempt_once(Attempt *attempt) {
    AUTO_FREE char *room = site_add_room(attempt->site, &attempt->observation->note);

    if (!room)
        return;
    if (attempt->subject->company == COMPANY_BYSTANDER)
        perform_beside_bystander(attempt, room);
    else if (attempt->subject->company == COMPANY_SIBLING)
        perform_beside_sibling(attempt, room);
    else
        perform(attempt, room, &attempt->script, attempt->subject->witness);
}

/* A timeout starts short, and grows until it suits the machine. */
static void observe(Attempt *attempt) {
    attempt->script.alone = attempt->subject->needs & NEEDS_CONTROLLER;
    do {
        attempt->too_slow = false;
        attempt->observation->note.text[0] = '\0';
        attempt_once(attempt);
        attempt->script.timeout *= 4;
    } while (attempt->too_slow && attempt->script.timeout <= LONGEST_TIMEOUT);
}

Evidence experiment(Site *site, const Host *host, const Case *subject) {
    Evidence evidence = {
        .excluded = host_excludes(host, subject->needs),
        .lacking = host_lacks(host, subject->needs | NEEDS(RUN)),
        .control.expected = subject->control.expected,
        .trial.expected = subject->expected,
    };
    Attempt control = {site, subject, subject->script, &evidence.control};
    Attempt trial = {site, subject, subject->script, &evidence.trial, &evidence.discrepancy};

    if (evidence.excluded || evidence.lacking)
        return evidence;
    control.script.options = subject->control.options;
    control.script.setting = NULL;
    if (subject->control.expected)
        observe(&control);
    observe(&trial);
    return evidence;
}
