/* Known debt, as the config file states it: how many leaks of a pattern a run may leave.
 *
 *     debt = 2 upload-*.png from tests/test_shop.py::test_resize
 *     debt = 1 tmp???????? in shared code
 *     debt-process = 1 redis-server per worker
 *     debt = 1 spool under mail_test
 *     debt-changed = 3 ./fixtures/db-*.json
 *
 * This is only the syntax. src/leaks/ceilings.h holds a run to such lines. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/text.h"

#define DEBT_COUNT_MAX 1000000000

/* The first two both cover a path, whether it is new or changed. They differ in what the path is
 * like on a machine where the suite has never run, which `allow --prune` needs to know. */
typedef enum {
    DEBT_NEW_PATH,     /* the suite creates it */
    DEBT_CHANGED_PATH, /* it is there already, and the suite modifies or deletes it */
    DEBT_PROCESS,
    DEBT_KEY_COUNT
} DebtKey;

/* "debt", "debt-changed" and "debt-process". */
extern const char *const debt_key_names[DEBT_KEY_COUNT];

/* Whose leaks a line counts. */
typedef enum {
    DEBT_OF_RUN,         /* anyone's */
    DEBT_OF_WORKER,      /* anyone's, in each process that runs tests */
    DEBT_OF_SHARED_CODE, /* those of shared fixtures, hooks and imports, each time that they run */
    DEBT_OF_PROGRAM,     /* anyone's, if the run's command is that program */
    DEBT_OF_TEST,        /* one test's */
} DebtScope;

typedef struct {
    DebtKey key;
    uint64_t count;
    char *pattern;
    DebtScope scope;
    char *owner; /* the program or the test; NULL for the other scopes */
} Debt;

/* Reads what follows the `=`. On success `debt` needs debt_free. */
int debt_parse(DebtKey key, const char *value, Debt *debt, Error *error);

/* Adds a value that debt_parse reads back. Of the two kinds of quote it leaves only ' in a test's
 * name, so that " can go around the value. */
void debt_format(const Debt *debt, Text *out);

void debt_free(Debt *debt);

/* The name by which debt knows the program at `path`. Allocated. */
char *debt_program_name(const char *path);

/* cargo ends the name of a test with a hash that changes with the compiler and each dependency. */
size_t length_without_cargo_hash(const char *path);

#define DEBT_COMMAND_KEY "debt-command"

/* A `debt-command` line: a command under which debt was recorded. Arguments may be long or secret,
 * so only their hash is kept. */
typedef struct {
    uint32_t hash;
    uint64_t words; /* if the command was split into shards: how many arguments they had in all */
} DebtCommand;

int debt_command_parse(const char *value, DebtCommand *command, Error *error);
void debt_command_format(const DebtCommand *command, Text *out);

/* For the table of options. */
int check_path_debt(const char *value, Error *error);
int check_process_debt(const char *value, Error *error);
int check_debt_command(const char *value, Error *error);
