/* The runs are gone through from the latest to the earliest. Each then finds the later ones counted
 * already, by the words of their commands, which keeps the time linear. */
#include "src/adopt/past_runs.h"

#include <stdlib.h>
#include <sys/param.h>

/* A run's circumstances: a bit for each kind that it listed completely, one for having passed, and
 * one for each private area that it scanned. */
#define COMPLETE(kind) (1U << (kind))
#define PASSED COMPLETE(KIND_COUNT)
#define FIRST_AREA (PASSED << 1)

#define CPUS_MAX 65536

static const char *const private_areas[] = {"tmp", "var-tmp", "shm", "mqueue", "sysv", "home"};

static uint32_t circumstances_of(const json_t *report) {
    const json_t *areas = record_member(record_member(report, "gates"), "areas");
    const json_t *payload = record_member(report, "payload");
    bool failed =
        record_number(payload, "exit_code") > 0 || record_string_is(report, "reason", "signal");
    uint32_t bits = failed ? 0 : PASSED;

    for (size_t i = 0; i < jansson.json_array_size(areas); i++) {
        const char *name = jansson.json_string_value(jansson.json_array_get(areas, i));
        for (size_t area = 0; name && area < COUNT_OF(private_areas); area++)
            bits |= string_equal(name, private_areas[area]) ? FIRST_AREA << area : 0;
    }
    return bits;
}

PastRun *past_runs_add(PastRuns *past, const Record *record) {
    const char *id = record_string(record->json, "id");
    double cpus = record_number(record_member(record->json, "debt"), "cpus");
    size_t before = past->runs.count;
    char name[64];

    /* Shards that start from one cached history all bring its runs. */
    if (id)
        format_into(name, sizeof name, "%lld %s", (long long)(record->moment.time / SECOND), id);
    else
        format_into(name, sizeof name, "%zu", record->moment.order);
    PastRun *run = map_obtain(&past->runs, name, sizeof *run);
    if (past->runs.count == before)
        return NULL;

    run->moment = record->moment;
    run->command = past_command_obtain(&past->commands, record->json);
    run->arguments = hash_arguments(record->json);
    run->circumstances = circumstances_of(record->json);
    run->cpus = cpus >= 1 && cpus <= CPUS_MAX ? (unsigned)cpus : 1;
    return run;
}

const PastRun *past_runs_at(const PastRuns *past, uint32_t index) {
    return past->runs.items[index];
}

void past_run_mark_complete(PastRun *run, KindId kind) {
    run->circumstances |= COMPLETE(kind);
}

typedef struct {
    uint32_t circumstances;
    unsigned runs;
} RunCount;

/* What is known of a family, or of one word in a family, with or without a directory. */
typedef struct {
    char *hash;
    size_t commands; /* how many different ones have it */
    RunCount *later; /* the runs that had it, by their circumstances, of which few occur */
    size_t later_count;
    uint32_t round;    /* the last to have it, plus 1 */
    size_t most_words; /* of a family: in any round of several runs */
} Usage;

static Usage *usage_of(Map *usages, CommandHash family, CommandHash directory, CommandHash word) {
    const CommandHash hashes[] = {family, directory, word};
    return map_obtain(usages, hash_name(hash_bytes(HASH_START, hashes, sizeof hashes)).text,
                      sizeof(Usage));
}

static Usage *family_usage(Map *usages, const PastCommand *command, CommandHash directory) {
    return usage_of(usages, command->family, directory, 0);
}

static Usage *word_usage(Map *usages, const PastCommand *command, CommandHash directory, size_t i) {
    return usage_of(usages, command->family, directory, command->words[i].hash);
}

/* Stands for all its words together. */
static Usage *whole_usage(Map *usages, const PastCommand *command) {
    return usage_of(usages, command->family, command->directory, command->selection);
}

/* A word that every command of the family has, as in `make check`, selects no tests. */
static bool sets_apart(Map *usages, const PastCommand *command, size_t i) {
    return word_usage(usages, command, 0, i)->commands < family_usage(usages, command, 0)->commands;
}

static void count_commands(Map *usages, const Map *commands) {
    for (size_t i = 0; i < commands->count; i++) {
        const PastCommand *command = commands->items[i];
        family_usage(usages, command, 0)->commands++;
        for (size_t word = 0; word < command->word_count; word++)
            word_usage(usages, command, 0, word)->commands++;
    }
}

static void add_later_run(Usage *usage, const PastRun *run) {
    size_t at = 0;

    while (at < usage->later_count && usage->later[at].circumstances != run->circumstances)
        at++;
    if (at == usage->later_count) {
        usage->later = array_grow(usage->later, at, sizeof *usage->later);
        usage->later[usage->later_count++] = (RunCount){run->circumstances, 0};
    }
    usage->later[at].runs++;
}

static Usage *arguments_usage(Map *usages, const PastRun *run) {
    return usage_of(usages, 0, 0, run->arguments);
}

static void count_as_later(Map *usages, const PastRun *run) {
    const PastCommand *command = run->command;

    add_later_run(arguments_usage(usages, run), run);
    add_later_run(whole_usage(usages, command), run);
    for (size_t i = 0; i < command->word_count; i++)
        add_later_run(word_usage(usages, command, command->directory, i), run);
}

static unsigned reruns_in(const Usage *usage, const PastRun *run, KindId kind) {
    uint32_t areas = leak_kinds[kind]->gate == LEAK_GATE ? ~(FIRST_AREA - 1) : 0;
    uint32_t needed = COMPLETE(kind) | (run->circumstances & (PASSED | areas));
    unsigned count = 0;

    for (size_t i = 0; i < usage->later_count; i++)
        if ((usage->later[i].circumstances & needed) == needed)
            count += usage->later[i].runs;
    return count < STALE_AFTER_RERUNS ? count : STALE_AFTER_RERUNS;
}

static void limit_reruns(PastRun *run, const Usage *usage) {
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        run->reruns[kind] = (uint8_t)MIN(run->reruns[kind], reruns_in(usage, run, kind));
}

/* A command that no word sets apart may be the whole suite, and more words would narrow it. */
static void count_reruns(Map *usages, PastRun *run) {
    const PastCommand *command = run->command;
    bool is_set_apart = false;

    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        run->reruns[kind] = STALE_AFTER_RERUNS;
    for (size_t i = 0; i < command->word_count; i++)
        if (sets_apart(usages, command, i)) {
            is_set_apart = true;
            limit_reruns(run, word_usage(usages, command, command->directory, i));
        }
    if (!is_set_apart)
        limit_reruns(run, whole_usage(usages, command));

    /* For a report that names no directory, the same arguments in any directory are a rerun. */
    const Usage *anywhere = command->directory ? NULL : arguments_usage(usages, run);
    for (KindId kind = 0; anywhere && kind < KIND_COUNT; kind++)
        run->reruns[kind] = (uint8_t)MAX(run->reruns[kind], reruns_in(anywhere, run, kind));
}

/* A shard joins the round of the one that came after it, unless they have a test in common. */
static void join_round(PastRuns *past, Map *usages, PastRun *run) {
    const PastCommand *command = run->command;
    Usage *family = family_usage(usages, command, command->directory);
    bool is_shard = false, joins = family->round > 0;

    for (size_t i = 0; i < command->word_count; i++)
        if (sets_apart(usages, command, i)) {
            is_shard |= command->words[i].may_name_tests;
            joins &= word_usage(usages, command, command->directory, i)->round != family->round;
        }
    if (is_shard && joins) {
        run->round = family->round - 1;
    } else {
        past->rounds = array_grow(past->rounds, past->round_count, sizeof(Round));
        run->round = (uint32_t)past->round_count++;
        past->rounds[run->round] = (Round){.circumstances = run->circumstances};
    }

    Round *round = &past->rounds[run->round];
    round->runs++;
    round->circumstances &= run->circumstances;
    if (!is_shard) {
        round->words = command->word_count;
        return;
    }
    family->round = run->round + 1;
    for (size_t i = 0; i < command->word_count; i++) {
        Usage *word = word_usage(usages, command, command->directory, i);
        round->words += word->round != family->round;
        word->round = family->round;
    }
    if (round->runs > 1 && round->words > family->most_words)
        family->most_words = round->words;
    run->is_shard = true;
}

/* A run that scans fewer private areas cannot speak for the debt of those that it leaves out. */
static CommandHash with_areas(CommandHash hash, const PastRun *run) {
    return hash_pair(hash, run->circumstances / FIRST_AREA);
}

static CommandHash hash_of_shards(const PastRun *run) {
    return with_areas(hash_pair(run->command->family, run->command->directory), run);
}

DebtCommand past_run_debt_command(const PastRun *run) {
    if (run->words_of_shards > 0)
        return (DebtCommand){hash_of_shards(run), run->words_of_shards};
    return (DebtCommand){with_areas(run->command->selection, run)};
}

/* What the passing runs of one command have looked for. */
typedef struct {
    char *hash;
    uint32_t kinds;
    size_t words[KIND_COUNT]; /* the most in one round */
} Passed;

static void note_passed(PastRuns *past, CommandHash hash, uint32_t circumstances, size_t words) {
    if (!(circumstances & PASSED))
        return;

    Passed *passed = map_obtain(&past->passed, hash_name(hash).text, sizeof *passed);
    passed->kinds |= circumstances;
    past->passed_kinds |= circumstances;
    for (KindId kind = 0; kind < KIND_COUNT; kind++)
        if (circumstances & COMPLETE(kind))
            passed->words[kind] = MAX(passed->words[kind], words);
}

/* The comments in which 0.2.0 marked debt have one of the last two hashes. */
static void conclude_command(PastRuns *past, Map *usages, PastRun *run) {
    const PastCommand *command = run->command;
    const Round *round = &past->rounds[run->round];

    if (run->is_shard)
        run->words_of_shards = family_usage(usages, command, command->directory)->most_words;
    note_passed(past, hash_of_shards(run), round->circumstances, round->words);
    note_passed(past, with_areas(command->selection, run), run->circumstances, 0);
    note_passed(past, command->exact, run->circumstances, 0);
    note_passed(past, run->arguments, run->circumstances, 0);
}

static int compare_latest_first(const void *a, const void *b) {
    const PastRun *x = *(PastRun *const *)a, *y = *(PastRun *const *)b;
    return moment_is_before(&x->moment, &y->moment) - moment_is_before(&y->moment, &x->moment);
}

static void release_usage(void *item) {
    free(((Usage *)item)->later);
}

void past_runs_conclude(PastRuns *past) {
    const size_t count = past->runs.count;
    AUTO_FREE PastRun **sorted = must_have(calloc(count + 1, sizeof(PastRun *)));
    Map usages = {0};

    for (size_t i = 0; i < count; i++)
        sorted[i] = past->runs.items[i];
    qsort(sorted, count, sizeof(PastRun *), compare_latest_first);
    count_commands(&usages, &past->commands);
    for (size_t i = 0; i < count; i++) {
        PastRun *run = sorted[i];
        count_reruns(&usages, run);
        join_round(past, &usages, run);
        count_as_later(&usages, run);
    }
    for (size_t i = 0; i < count; i++)
        conclude_command(past, &usages, sorted[i]);
    map_free(&usages, release_usage);
}

unsigned past_runs_fewest_reruns(const PastRuns *past, const RunList *list, KindId kind) {
    unsigned fewest = STALE_AFTER_RERUNS;

    for (size_t i = 0; i < list->count; i++) {
        unsigned reruns = past_runs_at(past, list->items[i])->reruns[kind];
        fewest = reruns < fewest ? reruns : fewest;
    }
    return fewest;
}

bool past_runs_have_passed(const PastRuns *past, const DebtCommand *command, KindId kind) {
    const Passed *passed = map_find(&past->passed, hash_name(command->hash).text);
    return passed && passed->kinds & COMPLETE(kind) && passed->words[kind] >= command->words;
}

bool past_runs_have_looked(const PastRuns *past, KindId kind) {
    return past->passed_kinds & COMPLETE(kind);
}

size_t past_runs_commands(const PastRuns *past, const RunList *list, const PastCommand **commands,
                          size_t most) {
    size_t count = 0;

    for (size_t i = list->count; i-- > 0 && count < most;) {
        size_t at = 0;
        commands[count] = past_runs_at(past, list->items[i])->command;
        while (commands[at] != commands[count])
            at++;
        count += at == count;
    }
    return count;
}

void past_runs_free(PastRuns *past) {
    map_free(&past->runs, NULL);
    past_commands_free(&past->commands);
    map_free(&past->passed, NULL);
    free(past->rounds);
}

void run_list_add(RunList *list, uint32_t index) {
    if (list->count > 0 && list->items[list->count - 1] == index)
        return;
    list->items = array_grow(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = index;
}
