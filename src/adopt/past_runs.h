/* The runs of one suite, kept to tell whether a leak has gone.
 *
 * One label may cover many commands, as with shards or with one nsrun for each test. That a leak is
 * absent from a later run then proves nothing, unless that run is a *rerun*: it ran the same tests
 * in the same directory, ended by itself, looked in the same places and listed all that it found
 * there. A run that failed may have stopped before the test that leaks, so it is no rerun of one
 * that passed. Where shards are split anew each time, several later runs make up one rerun: each of
 * the words that set the shard apart (command.h) must have been run again. */
#pragma once

#include "src/adopt/command.h"
#include "src/kinds/debt.h"
#include "src/options/debt.h"

#define STALE_AFTER_RERUNS 3

typedef struct {
    char *name; /* to know the run again in another file */
    Moment moment;
    const PastCommand *command;
    CommandHash arguments;
    uint32_t circumstances; /* bits that past_runs.c defines */
    unsigned cpus;

    /* Conclusions, once all runs are added. */
    uint8_t reruns[KIND_COUNT]; /* up to STALE_AFTER_RERUNS */
    uint32_t round;             /* an index into `rounds` */
    bool is_shard;
    size_t words_of_shards; /* if it is a shard: the most that a round of its family has */
} PastRun;

/* Shards that have no test in common, and so could have been one run. Most rounds are a single run.
 */
typedef struct {
    size_t runs;
    size_t words;           /* the different ones of all its runs */
    uint32_t circumstances; /* that all its runs have */
} Round;

typedef struct {
    Map runs; /* of PastRun, in the order of reading */
    Map commands;
    Round *rounds;
    size_t round_count;
    Map passed; /* what past_runs_have_passed looks up */
    uint32_t passed_kinds;
} PastRuns;

/* Some of those runs, by index. */
typedef struct {
    uint32_t *items;
    size_t count;
} RunList;

/* Returns the new run, whose index is the last, or NULL if it was added before. */
PastRun *past_runs_add(PastRuns *past, const Record *record);
const PastRun *past_runs_at(const PastRuns *past, uint32_t index);

/* Notes that the run would have shown any leak of that kind. */
void past_run_mark_complete(PastRun *run, KindId kind);

/* Draws the conclusions, once all runs are added. */
void past_runs_conclude(PastRuns *past);

/* The fewest reruns that any of the listed runs has had; STALE_AFTER_RERUNS for an empty list. */
unsigned past_runs_fewest_reruns(const PastRuns *past, const RunList *list, KindId kind);

/* How a config file names the command of a run, or that of all the shards of its round. */
DebtCommand past_run_debt_command(const PastRun *run);

/* Whether that command has passed, in runs that would have shown any leak of that kind. */
bool past_runs_have_passed(const PastRuns *past, const DebtCommand *command, KindId kind);

/* Whether any command has. */
bool past_runs_have_looked(const PastRuns *past, KindId kind);

/* Fills `commands` with those of the listed runs, each once, the last read first. Returns how many
 * there are, up to `most`. */
size_t past_runs_commands(const PastRuns *past, const RunList *list, const PastCommand **commands,
                          size_t most);

void past_runs_free(PastRuns *past);

/* Adds `index`, unless the list ends with it. */
void run_list_add(RunList *list, uint32_t index);
