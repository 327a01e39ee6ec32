/* Names and secrets from the kernel's generator. */
#pragma once

#include <stddef.h>

#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
#define HEX_DIGITS "0123456789abcdef"

/* At most 256 bytes. */
int random_bytes(void *bytes, size_t length);

/* Fills a buffer of `size` with characters of `alphabet` and a final NUL. */
int random_string(char *string, size_t size, const char *alphabet);
