/* What the command of a past run says about which tests it ran.
 *
 * nsrun knows no runner's options, so it goes by their form. The program and its options are the
 * command's *family*, and the other arguments are its *words*. Shards are commands of one family
 * that differ in their words: `pytest -q a.py b.py` and `pytest -q c.py`. A number after an option,
 * as in
 * `-n 4` or `--seed 7`, is left out, unless the option's name speaks of shards. */
#pragma once

#include <stdint.h>

#include "base/map.h"
#include "src/adopt/history.h"

/* Config files hold these hashes, so the way they are made must not change. */
typedef uint32_t CommandHash;

typedef struct {
    CommandHash hash;
    bool may_name_tests; /* unlike a bare number, or the value in `--junitxml out.xml` */
} CommandWord;

typedef struct {
    char *key;
    char *text;            /* as a shell would take it, cut if it is long */
    char *program;         /* its base name */
    CommandHash exact;     /* of all its arguments and its directory */
    CommandHash directory; /* 0 in a report that names none */
    CommandHash family;
    CommandHash selection; /* of the family, the directory and the words in any order */
    CommandWord *words;    /* each once */
    size_t word_count;
} PastCommand;

/* The command of a report. It is added to `commands` if it is new. */
const PastCommand *past_command_obtain(Map *commands, const json_t *report);
void past_commands_free(Map *commands);

/* A hash of a report's arguments alone, which is all that those of 0.1.0 say of their command. */
CommandHash hash_arguments(const json_t *report);

CommandHash hash_pair(CommandHash a, CommandHash b);

/* A hash as the name of an item in a Map. */
typedef struct {
    char text[sizeof(CommandHash) * 2 + 1];
} HashName;

HashName hash_name(CommandHash hash);
