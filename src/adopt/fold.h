/* From a leaked name to a pattern that also matches its siblings in other runs.
 *
 * One name alone can only be guessed at, so findings.h corrects the guess with what other runs
 * show. Every pattern matches its name, is UTF-8 and can be written to a config file. Results are
 * allocated. */
#pragma once

/* With wildcards for what looks random: upload-a8Kq2x gives upload-*. A name that does not start
 * with a fixed word gets no `*` but a wildcard for each byte, so no pattern covers everything. */
char *fold_name(const char *name);

/* With `*` for the last word, whatever it looks like; NULL if no fixed word would be left. */
char *fold_last_word(const char *name);

/* With no part taken for random. */
char *fold_nothing(const char *name);
