/* Reads a history file line by line, in memory that does not grow with the file. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/json.h"

#define HISTORY_SCHEMA 1
#define HISTORY_LINE_MAX ((size_t)4 << 20)

/* When a run started. That is known to the second, so the order of reading breaks a tie. All zeroes
 * stand for "never", which is before any other moment. */
typedef struct {
    Usec time;
    size_t order; /* from 1 */
} Moment;

bool moment_is_before(const Moment *a, const Moment *b);

/* Sets `kept` to `moment` if that is later. */
void moment_keep_later(Moment *kept, const Moment *moment);

typedef enum {
    RECORD_RUN,
    RECORD_DECLINE,
    RECORD_UNREADABLE, /* torn, overlong or no record at all */
    RECORD_UNKNOWN,    /* of a later version of nsrun */
} RecordKind;

/* One line. Only a run and a decision have more than a `kind`. Reading the next line frees it. */
typedef struct {
    RecordKind kind;
    json_t *json;
    const char *suite;
    Moment moment;
} Record;

typedef struct {
    int fd;
    const char *only_with; /* if set, lines without this text are passed over unparsed */
    size_t order;          /* of the last record */

    Record record;
    FILE *file;
    char *line; /* has room for HISTORY_LINE_MAX bytes, of which few are ever touched */
} HistoryReader;

/* Fills reader->record. Returns 1, 0 at the end, or -errno. Needs jansson_load. */
int history_read(HistoryReader *reader);
void history_reader_free(HistoryReader *reader);

/* A member that is missing or of another type reads as NULL, or as a negative number. */
const json_t *record_member(const json_t *object, const char *key);
const char *record_string(const json_t *object, const char *key);
double record_number(const json_t *object, const char *key);
uint64_t record_count(const json_t *object, const char *key); /* 0 for those */
bool record_string_is(const json_t *object, const char *key, const char *value);

/* Adds the true bytes of what jansson_set_text wrote, and returns whether there are any. */
bool record_bytes(const json_t *object, const char *key, Text *out);

/* The same for a list that jansson_set_texts wrote. */
void record_list(const json_t *object, const char *key, Strings *out);
