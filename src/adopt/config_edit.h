/* Changes lines in the text of a config file, and no other byte. It makes no system call.
 *
 * Changes are noted first and then made in one pass, so that offsets into the old text stay valid
 * and the time does not grow with the number of changes. */
#pragma once

#include "base/map.h"
#include "src/options/options.h"

/* Set the first two members, and zero the rest. */
typedef struct {
    const char *path;
    Text content;   /* which has passed config_edit_check */
    size_t changes; /* lines added, replaced or removed */
    Text messages;  /* for stderr, once the file is written */

    Map sections;
    struct Splice *splices;
    size_t splice_count;
} ConfigEdit;

/* Where a line stands in the old text; `end` is past its line break. */
typedef struct {
    size_t start, end;
} LineSpan;

typedef struct {
    const char *suite, *pattern;
    const char *comment;
    bool is_for_process;
} Allowance;

/* Whether `allow` and `decline` can take this pattern. */
int pattern_check(const char *pattern, bool is_for_process, Error *error);

/* Sets `out` to a line, without its line break. `comment` may be NULL, or else any bytes, which
 * stay on the line. It fails for a value that no line can hold. */
int setting_format(const char *key, const char *value, const char *comment, Text *out,
                   Error *error);

/* Fails for a file with a mistake in it, which must not be edited. */
int config_edit_check(const ConfigEdit *edit, Error *error);

/* Each of these notes a change. `setting` comes from setting_format. The first adds it after the
 * last setting of the suite, in a new section if there is none. */
void config_edit_append(ConfigEdit *edit, const char *suite, const char *setting);
void config_edit_insert_before(ConfigEdit *edit, LineSpan line, const char *setting);
void config_edit_insert_after(ConfigEdit *edit, LineSpan line, const char *setting);
void config_edit_replace(ConfigEdit *edit, LineSpan line, const char *setting);
void config_edit_remove(ConfigEdit *edit, LineSpan line);

/* Makes the changes to `content`. It fails if that grows too large. */
int config_edit_finish(ConfigEdit *edit, Error *error);

/* Adds an allow line and finishes, unless the suite's section has that pattern already. Returns the
 * number of the line, or -EINVAL. */
int config_edit_allow(ConfigEdit *edit, const Allowance *allowance, Error *error);

void config_edit_free(ConfigEdit *edit);
