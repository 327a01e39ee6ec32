#include "base/json.h"

#include <string.h>

#include "base/escape.h"

Jansson jansson;

int jansson_load(Error *error) {
    static const char *const names[] = {JANSSON_FUNCTIONS(LIBRARY_NAME)};
    return LIBRARY_LOAD("libjansson.so.4", names, jansson, error);
}

void jansson_release(json_t **value) {
    json_t *json = *value;
    if (json && json->refcount != (size_t)-1 && --json->refcount == 0)
        jansson.json_delete(json);
    *value = NULL;
}

/* Returns whether anything was replaced. */
static bool add_as_utf8(Text *out, const char *text) {
    bool replaced = false;
    while (*text) {
        uint32_t character;
        size_t length = utf8_decode(text, &character);
        if (length > 0)
            text_add_bytes(out, text, length);
        else
            text_add(out, "\xef\xbf\xbd");
        replaced |= length == 0;
        text += length ? length : 1;
    }
    return replaced;
}

static json_t *new_text(const char *text, bool *replaced) {
    AUTO_TEXT Text valid = {0};
    if (!text)
        return jansson.json_null();
    *replaced |= add_as_utf8(&valid, text);
    return must_have(jansson.json_string(text_string(&valid)));
}

static json_t *new_hex(const char *text) {
    AUTO_TEXT Text hex = {0};
    escape_hex(&hex, text, strlen(text));
    return jansson_text(text_string(&hex));
}

static void set_hex(json_t *object, const char *key, json_t *value) {
    AUTO_FREE char *hex_key = string_format("%s_hex", key);
    jansson.json_object_set_new(object, hex_key, value);
}

void jansson_set(json_t *object, const char *key, json_t *value) {
    jansson.json_object_set_new(object, key, value);
}

json_t *jansson_boolean(bool value) {
    return value ? jansson.json_true() : jansson.json_false();
}

json_t *jansson_count_if(bool known, uint64_t count) {
    return known ? jansson.json_integer((json_int_t)count) : jansson.json_null();
}

json_t *jansson_seconds(Usec duration) {
    return duration < 0 ? jansson.json_null()
                        : jansson.json_real((double)duration / (double)SECOND);
}

json_t *jansson_text(const char *text) {
    bool replaced = false;
    return new_text(text, &replaced);
}

void jansson_set_text(json_t *object, const char *key, const char *text) {
    bool replaced = false;
    jansson.json_object_set_new(object, key, new_text(text, &replaced));
    if (replaced)
        set_hex(object, key, new_hex(text));
}

void jansson_set_texts(json_t *object, const char *key, char *const *texts, size_t count) {
    bool replaced = false;
    json_t *list = jansson.json_array();
    for (size_t i = 0; i < count; i++)
        jansson.json_array_append_new(list, new_text(texts[i], &replaced));
    jansson.json_object_set_new(object, key, list);
    if (!replaced)
        return;

    list = jansson.json_array();
    for (size_t i = 0; i < count; i++)
        jansson.json_array_append_new(list, new_hex(texts[i]));
    set_hex(object, key, list);
}

static int add_dumped(const char *bytes, size_t length, void *text) {
    text_add_bytes(text, bytes, length);
    return 0;
}

void jansson_write(Text *out, const json_t *value) {
    size_t flags = JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12);
    AUTO_TEXT Text dump = {0};

    int r = jansson.json_dump_callback(value, add_dumped, &dump, flags);
    /* jansson leaves DEL alone, and a CI system obeys markers such as "##[". Both can only stand
     * inside a string. */
    for (const char *at = must_have(r < 0 ? NULL : dump.data); *at; at++)
        if (*at == 0x7f || starts_ci_marker(at))
            text_format(out, "\\u%04x", (unsigned)*at);
        else
            text_add_bytes(out, at, 1);
    text_add(out, "\n");
}
