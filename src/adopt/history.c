#include "src/adopt/history.h"

#include <ctype.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/fd.h"
#include "src/options/options.h"

#define BOM "\xef\xbb\xbf"

bool moment_is_before(const Moment *a, const Moment *b) {
    return a->time < b->time || (a->time == b->time && a->order < b->order);
}

void moment_keep_later(Moment *kept, const Moment *moment) {
    if (moment_is_before(kept, moment))
        *kept = *moment;
}

const json_t *record_member(const json_t *object, const char *key) {
    return jansson.json_object_get(object, key);
}

const char *record_string(const json_t *object, const char *key) {
    return jansson.json_string_value(record_member(object, key));
}

double record_number(const json_t *object, const char *key) {
    const double largest = 1e18; /* so that it fits an int64_t */
    const json_t *member = record_member(object, key);
    double number = json_is_number(member) ? jansson.json_number_value(member) : -1;
    return number <= largest ? number : -1;
}

uint64_t record_count(const json_t *object, const char *key) {
    const double largest = 1e9; /* so that no sum of them overflows */
    double count = record_number(object, key);
    return count < 0 ? 0 : (uint64_t)(count < largest ? count : largest);
}

bool record_string_is(const json_t *object, const char *key, const char *value) {
    const char *string = record_string(object, key);
    return string && string_equal(string, value);
}

static bool add_from_hex(const char *hex, Text *out) {
    for (; isxdigit((unsigned char)hex[0]) && isxdigit((unsigned char)hex[1]); hex += 2) {
        unsigned char byte = (unsigned char)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
        if (byte == 0)
            return false;
        text_add_bytes(out, &byte, 1);
    }
    return !*hex;
}

static const json_t *hex_twin(const json_t *object, const char *key) {
    char hex_key[32];
    format_into(hex_key, sizeof hex_key, "%s_hex", key);
    return record_member(object, hex_key);
}

static bool add_true_bytes(const json_t *value, const json_t *twin, Text *out) {
    const char *hex = jansson.json_string_value(twin), *text = jansson.json_string_value(value);

    if (hex)
        return add_from_hex(hex, out);
    text_add(out, text ? text : "");
    return text != NULL;
}

bool record_bytes(const json_t *object, const char *key, Text *out) {
    size_t before = out->length;
    return add_true_bytes(record_member(object, key), hex_twin(object, key), out) &&
           out->length > before;
}

void record_list(const json_t *object, const char *key, Strings *out) {
    const json_t *list = record_member(object, key), *twins = hex_twin(object, key);

    for (size_t i = 0; i < jansson.json_array_size(list); i++) {
        AUTO_TEXT Text item = {0};
        if (add_true_bytes(jansson.json_array_get(list, i), jansson.json_array_get(twins, i),
                           &item))
            strings_add(out, text_string(&item));
    }
}

static bool parse_timestamp(const char *text, Usec *time) {
    struct tm parts = {0};
    const char *end = strptime(text, "%Y-%m-%dT%H:%M:%SZ", &parts);

    if (!end || *end)
        return false;
    *time = (Usec)timegm(&parts) * SECOND;
    return *time >= 0;
}

static RecordKind examine(Record *record) {
    const char *decision = record_string(record->json, "decision");
    const char *time = record_string(record->json, decision ? "decided" : "started");
    double schema = record_number(record->json, "schema");

    if (schema > HISTORY_SCHEMA || (decision && !string_equal(decision, "decline")))
        return RECORD_UNKNOWN;
    record->suite = record_string(record->json, "suite");
    if (schema < HISTORY_SCHEMA || !record->suite || !suite_label_is_valid(record->suite) ||
        !time || !parse_timestamp(time, &record->moment.time) ||
        (decision && !record_string(record->json, "pattern")))
        return RECORD_UNREADABLE;
    return decision ? RECORD_DECLINE : RECORD_RUN;
}

static int start_reading(HistoryReader *reader) {
    AUTO_CLOSE int copy = fcntl(reader->fd, F_DUPFD_CLOEXEC, 0);

    reader->line = must_have(malloc(HISTORY_LINE_MAX));
    reader->file = fdopen(copy, "r");
    return reader->file ? take_fd(&copy) : -1;
}

/* Returns the length with the line break, of which the buffer gets what fits; 0 at the end. Unlike
 * getline, it takes no more memory for a file without line breaks. */
static size_t next_line(HistoryReader *reader) {
    size_t length = 0;

    for (int byte = 0; byte != '\n' && (byte = getc_unlocked(reader->file)) != EOF; length++)
        if (length < HISTORY_LINE_MAX)
            reader->line[length] = (char)byte;
    reader->line[length < HISTORY_LINE_MAX ? length : 0] = '\0';
    return length;
}

static bool is_wanted(const HistoryReader *reader) {
    const char *line = reader->line;
    return reader->only_with ? strstr(line, reader->only_with) != NULL
                             : line[strspn(line, " \t\r")] != '\n';
}

int history_read(HistoryReader *reader) {
    Record *record = &reader->record;
    size_t length;

    jansson_release(&record->json);
    if (!reader->file && start_reading(reader) < 0)
        return negative_errno();
    do
        length = next_line(reader);
    while (length > 0 && !is_wanted(reader));
    if (ferror(reader->file))
        return negative_errno();
    if (length == 0)
        return 0;

    size_t mark = string_after(reader->line, BOM) ? strlen(BOM) : 0;
    if (length < HISTORY_LINE_MAX)
        record->json = jansson.json_loadb(reader->line + mark, length - mark, 0, NULL);
    record->moment.order = ++reader->order;
    record->kind = examine(record);
    return 1;
}

void history_reader_free(HistoryReader *reader) {
    jansson_release(&reader->record.json);
    free(reader->line);
    if (reader->file)
        (void)fclose(reader->file);
}
