#include "base/escape.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"

size_t utf8_decode(const char *string, uint32_t *character) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)string;

    *character = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xe0) + (size_t)(bytes[0] >= 0xf0);
    uint32_t value = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

void utf8_encode(Text *text, uint32_t character) {
    static const unsigned char first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    size_t later = character < 0x80 ? 0 : character < 0x800 ? 1 : character < 0x10000 ? 2 : 3;
    unsigned char bytes[4];

    for (size_t i = later; i > 0; i--, character >>= 6)
        bytes[i] = (unsigned char)(0x80 | (character & 0x3f));
    bytes[0] = (unsigned char)(first_bits[later] | character);
    text_add_bytes(text, bytes, later + 1);
}

static bool is_harmless(uint32_t c) {
    bool control = c < 0x20 || (c >= 0x7f && c <= 0x9f);
    bool reorders_or_breaks = c == 0x61c || c == 0x200e || c == 0x200f ||
                              (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    bool forbidden_in_xml = c == 0xfffe || c == 0xffff;
    return !control && !reorders_or_breaks && !forbidden_in_xml;
}

/* The markers of GitLab and Jenkins contain control characters, and are escaped for that. Those of
 * Buildkite, and GitHub's "::command::", only count at the start of a line. */
bool starts_ci_marker(const char *at) {
    static const char *const markers[] = {
        /* Travis. "travis" is left off, since an escaped tab, \t, can supply its first letter. */
        "_fold:start:", "_fold:end:", "_time:start:", "_time:end:",
        /* Jenkins, GitLab and Azure publish the file that this names in a JUnit report. */
        "[[ATTACHMENT|",
        /* CTest takes labels, measurements and files to upload from a test's output. */
        "<CTest", "<DartMeasurement",
        /* LAVA */
        "<LAVA_"};

    /* GitHub's ##[...], Azure's ##vso[...], ##teamcity[...] and ##octopus[...]. */
    if (at[0] == '#' && at[1] == '#') {
        for (at += 2; isalpha((unsigned char)*at);)
            at++;
        return *at == '[';
    }
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (*at == markers[i][0] && strncasecmp(at, markers[i], strlen(markers[i])) == 0)
            return true;
    return false;
}

/* How many bytes at `at` may be shown as they are. */
static size_t harmless_length(const char *at) {
    if (starts_ci_marker(at))
        return 0;
    uint32_t character;
    size_t length = utf8_decode(at, &character);
    return is_harmless(character) ? length : 0;
}

/* Adds the character at `at` and returns how many bytes it took. */
static size_t add_character(Text *out, const char *at) {
    size_t length = harmless_length(at);
    if (length > 0) {
        text_add_bytes(out, at, length);
        return length;
    }
    if (*at == '\n')
        text_add(out, "\\n");
    else if (*at == '\t')
        text_add(out, "\\t");
    else if (*at == '\r')
        text_add(out, "\\r");
    else
        text_format(out, "\\x%02x", (unsigned char)*at);
    return 1;
}

static void add_backslashed(Text *out, const char *string, const char *backslashed) {
    while (*string) {
        if (strchr(backslashed, *string))
            text_add(out, "\\");
        string += add_character(out, string);
    }
}

void escape_line(Text *out, const char *string) {
    add_backslashed(out, string, "");
}

void escape_name(Text *out, const char *name) {
    add_backslashed(out, name, "\\");
}

static bool is_all_harmless(const char *string) {
    for (size_t length; *string; string += length) {
        length = harmless_length(string);
        if (length == 0)
            return false;
    }
    return true;
}

void escape_shell(Text *out, const char *word) {
    static const char bare[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-./:,+@%=";

    bool harmless = is_all_harmless(word);
    if (harmless && word[0] && word[0] != '=' && !word[strspn(word, bare)]) {
        text_add(out, word);
        return;
    }
    if (harmless) {
        text_add(out, "'");
        for (; *word; word++)
            if (*word == '\'')
                text_add(out, "'\\''");
            else
                text_add_bytes(out, word, 1);
    } else {
        text_add(out, "$'");
        add_backslashed(out, word, "\\'");
    }
    text_add(out, "'");
}

void escape_glob(Text *out, const char *name) {
    for (; *name; name++) {
        if (strchr("*?[\\", *name))
            text_add(out, "\\");
        text_add_bytes(out, name, 1);
    }
}

void escape_xml(Text *out, const char *string) {
    while (*string)
        if (strchr("<>&\"'\n", *string))
            text_format(out, "&#%d;", *string++);
        else
            string += add_character(out, string);
}

void escape_hex(Text *out, const void *bytes, size_t length) {
    static const char digits[] = "0123456789abcdef";
    for (const unsigned char *at = bytes; length > 0; at++, length--)
        text_add_bytes(out, (char[]){digits[*at >> 4], digits[*at & 15]}, 2);
}

static void message_vadd(Text *out, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
static void message_vadd(Text *out, const char *format, va_list arguments) {
    AUTO_TEXT Text raw = {0};
    text_vformat(&raw, format, arguments);
    text_add(out, "nsrun: ");
    escape_line(out, text_string(&raw));
    text_add(out, "\n");
}

void message_add(Text *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    message_vadd(out, format, arguments);
    va_end(arguments);
}

void say(const char *format, ...) {
    AUTO_TEXT Text line = {0};
    va_list arguments;
    va_start(arguments, format);
    message_vadd(&line, format, arguments);
    va_end(arguments);
    (void)fd_write_all(STDERR_FILENO, line.data, line.length);
}
