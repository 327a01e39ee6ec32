/* A name is split into words, and each word is judged: did a person spell it, or did a program
 * draw it at random? Shapes that common libraries make, such as UUIDs and Python's eight
 * characters after "tmp", are known outright. For the rest, the bits that it would take to spell
 * the word (spelling.h) are compared with the bits that it would take to draw it. The difference
 * is called the evidence. */
#include "src/leaks/fold.h"

#include <ctype.h>
#include <float.h>
#include <string.h>

#include "base/escape.h"
#include "src/leaks/spelling.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

#define SHORTEST_RANDOM 6 /* mkstemp's XXXXXX */
#define PYTHON_RANDOM 8   /* tempfile draws these from a-z, 0-9 and _ */
#define MKTEMP_RANDOM 10
#define UUID_LENGTH 36
#define GLUED_PREFIX 3 /* the shortest prefix with no separator, as in dbxk3jx9abq */
#define LONG_NUMBER 7  /* digits that no person writes; Go's and Java's names have more */

/* How much evidence it takes to fold a word, and how much more where random names are rarer. */
enum {
    BITS_CONVINCING = 4,
    BITS_GLUED = 2,
    BITS_NO_PREFIX = 7,
    BITS_ODD_LENGTH = 8,
};

/* The start of a name: `fixed` bytes to keep, then `random` ones to fold. */
typedef struct {
    size_t fixed, random;
} Part;

static bool is_alnum(char c) {
    return isalnum((unsigned char)c);
}

static size_t word_length(const char *at) {
    return strspn(at, LOWER UPPER DIGITS);
}

static bool is_uuid(const char *at) {
    for (size_t i = 0; i < UUID_LENGTH; i++)
        if (i == 8 || i == 13 || i == 18 || i == 23 ? at[i] != '-'
                                                    : !isxdigit((unsigned char)at[i]))
            return false;
    return true;
}

static bool could_be_pythons(const char *at) {
    return strspn(at, LOWER DIGITS "_") >= PYTHON_RANDOM && !is_alnum(at[PYTHON_RANDOM]);
}

/* Ruby's names end in DATE-PID-RANDOM, and the last part may be of any length. */
static bool follows_date_and_pid(const char *name, const char *at) {
    static const ptrdiff_t fewest_digits[] = {1, 8};

    for (size_t i = 0; i < COUNT_OF(fewest_digits); i++) {
        if (at == name || *--at != '-')
            return false;
        const char *end = at;
        while (at > name && isdigit((unsigned char)at[-1]))
            at--;
        if (end - at < fewest_digits[i])
            return false;
    }
    return true;
}

/* How many bits likelier it is that all after the first `fixed` bytes was drawn at random than that
 * a person spelt it. */
static double evidence_of_random(const char *text, size_t fixed, size_t length) {
    size_t drawn = length - fixed;
    bool has_capital = strcspn(text + fixed, UPPER) < drawn;
    /* One of 62 characters; or one of 37, which fewer programs draw from. */
    double drawing = has_capital ? 5.95 * (double)drawn : 5.2 * (double)drawn + 2;

    if (drawn != SHORTEST_RANDOM && drawn != PYTHON_RANDOM && drawn != MKTEMP_RANDOM)
        drawing += BITS_ODD_LENGTH;
    if (fixed > 0)
        drawing += BITS_GLUED;
    return spelling_bits(text, length) - spelling_bits(text, fixed) - drawing;
}

static double evidence_of_random_end(const char *word, size_t length) {
    double best = -DBL_MAX;
    for (size_t end = SHORTEST_RANDOM; end <= MKTEMP_RANDOM && GLUED_PREFIX + end <= length;
         end += 2) {
        double evidence = evidence_of_random(word, length - end, length);
        best = evidence > best ? evidence : best;
    }
    return best;
}

/* One name does not show where a glued prefix ends, so this keeps only what surely is prefix. */
static Part split_glued(size_t length) {
    size_t fixed = length > GLUED_PREFIX + MKTEMP_RANDOM ? length - MKTEMP_RANDOM : GLUED_PREFIX;
    return (Part){fixed, length - fixed};
}

static Part judge_word(const char *word, size_t length, bool is_first) {
    size_t head = length;
    while (head > 0 && isdigit((unsigned char)word[head - 1]))
        head--;
    size_t digits = length - head, first_digit = strcspn(word, DIGITS);
    bool is_hex = strspn(word, DIGITS "abcdef") == length && first_digit < length;

    if (head == 0 || (is_hex ? digits > LONG_NUMBER && first_digit == head : digits >= LONG_NUMBER))
        return (Part){head, digits};
    if (length < SHORTEST_RANDOM)
        return digits >= 4 ? (Part){head, digits} : (Part){length, 0};
    if (is_hex)
        return (Part){0, length};

    double whole = evidence_of_random(word, 0, length) - (is_first ? BITS_NO_PREFIX : 0);
    double end = evidence_of_random_end(word, length), best = end > whole ? end : whole;
    /* In worker1234 the number is what varies, so folding more than that takes much stronger
     * evidence. */
    if (digits >= 4 && best <= 3 * BITS_CONVINCING)
        return (Part){head, digits};
    if (best <= BITS_CONVINCING)
        return (Part){length, 0};
    /* After a fixed word, prefer folding this word whole. That only makes the pattern a little
     * broad, while keeping a random start as if it were a prefix would miss the next run's
     * names. */
    double caution = is_first ? 0 : BITS_CONVINCING + BITS_ODD_LENGTH;
    return end > whole + caution ? split_glued(length) : (Part){0, length};
}

/* Python's random part may hold underscores, which cut it into words too short to judge. Returns
 * how far the text at `at` goes if such a part begins inside its first word, else 0. */
static size_t length_with_pythons_end(const char *at) {
    size_t first = word_length(at), length = strspn(at, LOWER UPPER DIGITS "_"), last = length;

    if (first == length || length < GLUED_PREFIX + PYTHON_RANDOM ||
        length - PYTHON_RANDOM > first || !could_be_pythons(at + length - PYTHON_RANDOM))
        return 0;
    while (at[last - 1] != '_')
        last--;
    double evidence = evidence_of_random(at, length - PYTHON_RANDOM, length);
    bool last_word_explains_it = length - last >= SHORTEST_RANDOM &&
                                 evidence_of_random(at + last, 0, length - last) >= evidence;
    return evidence > BITS_CONVINCING && !last_word_explains_it ? length : 0;
}

/* The defaults of Python, Rust and mktemp start with "tmp", after which a lesser sign will do. */
static Part part_after_tmp(const char *at) {
    size_t length = word_length(at);

    if (could_be_pythons(at + 3))
        return (Part){3, PYTHON_RANDOM};
    if (length == 3 + SHORTEST_RANDOM && evidence_of_random(at, 3, length) > -BITS_GLUED)
        return (Part){3, SHORTEST_RANDOM};
    return (Part){0, 0};
}

static Part next_part(const char *name, const char *at) {
    size_t length = word_length(at);
    bool is_first = at == name + strspn(name, ".");
    Part part = is_first && string_after(at, "tmp") ? part_after_tmp(at) : (Part){0, 0};
    uint32_t character;

    if (part.random > 0)
        return part;
    if (is_uuid(at))
        return (Part){0, UUID_LENGTH};
    if (at == string_after(name, "tmp.") && length == MKTEMP_RANDOM &&
        evidence_of_random(at, 0, length) > -BITS_CONVINCING)
        return (Part){0, length};
    if (length > 0 && follows_date_and_pid(name, at))
        return (Part){0, length};
    if (at > name && !is_alnum(at[-1]) && length < PYTHON_RANDOM && could_be_pythons(at) &&
        evidence_of_random(at, 0, PYTHON_RANDOM) > BITS_CONVINCING)
        return (Part){0, PYTHON_RANDOM};
    if (length == 0) {
        length = utf8_decode(at, &character);
        return (Part){length ? length : 1, 0};
    }
    size_t longer = length_with_pythons_end(at);
    return longer ? split_glued(longer) : judge_word(at, length, is_first);
}

/* What a config file cannot hold, or not with every other character, becomes a `?`. */
static void add_fixed(Text *out, const char *at, size_t length) {
    for (const char *end = at + length; at < end;) {
        uint32_t character;
        size_t size = utf8_decode(at, &character);
        bool is_writable = size > 0 && character >= ' ' && character != 0x7f && character != '"';
        if (is_writable && strchr("*?[\\", *at))
            text_add(out, "\\");
        text_add_bytes(out, is_writable ? at : "?", is_writable ? size : 1);
        at += is_writable ? size : 1;
    }
}

static void add_each_byte(Text *out, const char *at, size_t length) {
    bool is_number = strspn(at, DIGITS) >= length;
    for (size_t i = 0; i < length; i++)
        if (at[i] == '-')
            text_add(out, "-");
        else
            text_add(out, is_number ? "[0-9]" : "?");
}

/* Random parts with one separator between them share a star: log-2026-01-02 gives log-*. */
static void add_star(Text *out, size_t *star_end) {
    if (*star_end > 0 && out->length <= *star_end + 1)
        out->data[out->length = *star_end] = '\0';
    else
        text_add(out, "*");
    *star_end = out->length;
}

/* Whether the first `length` bytes say enough about a name for a star to follow them. */
static bool is_anchor(const char *name, size_t length) {
    size_t letters = 0;
    for (size_t i = 0; i < length; i++) {
        uint32_t character;
        letters += is_alnum(name[i]) || utf8_decode(name + i, &character) > 1;
    }
    return letters >= 2;
}

char *fold_name(const char *name) {
    AUTO_TEXT Text out = {0};
    bool anchored = false, judged = false;
    size_t star_end = 0;

    for (const char *at = name; *at;) {
        Part part = next_part(name, at);
        add_fixed(&out, at, part.fixed);
        at += part.fixed;
        if (part.random == 0)
            continue;
        if (!judged)
            anchored = is_anchor(name, (size_t)(at - name));
        judged = true;

        /* tmp* or log* would cover far more than tmpk3jx9abq or log1234. */
        bool glued = part.fixed > 0, is_number = strspn(at, DIGITS) >= part.random;
        /* A long number varies in length, so it needs a star. Asking for its first digits keeps
         * that star from matching everything. */
        if (!anchored && is_number && part.random >= LONG_NUMBER) {
            add_each_byte(&out, at, LONG_NUMBER - 1);
            anchored = true;
        } else if (anchored && glued && is_number) {
            text_add(&out, "[0-9]");
        }
        if (anchored && (!glued || is_number))
            add_star(&out, &star_end);
        else
            add_each_byte(&out, at, part.random);
        at += part.random;
    }
    return string_copy(text_string(&out));
}

char *fold_last_word(const char *name) {
    AUTO_TEXT Text out = {0};
    size_t start = 0, length = 0;

    /* Short words are passed over, so that an extension such as .json is not taken for the last
     * word. */
    for (size_t at = 0; name[at];) {
        size_t found = word_length(name + at);
        if (found >= SHORTEST_RANDOM) {
            start = at;
            length = found;
        }
        at += found ? found : 1;
    }
    if (!is_anchor(name, start))
        return NULL;
    add_fixed(&out, name, start);
    text_add(&out, "*");
    add_fixed(&out, name + start + length, strlen(name + start + length));
    return string_copy(out.data);
}

char *fold_nothing(const char *name) {
    AUTO_TEXT Text out = {0};
    add_fixed(&out, name, strlen(name));
    return string_copy(text_string(&out));
}

char *fold_path(const char *path) {
    AUTO_FREE char *copy = string_copy(path);
    AUTO_TEXT Text out = {0};

    for (char *rest = copy, *name; (name = strsep(&rest, "/"));) {
        AUTO_FREE char *folded = fold_name(name);
        text_format(&out, "%s%s", folded, rest ? "/" : "");
    }
    return string_copy(text_string(&out));
}

char *fold_command(const Strings *arguments) {
    AUTO_FREE char *program = process_program(arguments), *script = process_script(arguments);

    if (!script)
        return *program ? fold_name(program) : NULL;
    AUTO_FREE char *folded = fold_name(script);
    return string_format("%s %s", program, folded);
}
