/* The completion scripts, written from the option table. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* `shell` is bash, zsh or fish. */
int completions_write(const char *shell, Text *out, Error *error);
