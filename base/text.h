/* A growing byte buffer that is always NUL-terminated, and a growing list of strings. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>

#include "base/memory.h"

typedef struct {
    char *data; /* NULL while nothing was added */
    size_t length;
    size_t capacity;
} Text;

#define AUTO_TEXT __attribute__((cleanup(text_free)))

void text_add_bytes(Text *text, const void *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2, 3);
void text_vformat(Text *text, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *text_string(const Text *text);
void text_free(Text *text);

typedef struct {
    char **items;
    size_t count;
} Strings;

/* Adds a copy, unless the list holds that string already. */
void strings_add_unique(Strings *strings, const char *string);
void strings_add(Strings *strings, const char *string);
bool strings_contain(const Strings *strings, const char *string);
void strings_sort(Strings *strings);
void strings_free(Strings *strings);

bool string_equal(const char *a, const char *b);

/* NULL for "". */
const char *string_unless_empty(const char *string);

bool string_ends_with(const char *string, const char *suffix);

/* What follows `prefix` in `string`, or NULL if it does not start so. */
const char *string_after(const char *string, const char *prefix);
