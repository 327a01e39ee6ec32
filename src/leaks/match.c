#include "src/leaks/match.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <strings.h>

#include "base/path.h"

bool is_rooted(const char *path) {
    return path[0] == '/' || string_after(path, "~/") || string_after(path, "./");
}

bool pattern_covers_name(const char *pattern, const char *path) {
    bool rooted = is_rooted(pattern);
    return rooted == is_rooted(path) &&
           fnmatch(pattern, path, FNM_LEADING_DIR | (rooted ? 0 : FNM_PATHNAME)) == 0;
}

static bool is_telling(const char *word, size_t length) {
    static const char *const common[] = {"tmp", "temp", "var", "dev", "shm"};

    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (length == strlen(common[i]) && strncasecmp(word, common[i], length) == 0)
            return false;
    return length > 1;
}

bool pattern_is_vague(const char *pattern) {
    bool has_wildcard = false;

    for (const char *at = pattern; *at;) {
        size_t length = strcspn(at, "*?[\\/~.-_");
        bool is_extension = has_wildcard && at[-1] == '.' && !at[length];
        if (!is_extension && is_telling(at, length))
            return false;
        at += length;
        has_wildcard |= *at && strchr("*?[", *at);
        at += *at == '[' ? strcspn(at, "]") : *at == '\\';
        at += *at != '\0';
    }
    return has_wildcard;
}

/* A server may have replaced its arguments with one title, as in "redis-server *:6379". */
static char *name_in(const char *argument) {
    AUTO_FREE char *word = must_have(strndup(argument, strcspn(argument, " :\n")));
    return must_have(strndup(path_name(word), NAME_MAX));
}

char *process_program(const Strings *arguments) {
    return name_in(arguments->count > 0 ? arguments->items[0] : "");
}

static bool is_interpreter(const char *program) {
    static const char *const names[] = {"bash", "dash", "java",   "node", "perl",
                                        "php",  "ruby", "python", "sh"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *version = string_after(program, names[i]);
        if (version && !version[strspn(version, "0123456789.")])
            return true;
    }
    return false;
}

static bool takes_a_value(const char *option) {
    static const char *const options[] = {"-cp", "-classpath", "--add-opens", "--require",
                                          "--import"};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (string_equal(option, options[i]))
            return true;
    return false;
}

char *process_script(const Strings *arguments) {
    AUTO_FREE char *program = process_program(arguments);

    for (size_t i = 1; is_interpreter(program) && i < arguments->count; i++) {
        if (arguments->items[i][0] != '-')
            return name_in(arguments->items[i]);
        i += takes_a_value(arguments->items[i]);
    }
    return NULL;
}

bool pattern_covers_process(const char *pattern, const Strings *arguments) {
    AUTO_FREE char *program = process_program(arguments), *script = process_script(arguments);
    AUTO_FREE char *both = script ? string_format("%s %s", program, script) : NULL;
    AUTO_TEXT Text line = {0};

    for (size_t i = 0; i < arguments->count; i++)
        text_format(&line, "%s%s", i > 0 ? " " : "", arguments->items[i]);
    const char *names[] = {line.data, program, script, both};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (names[i] && fnmatch(pattern, names[i], 0) == 0)
            return true;
    return false;
}
