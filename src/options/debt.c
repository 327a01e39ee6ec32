/* A pattern may hold spaces, so it ends only at the words of a scope. A backslash before a space
 * keeps such words inside the pattern. A test's name is the rest of the line, with \xNN for a byte
 * that a line cannot hold. */
#include "src/options/debt.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "base/path.h"
#include "base/random.h"
#include "src/options/checks.h"

#define BLANKS " \t"
#define NO_BREAK_SPACE "\xc2\xa0"
#define DIGITS "0123456789"
#define HASH_LENGTH 8
#define CARGO_HASH_LENGTH 16

const char *const debt_key_names[DEBT_KEY_COUNT] = {"debt", "debt-changed", "debt-process"};

static const char *const scope_words[] = {
    [DEBT_OF_RUN] = "",
    [DEBT_OF_WORKER] = " per worker",
    [DEBT_OF_SHARED_CODE] = " in shared code",
    [DEBT_OF_PROGRAM] = " under ",
    [DEBT_OF_TEST] = " from ",
};

static size_t blanks_length(const char *at) {
    size_t length = strspn(at, BLANKS);

    while (string_after(at + length, NO_BREAK_SPACE))
        length += strlen(NO_BREAK_SPACE) + strspn(at + length + strlen(NO_BREAK_SPACE), BLANKS);
    return length;
}

/* What follows `words` at `at`, or NULL. They may be in any case, and have any number of blanks. */
static const char *after_words(const char *at, const char *words) {
    for (; *words; words++) {
        size_t length = *words == ' ' ? blanks_length(at) : tolower((unsigned char)*at) == *words;
        if (length == 0)
            return NULL;
        at += length;
    }
    return at;
}

static bool is_byte_escape(const char *at) {
    return string_after(at, "\\x") && isxdigit((unsigned char)at[2]) &&
           isxdigit((unsigned char)at[3]) && !string_after(at, "\\x00");
}

static char *decode_owner(const char *at) {
    AUTO_TEXT Text test = {0};

    while (*at) {
        bool is_escape = is_byte_escape(at);
        char byte = *at;
        if (is_escape)
            byte = (char)strtoul((char[]){at[2], at[3], '\0'}, NULL, 16);
        text_add_bytes(&test, &byte, 1);
        at += is_escape ? strlen("\\xNN") : 1;
    }
    return string_copy(text_string(&test));
}

static void encode_owner(const char *test, Text *out) {
    for (const char *at = test; *at;) {
        uint32_t character;
        size_t size = utf8_decode(at, &character);
        bool is_plain = size > 0 && character >= ' ' && (character < 0x7f || character > 0x9f) &&
                        *at != '"' && !is_byte_escape(at) && !(at == test && blanks_length(at) > 0);
        if (is_plain)
            text_add_bytes(out, at, size);
        else
            text_format(out, "\\x%02x", (unsigned char)*at);
        at += is_plain ? size : 1;
    }
}

/* Returns whether the words of a scope start at `at`, and if so enters that scope. */
static bool read_scope(const char *at, Debt *debt) {
    for (DebtScope scope = DEBT_OF_WORKER; scope <= DEBT_OF_TEST; scope++) {
        const char *rest = after_words(at, scope_words[scope]);
        if (!rest || (scope >= DEBT_OF_PROGRAM) != (*rest != '\0'))
            continue;
        debt->scope = scope;
        debt->owner = scope >= DEBT_OF_PROGRAM ? decode_owner(rest) : NULL;
        return true;
    }
    return false;
}

static void read_pattern_and_scope(const char *at, Debt *debt) {
    AUTO_TEXT Text pattern = {0};

    while (*at && !read_scope(at, debt)) {
        at += string_after(at, "\\ ") != NULL;
        size_t length = at[0] == '\\' && at[1] ? 2 : 1;
        text_add_bytes(&pattern, at, length);
        at += length;
    }
    debt->pattern = string_copy(text_string(&pattern));
}

/* Returns what follows a count and the blanks after it, or NULL. */
static const char *read_count(const char *at, uint64_t *count) {
    *count = strtoull(at, NULL, 10);
    if (!isdigit((unsigned char)*at) || *count == 0 || *count > DEBT_COUNT_MAX)
        return NULL;
    return after_words(at + strspn(at, DIGITS), " ");
}

int debt_parse(DebtKey key, const char *value, Debt *debt, Error *error) {
    *debt = (Debt){.key = key};
    const char *rest = read_count(value, &debt->count);

    if (!rest || !*rest)
        return FAIL(error, EINVAL,
                    "write a count of at least 1 and then a pattern, as in '2 upload-*'");
    read_pattern_and_scope(rest, debt);
    if (key == DEBT_PROCESS || check_path_pattern(debt->pattern, error) == 0)
        return 0;
    debt_free(debt);
    return -EINVAL;
}

static bool survives_unescaped(const Debt *debt) {
    AUTO_FREE char *text =
        string_format("%s%s%s", debt->pattern, scope_words[debt->scope], debt->owner ? "test" : "");
    Debt read = {0};

    read_pattern_and_scope(text + strspn(text, BLANKS), &read);
    bool same = string_equal(read.pattern, debt->pattern);
    debt_free(&read);
    return same;
}

void debt_format(const Debt *debt, Text *out) {
    const char *space = survives_unescaped(debt) ? " " : "\\ ";

    text_format(out, "%" PRIu64 " ", debt->count);
    for (const char *at = debt->pattern; *at; at++)
        text_add(out, *at == ' ' ? space : (char[]){*at, '\0'});
    text_add(out, scope_words[debt->scope]);
    if (debt->owner)
        encode_owner(debt->owner, out);
}

void debt_free(Debt *debt) {
    release_memory(&debt->pattern);
    release_memory(&debt->owner);
}

size_t length_without_cargo_hash(const char *path) {
    const char *dash = strrchr(path, '-');
    bool has_hash = dash && strstr(path, "/deps/") && strlen(dash + 1) == CARGO_HASH_LENGTH &&
                    strspn(dash + 1, HEX_DIGITS) == CARGO_HASH_LENGTH;
    return has_hash ? (size_t)(dash - path) : strlen(path);
}

char *debt_program_name(const char *path) {
    AUTO_FREE char *stable = must_have(strndup(path, length_without_cargo_hash(path)));
    return string_copy(path_name(stable));
}

int debt_command_parse(const char *value, DebtCommand *command, Error *error) {
    *command = (DebtCommand){.hash = (uint32_t)strtoul(value, NULL, 16)};
    if (strspn(value, HEX_DIGITS) == HASH_LENGTH) {
        const char *count = after_words(value + HASH_LENGTH, " in shards with ");
        const char *unit = count ? read_count(count, &command->words) : NULL;
        if (!value[HASH_LENGTH] || (unit && string_equal(unit, "arguments")))
            return 0;
    }
    return FAIL(error, EINVAL, "`nsrun allow --all` writes these lines; restore it, or remove it");
}

void debt_command_format(const DebtCommand *command, Text *out) {
    text_format(out, "%0*" PRIx32, HASH_LENGTH, command->hash);
    if (command->words > 0)
        text_format(out, " in shards with %" PRIu64 " arguments", command->words);
}

static int check_debt(DebtKey key, const char *value, Error *error) {
    Debt debt;
    int r = debt_parse(key, value, &debt, error);
    debt_free(&debt);
    return r;
}

int check_path_debt(const char *value, Error *error) {
    return check_debt(DEBT_NEW_PATH, value, error);
}

int check_process_debt(const char *value, Error *error) {
    return check_debt(DEBT_PROCESS, value, error);
}

int check_debt_command(const char *value, Error *error) {
    DebtCommand unused;
    return debt_command_parse(value, &unused, error);
}
