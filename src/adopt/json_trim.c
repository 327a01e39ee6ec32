#include "src/adopt/json_trim.h"

#include <string.h>

static bool is_escaped(const char *quote) {
    bool escaped = false;
    while (*--quote == '\\')
        escaped = !escaped;
    return escaped;
}

static bool may_follow_string(char c) {
    return c == ':' || c == ',' || c == ']' || c == '}' || c == ' ';
}

/* Returns `end` for a string that was torn and runs into other text. */
static const char *skip_string(const char *at, const char *end) {
    do
        at = memchr(at + 1, '"', (size_t)(end - at - 1));
    while (at && is_escaped(at));
    return at && at + 1 < end && may_follow_string(at[1]) ? at + 1 : end;
}

static int change_of_depth(char c) {
    return (c == '{' || c == '[') - (c == '}' || c == ']');
}

/* To the comma or bracket that ends the value at `at`. */
static const char *skip_value(const char *at, const char *end) {
    for (int depth = 0; at < end; at = *at == '"' ? skip_string(at, end) : at + 1) {
        depth += change_of_depth(*at);
        if (depth < 0 || (depth == 0 && *at == ','))
            break;
    }
    return at;
}

static bool is_among(const char *key, size_t length, const char *const *keys) {
    for (; *keys; keys++)
        if (**keys == *key && strlen(*keys) == length && memcmp(*keys, key, length) == 0)
            return true;
    return false;
}

void json_trim(Text *out, const char *json, size_t length, const KeptKeys *keys) {
    const char *end = json + length;
    size_t start = out->length;
    char last = '\0';
    int depth = 0;

    /* The result is no longer than this. */
    text_add_bytes(out, json, length);
    char *to = out->data + start;
    for (const char *at = json, *next; at < end; at = next) {
        next = *at == '"' ? skip_string(at, end) : at + 1;
        if (*at == ' ' && (last == ',' || last == ':'))
            continue;
        if (*at != '"') {
            depth += change_of_depth(*at);
            *to++ = *at;
        } else if (last == ',' && next < end && *next == ':' &&
                   !is_among(at + 1, (size_t)(next - at - 2),
                             depth == 1 ? keys->outer : keys->inner)) {
            to--;
            next = skip_value(next, end);
        } else {
            to = mempcpy(to, at, (size_t)(next - at));
        }
        last = *at;
    }
    *to = '\0';
    out->length = (size_t)(to - out->data);
}
