/* debt_pattern.c has planned what each pattern's lines should be. This makes the file say so with
 * as few changes as it can. Each line holds one fact, and a new one goes where it sorts among the
 * others, so that two branches seldom touch the same place. */
#include "src/adopt/debt_edit.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/escape.h"

/* The edit of one suite's section. */
typedef struct {
    ConfigEdit *edit;
    const DebtRequest *request;
    const SuiteReview *suite;
    ConfigLines lines; /* its lines of debt, old and new, in the order of the file */
    size_t passed;     /* of those, how many sort before the last line that was added */
    Map commands;      /* of NewCommand */
    size_t changes, remaining, unjudged;
    const ConfigLine *missing;
    bool lacks_blame; /* it records leaks of a run that could not tell whose they are */
} SuiteEdit;

typedef struct {
    char *value;
    const PastCommand *command; /* NULL if the file has it already */
} NewCommand;

static void tell(const SuiteEdit *suite, const char *format, ...) PRINTF_LIKE(2, 3);
static void tell(const SuiteEdit *suite, const char *format, ...) {
    AUTO_TEXT Text text = {0};
    va_list arguments;

    va_start(arguments, format);
    text_vformat(&text, format, arguments);
    va_end(arguments);
    message_add(&suite->edit->messages, "suite '%s': %s", suite->suite->label, text.data);
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static LineSpan span_of(const ConfigLine *line) {
    return (LineSpan){line->start, line->end};
}

static int compare_debts(const Debt *a, const Debt *b) {
    int order = (int)subject_of(a->key) - (int)subject_of(b->key);

    order = order != 0 ? order : strcmp(a->pattern, b->pattern);
    order = order != 0 ? order : (int)a->scope - (int)b->scope;
    return order != 0 || !a->owner ? order : strcmp(a->owner, b->owner);
}

/* Sets `setting`, and says what changes. `before` is the count that the line had, or 0. */
static bool compose(SuiteEdit *suite, const Debt *debt, const char *comment, uint64_t before,
                    Text *setting) {
    const char *key = debt_key_names[debt->key];
    AUTO_TEXT Text value = {0};
    Error error;

    debt_format(debt, &value);
    if (pattern_check(debt->pattern, debt->key == DEBT_PROCESS, &error) < 0 ||
        setting_format(key, value.data, comment, setting, &error) < 0) {
        tell(suite, "not recorded: %s", error.text);
        return false;
    }
    if (before > 0)
        tell(suite, "~ %s = %s (was %" PRIu64 ")", key, value.data, before);
    else
        tell(suite, "+ %s = %s", key, value.data);
    suite->changes++;
    return true;
}

/* The lines must be added in the order in which they sort. */
static void add_line(SuiteEdit *suite, const Debt *debt, const char *comment) {
    const ConfigLines *lines = &suite->lines;
    AUTO_TEXT Text setting = {0};

    if (!compose(suite, debt, comment, 0, &setting))
        return;
    while (suite->passed < lines->count &&
           compare_debts(&lines->items[suite->passed]->debt, debt) < 0)
        suite->passed++;
    if (suite->passed < lines->count)
        config_edit_insert_before(suite->edit, span_of(lines->items[suite->passed]), setting.data);
    else if (lines->count > 0)
        config_edit_insert_after(suite->edit, span_of(lines->items[lines->count - 1]),
                                 setting.data);
    else
        config_edit_append(suite->edit, suite->suite->label, setting.data);
}

static void remove_line(SuiteEdit *suite, const ConfigLine *line) {
    AUTO_TEXT Text value = {0};

    debt_format(&line->debt, &value);
    if (line->role == LINE_OLD_DEBT)
        tell(suite, "- allow%s = %s", line->debt.key == DEBT_PROCESS ? "-process" : "",
             line->debt.pattern);
    else
        tell(suite, "- %s = %s", debt_key_names[line->debt.key], value.data);
    config_edit_remove(suite->edit, span_of(line));
    suite->changes++;
}

static void set_count(SuiteEdit *suite, const ConfigLine *line, uint64_t count) {
    AUTO_TEXT Text setting = {0};
    Debt debt = line->debt;

    debt.count = count;
    if (count == 0)
        remove_line(suite, line);
    else if (count != line->debt.count &&
             compose(suite, &debt, line->comment, line->debt.count, &setting))
        config_edit_replace(suite->edit, span_of(line), setting.data);
}

static NewCommand *obtain_command(SuiteEdit *suite, const DebtCommand *command) {
    AUTO_TEXT Text value = {0};

    debt_command_format(command, &value);
    return map_obtain(&suite->commands, value.data, sizeof(NewCommand));
}

static void note_commands(SuiteEdit *suite, const DebtPattern *debt) {
    for (size_t i = 0; i < debt->sightings.count; i++) {
        const PastRun *run = past_runs_at(&suite->suite->past, debt->sightings.items[i]->run);
        const DebtCommand command = past_run_debt_command(run);
        const size_t before = suite->commands.count;
        if (!debt->sightings.items[i]->is_current)
            continue;
        suite->lacks_blame |=
            debt->sightings.items[i]->is_unblamed && debt->sightings.items[i]->over;
        NewCommand *noted = obtain_command(suite, &command);
        noted->command = suite->commands.count > before ? run->command : noted->command;
    }
}

static int compare_quotas(const void *a, const void *b) {
    return strcmp((*(Quota *const *)a)->key, (*(Quota *const *)b)->key);
}

static void add_missing_lines(SuiteEdit *suite, const DebtPattern *debt, const Map *planned,
                              const Map *written) {
    const ConfigLine *old = debt_pattern_old_line(debt);
    AUTO_FREE Quota **quotas = must_have(calloc(planned->count + 1, sizeof(Quota *)));

    for (size_t i = 0; i < planned->count; i++)
        quotas[i] = planned->items[i];
    qsort(quotas, planned->count, sizeof(Quota *), compare_quotas);
    for (size_t i = 0; i < planned->count; i++) {
        const Debt line = quota_as_debt(quotas[i], debt->key, debt->pattern);
        if (quota_of(written, line.scope, line.owner) == 0)
            add_line(suite, &line, old ? old->comment : suite->request->reason);
    }
}

static void note_what_is_kept(SuiteEdit *suite, const DebtPattern *debt, size_t lines) {
    suite->remaining += lines;
    if (lines == 0 || (!suite->request->prunes && !debt_pattern_old_line(debt)))
        return;
    if (debt->is_hidden && debt->sightings.count == 0) {
        tell(
            suite, "kept %s: a run cannot show it as long as %s; %s, and run the suite three times",
            debt->pattern, debt->key == DEBT_CHANGED_PATH ? "it is missing" : "it is there already",
            debt->key == DEBT_CHANGED_PATH ? "restore it" : "remove it");
    } else if (!debt->is_judged && !debt_pattern_converts(debt)) {
        suite->unjudged += lines;
        suite->missing = debt->missing ? debt->missing : suite->missing;
    }
}

/* A line that a merge has left twice is written once. */
static void edit_pattern(SuiteEdit *suite, const DebtPattern *debt) {
    static const Map nothing;
    const bool prunes = suite->request->prunes;
    const Map *planned = prunes ? &debt->pruned : debt->heir ? &nothing : &debt->recorded;
    const size_t changes = suite->changes;
    size_t kept_old = 0;
    Map written = {0};

    if (prunes && debt->lines.count == 0)
        return;
    for (size_t i = 0; i < debt->lines.count; i++) {
        const ConfigLine *line = debt->lines.items[i];
        const Debt *stated = &line->debt;
        if (!config_line_is_own(line))
            continue;
        if (line->role == LINE_OLD_DEBT && !debt_pattern_converts(debt)) {
            kept_old++;
            continue;
        }
        bool goes = line->role == LINE_OLD_DEBT || quota_of(&written, stated->scope, stated->owner);
        uint64_t count = goes ? 0 : quota_of(planned, stated->scope, stated->owner);
        set_count(suite, line, count);
        quota_raise(&written, stated->scope, stated->owner, count);
    }
    add_missing_lines(suite, debt, planned, &written);
    map_free(&written, NULL);
    if (suite->changes > changes && (!prunes || debt_pattern_old_line(debt)))
        note_commands(suite, debt);
    note_what_is_kept(suite, debt, planned->count + kept_old);
}

static void edit_commands(SuiteEdit *suite) {
    const ConfigLines *stated = &suite->suite->debt_commands;

    for (size_t i = 0; suite->remaining == 0 && i < stated->count; i++)
        config_edit_remove(suite->edit, span_of(stated->items[i]));
    map_sort_by_name(&suite->commands);
    for (size_t i = 0; suite->remaining > 0 && i < suite->commands.count; i++) {
        const NewCommand *noted = suite->commands.items[i];
        AUTO_TEXT Text setting = {0};
        Error unused;
        if (noted->command &&
            setting_format(DEBT_COMMAND_KEY, noted->value,
                           string_unless_empty(noted->command->program), &setting, &unused) == 0)
            config_edit_append(suite->edit, suite->suite->label, setting.data);
    }
}

/* The caller expects the suite to pass afterwards, so this says what may still fail it. */
static void tell_what_is_not_recorded(const SuiteEdit *suite, KindId id) {
    const LeakKind *kind = leak_kinds[id];
    const KindReview *leaks = &suite->suite->kinds[id];

    for (size_t i = 0; i < leaks->findings.count; i++) {
        const Finding *finding = leaks->findings.items[i];
        if (finding->declined && !finding->stale && kind_has_debt(kind))
            tell(suite, "not recorded, as it was declined: %s", finding->pattern);
        else if (finding->status == FINDING_OPEN && !kind->allow_key)
            tell(suite, "a %s is no debt, and fails no run: %s", kind->one, finding->pattern);
        else if (finding->status == FINDING_OPEN && !kind_has_debt(kind))
            tell(suite, "a %s is no debt; to grant it, add: %s = %s", kind->one, kind->allow_key,
                 finding->pattern);
        else if (finding->status == FINDING_OPEN && !*finding->pattern)
            tell(suite, "not recorded: a %s of which no name is known", kind->one);
    }
    if (kind_has_debt(kind) && leaks->partial + leaks->ungrouped > 0)
        tell(
            suite,
            "the history does not list all the %s; if the next run shows more, repeat this command",
            kind->many);
}

static void sum_up(const SuiteEdit *suite) {
    const size_t cut_short = suite->suite->cut_short, unjudged = suite->unjudged;

    for (KindId kind = 0; !suite->request->prunes && kind < KIND_COUNT; kind++)
        tell_what_is_not_recorded(suite, kind);
    if (suite->lacks_blame)
        tell(suite,
             "these are plain counts; debt that is recorded from runs with --blame also names "
             "its tests, and holds for any number of workers");
    if (cut_short > 0)
        tell(suite, "not counted: %zu run%s cut short", cut_short, plural(cut_short));
    if (unjudged > 0 && suite->missing)
        tell(suite,
             "kept %zu line%s, as this history has no passing run of the command in line %u with "
             "the "
             "same gates; name the histories of all shards, or delete that line if the command is "
             "gone for good",
             unjudged, plural(unjudged), suite->missing->number);
    else if (unjudged > 0)
        tell(suite, "kept %zu line%s, as no run in this history passed with that gate on", unjudged,
             plural(unjudged));
}

static size_t edit_suite(SuiteEdit *suite, const ConfigSection *section) {
    for (size_t i = 0; section && i < section->lines.count; i++) {
        ConfigLine *line = section->lines.items[i];
        if (config_line_is_own(line) && (line->role == LINE_DEBT || line->role == LINE_OLD_DEBT))
            config_lines_add(&suite->lines, line);
    }
    for (size_t i = 0; i < suite->suite->debt_commands.count; i++)
        obtain_command(suite, suite->suite->debt_commands.items[i]->commands);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++) {
        const Map *debts = &suite->suite->decisions[subject].debts;
        for (size_t i = 0; i < debts->count; i++)
            edit_pattern(suite, debts->items[i]);
    }
    edit_commands(suite);
    sum_up(suite);
    map_free(&suite->commands, NULL);
    free(suite->lines.items);
    return suite->changes;
}

int debt_edit(ConfigEdit *edit, const Review *review, const DebtRequest *request, Error *error) {
    size_t changes = 0;

    for (size_t i = 0; i < review->chosen_count; i++) {
        const SuiteReview *suite = review->suites.items[i];
        /* A suite that is not in this history is none of its business. */
        if (suite->past.runs.count > 0)
            changes += edit_suite(&(SuiteEdit){edit, request, suite},
                                  map_find(&review->sections, suite->label));
    }
    return config_edit_finish(edit, error) < 0 ? -EINVAL : (int)changes;
}
