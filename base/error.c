#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* A sentence that is too long, for a long path in it, loses its middle and not its remedy. */
static void error_vset(Error *error, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
static void error_vset(Error *error, const char *format, va_list arguments) {
    const int half = (int)sizeof error->text / 2 - 4;
    int saved = errno;
    char *formatted = NULL;
    int length = vasprintf(&formatted, format, arguments);
    AUTO_FREE char *text = must_have(length < 0 ? NULL : formatted);

    if ((size_t)length < sizeof error->text)
        format_into(error->text, sizeof error->text, "%s", text);
    else
        format_into(error->text, sizeof error->text, "%.*s...%s", half, text, text + length - half);
    errno = saved;
}

void error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error_vset(error, format, arguments);
    va_end(arguments);
}

void error_prefix(Error *error, const char *format, ...) {
    Error prefix;
    va_list arguments;
    va_start(arguments, format);
    error_vset(&prefix, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", prefix.text, error->text);
}

void error_advise(Error *error, const char *remedy) {
    error_set(error, "%s; %s", error->text, remedy);
}

int error_from_fork(Error *error) {
    return FAIL(error, errno, "cannot start a process: %m; raise the limit on processes");
}
