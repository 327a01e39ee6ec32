/* Outside text, which may be any bytes, made safe for each place that it is shown in. */
#pragma once

#include <stdint.h>

#include "base/text.h"

/* The length of the well-formed UTF-8 character at `string`, or 0. */
size_t utf8_decode(const char *string, uint32_t *character);

void utf8_encode(Text *text, uint32_t character);

/* Whether a CI system would obey what starts here, even in the middle of a line. Escaping this one
 * byte, which is punctuation, turns it back into text. */
bool starts_ci_marker(const char *at);

/* One line of valid UTF-8 that drives no terminal and starts no CI command: whatever could is
 * written as \n, \t, \r or \xNN. Escaping twice changes nothing. */
void escape_line(Text *out, const char *string);

/* As escape_line, and backslashes are doubled, so that two names never look alike. */
void escape_name(Text *out, const char *name);

/* One word for a shell: bare, in '...', or in $'...' where escape_line would change it. */
void escape_shell(Text *out, const char *word);

/* A glob that matches `name` alone. */
void escape_glob(Text *out, const char *name);

/* XML character data or an attribute value. Newlines stay; the rest is as in escape_line. */
void escape_xml(Text *out, const char *string);

void escape_hex(Text *out, const void *bytes, size_t length);

/* Adds "nsrun: ", the formatted text through escape_line, and a newline. */
void message_add(Text *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Writes such a line to stderr. */
void say(const char *format, ...) PRINTF_LIKE(1, 2);
