#include "src/adopt/json_trim.h"

#include <string.h>

/* Past a string or one other byte; `end` for a string that was torn and runs into other text. */
static const char *skip_token(const char *at, const char *end) {
    if (*at != '"')
        return at + 1;
    for (at++; at < end && *at != '"'; at++)
        at += *at == '\\';
    return at + 1 < end && strchr(":,]} ", at[1]) ? at + 1 : end;
}

/* To the comma or bracket that ends the value at `at`. */
static const char *skip_value(const char *at, const char *end) {
    for (int depth = 0; at < end; at = skip_token(at, end)) {
        depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
        if (depth < 0 || (depth == 0 && *at == ','))
            break;
    }
    return at;
}

static bool is_among(const char *key, size_t length, const char *const *keys, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (keys[i][0] == key[0] && strlen(keys[i]) == length && memcmp(keys[i], key, length) == 0)
            return true;
    return false;
}

void json_trim(Text *out, const char *json, size_t length, const char *const *keys, size_t count) {
    const char *end = json + length, *copied = json, *comma = NULL;

    for (const char *at = json, *next; at < end; at = next) {
        next = skip_token(at, end);
        bool is_later_key = comma && *at == '"' && next < end && *next == ':';
        if (is_later_key && !is_among(at + 1, (size_t)(next - at - 2), keys, count)) {
            text_add_bytes(out, copied, (size_t)(comma - copied));
            copied = next = skip_value(next, end);
        }
        if (*at != ' ')
            comma = *at == ',' ? at : NULL;
    }
    text_add_bytes(out, copied, (size_t)(end - copied));
}
