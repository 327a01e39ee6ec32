/* jansson, loaded on first use, and the one way outside text gets into JSON. */
#pragma once

#include <jansson.h>

#include "base/clock.h"
#include "base/library.h"
#include "base/text.h"

/* clang-format off */
#define JANSSON_FUNCTIONS(F) \
    F(json_object) F(json_array) F(json_string) F(json_integer) F(json_real) F(json_null) \
    F(json_true) F(json_false) F(json_pack) F(json_object_set_new) F(json_array_append_new) \
    F(json_dump_callback) F(json_delete) F(json_loadb) F(json_object_get) \
    F(json_array_size) F(json_array_get) F(json_string_value) F(json_integer_value) \
    F(json_number_value)
/* clang-format on */

typedef struct {
    JANSSON_FUNCTIONS(LIBRARY_POINTER)
} Jansson;

/* Usable once jansson_load has succeeded. */
extern Jansson jansson;

int jansson_load(Error *error);

/* Stands in for json_decref, which is inline and would need the library at link time. */
void jansson_release(json_t **value);
#define AUTO_JSON __attribute__((cleanup(jansson_release)))

/* Takes `value` over. */
void jansson_set(json_t *object, const char *key, json_t *value);

json_t *jansson_boolean(bool value);

/* Each gives null for what was not measured: a count that is not `known`, a negative duration. */
json_t *jansson_count_if(bool known, uint64_t count);
json_t *jansson_seconds(Usec duration);

/* A string from any bytes, with U+FFFD for each that is not UTF-8. NULL gives null. */
json_t *jansson_text(const char *text);

/* Sets `key` to jansson_text(text) and, if that changed it, `key`_hex to the true bytes. */
void jansson_set_text(json_t *object, const char *key, const char *text);

/* The same for a list; `key`_hex is then a list of the same length. */
void jansson_set_texts(json_t *object, const char *key, char *const *texts, size_t count);

/* Adds `value` as one line of ASCII, which is safe to show as it is. */
void jansson_write(Text *out, const json_t *value);
