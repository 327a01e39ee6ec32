#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void text_add_bytes(Text *text, const void *bytes, size_t length) {
    size_t needed = text->length + length + 1;
    if (!text->data || needed > text->capacity) {
        text->capacity = needed * 2 + 64;
        text->data = must_have(realloc(text->data, text->capacity));
    }
    if (length > 0)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_add(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string));
}

void text_vformat(Text *text, const char *format, va_list arguments) {
    char *formatted = NULL;
    int length = vasprintf(&formatted, format, arguments);
    AUTO_FREE char *string = must_have(length < 0 ? NULL : formatted);
    text_add_bytes(text, string, (size_t)length);
}

void text_format(Text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

void text_free(Text *text) {
    release_memory(&text->data);
    *text = (Text){0};
}

void strings_add(Strings *strings, const char *string) {
    strings->items = array_grow(strings->items, strings->count, sizeof *strings->items);
    strings->items[strings->count++] = string_copy(string);
}

void strings_add_unique(Strings *strings, const char *string) {
    if (!strings_contain(strings, string))
        strings_add(strings, string);
}

bool strings_contain(const Strings *strings, const char *string) {
    for (size_t i = 0; i < strings->count; i++)
        if (string_equal(strings->items[i], string))
            return true;
    return false;
}

static int compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

void strings_sort(Strings *strings) {
    if (strings->count > 1)
        qsort(strings->items, strings->count, sizeof *strings->items, compare_strings);
}

void strings_free(Strings *strings) {
    for (size_t i = 0; i < strings->count; i++)
        free(strings->items[i]);
    free(strings->items);
    *strings = (Strings){0};
}

bool string_equal(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

bool string_ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && string_equal(string + length - suffix_length, suffix);
}

const char *string_after(const char *string, const char *prefix) {
    size_t length = strlen(prefix);
    return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}

const char *string_unless_empty(const char *string) {
    return *string ? string : NULL;
}
