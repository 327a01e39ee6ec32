/* What nsrun knows about a language and its tools: one row of the table in table.c.
 *
 * Every list is one string with spaces between its words. That keeps the table easy to read, and
 * spares each start of nsrun a few hundred relocations. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A directory in which a tool keeps caches or state from one run to the next. */
typedef struct {
    const char *variable; /* that moves it, or NULL */
    const char *usual;    /* where it is otherwise, as a pattern; NULL if another store covers it */
    const char *contents; /* the patterns in it that are no leak; NULL for all of it */
} ToolStore;

typedef enum {
    JOIN_REPLACE, /* the variable is a switch */
    JOIN_AFTER,   /* it is a list of options, and ours must win over the caller's */
    JOIN_BEFORE,  /* the same, but the caller's must win */
} Join;

/* A variable without which the suite's tests or files would not be inside the run. */
typedef struct {
    const char *variable;
    /* {tmpdir} stands for the payload's TMPDIR, in quotes if it needs them. */
    const char *value;
    Join join;
    /* It turns off a cache of test results. That costs time, so it is only set where a test that
     * is skipped could turn a gate green. */
    bool skips_cache;
    /* It is only set if the caller's own value holds this text. */
    const char *only_against;
    /* For a tool that reads the value from a file of settings if the variable is empty: the
     * variable that names that file, and its usual path in XDG_CONFIG_HOME. */
    const char *file_variable, *file;
} Need;

/* The one preset for temporary files that covers what tests write, and not a tool's cache. */
#define PYTEST_DIRECTORIES "pytest-of-*"

#define STORES_MAX 12
#define NEEDS_MAX 3

typedef struct {
    const char *name;

    /* A suite is recognised by one of these in its command, */
    const char *programs;
    /* or by one of these in the working directory or the repository's root. Each has an extension,
     * and may start with a star. */
    const char *project_files;

    /* These presets hold for every suite, since any script may call the tool. In a pattern, {uid}
     * stands for the suite's user id, and {uid36} for the same in base 36. */
    const char *temporary_files;
    ToolStore stores[STORES_MAX];

    /* The rest holds only for a suite that was recognised. */
    const char *vague_files; /* patterns that could just as well match the files of a test */
    const char *daemons;     /* patterns as for --allow-process */
    Need needs[NEEDS_MAX];
    const char *harm_of_user_namespace; /* what goes wrong in one, or NULL */
    /* For a tool that hides most variables from the tests: how the names start that it passes on.
     */
    const char *passed_prefix;
} Toolchain;

extern const Toolchain toolchain_table[];
extern const size_t toolchain_count;

/* A word within a list. It is not terminated. */
typedef struct {
    const char *start;
    size_t length;
} Word;

/* Steps to the next word of `list`, which may be NULL. `word` must be all zeroes at first. */
bool word_next(const char *list, Word *word);

/* The word with each `placeholder` in it replaced by `value`. Allocated. */
char *word_fill(Word word, const char *placeholder, const char *value);
