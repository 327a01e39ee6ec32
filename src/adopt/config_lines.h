/* The lines of the config files that a review has something to say about. */
#pragma once

#include "base/map.h"
#include "src/options/debt.h"

#define OLD_DEBT_COMMANDS_MAX 4

typedef enum {
    LINE_ALLOW,
    LINE_WRITE,
    LINE_DEBT,
    LINE_DEBT_COMMAND,
    /* An allow line that 0.2.0 marked as debt in its comment, with a hash of each command that left
     * the leak. To a run it means any number.
     *
     *     allow = upload-*  ; known debt since 2026-01-02 [3fa9c1d2]: test_resize */
    LINE_OLD_DEBT,
} LineRole;

typedef struct {
    const char *path;
    unsigned number;
    size_t start, end; /* offsets into the file */
    bool in_defaults_section, in_defaults_file;
    LineRole role;
    Debt debt;     /* of any line but a command's: its key says whether it is for processes */
    char *comment; /* of old debt, only what follows the hashes; may be NULL */
    DebtCommand commands[OLD_DEBT_COMMANDS_MAX];
    size_t command_count;
    bool used; /* by any suite, once judged */
} ConfigLine;

typedef struct {
    ConfigLine **items;
    size_t count;
} ConfigLines;

void config_lines_add(ConfigLines *lines, ConfigLine *line);

/* Whether it is in a suite's own section of the repository's file. Other lines also serve suites
 * and repositories that no history here can speak for, so `allow` leaves them alone. */
bool config_line_is_own(const ConfigLine *line);

typedef struct {
    char *suite; /* empty for [defaults] */
    ConfigLines lines;
} ConfigSection;

/* Adds a file to a Map of ConfigSection. `content` has passed config_parse, and `path` outlives the
 * map. */
void config_sections_read(Map *sections, const char *path, const Text *content,
                          bool is_defaults_file);
void config_sections_free(Map *sections);
