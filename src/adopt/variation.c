/* Names that each came only once are sorted into families of those that look alike. A family is one
 * leak with a random name if it got new members in two runs of the same tests, or in any three
 * runs. There are several senses of "alike", and the strictest is tried first. */
#include "src/adopt/variation.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "base/random.h"
#include "src/leaks/fold.h"

#define ENOUGH_TO_GENERALIZE 3 /* names or runs; fewer may agree by chance */
#define SHORT_HEX_MAX 5        /* fold_name knows longer ones for random */
#define SHORTEST_RANDOM 6      /* mkstemp's XXXXXX */
#define GLUED_PREFIX 3
#define SEPARATORS "-_."

typedef struct {
    char *key;
    Guess **members; /* in the order of their runs */
    size_t count;
} Family;

static const Sighting *first_of(const Guess *guess) {
    return guess->sightings.items[0];
}

static const char *name_of(const Guess *guess) {
    return path_name(first_of(guess)->name);
}

static bool is_one_name(const Guess *guess) {
    for (size_t i = 0; i < guess->sightings.count; i++) {
        const Sighting *sighting = guess->sightings.items[i];
        if (sighting->has_unlisted || !string_equal(sighting->name, first_of(guess)->name))
            return false;
    }
    return true;
}

static bool is_of_one_run(const Guess *guess) {
    return guess->sightings.items[guess->sightings.count - 1]->run == first_of(guess)->run;
}

bool guess_came_back(const Guess *guess) {
    return !is_of_one_run(guess) && is_one_name(guess);
}

/* `name` in the folded directory of the guess. */
static char *beside(const Guess *guess, const char *name) {
    return string_format("%.*s%s", (int)(path_name(guess->pattern) - guess->pattern),
                         guess->pattern, name);
}

static size_t stem_length(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot && strlen(dot) <= SHORTEST_RANDOM ? (size_t)(dot - name) : strlen(name);
}

/* Names of one length and extension are alike if they agree in their first `fixed` bytes. */
static char *shape_of(const char *name, size_t fixed) {
    size_t stem = stem_length(name);

    if (stem < fixed + SHORTEST_RANDOM)
        return NULL;
    return string_format("%.*s %zu %s", (int)fixed, name, stem, name + stem);
}

/* Each of these gives the key of a name's family, allocated, or NULL. */

static char *by_first_word(const char *name) {
    size_t dots = strspn(name, ".");
    return shape_of(name, dots + strcspn(name + dots, SEPARATORS) + 1);
}

static char *by_first_letters(const char *name) {
    return shape_of(name, GLUED_PREFIX);
}

static char *by_length(const char *name) {
    return shape_of(name, 0);
}

/* Each of these gives the pattern for the names of a family, allocated, or NULL. */

static char *star_for_last_word(const Family *family) {
    return fold_last_word(name_of(family->members[0]));
}

static char *pattern_around(const char *name, size_t fixed) {
    AUTO_FREE char *head = must_have(strndup(name, fixed));
    AUTO_FREE char *prefix = fold_nothing(head), *suffix = fold_nothing(name + stem_length(name));
    AUTO_TEXT Text pattern = {0};

    text_add(&pattern, prefix);
    if (fixed > 2 && strchr(SEPARATORS, name[fixed - 1]))
        text_add(&pattern, "*");
    else
        for (size_t i = fixed; i < stem_length(name); i++)
            text_add(&pattern, "?");
    return string_format("%s%s", pattern.data, suffix);
}

/* Random parts may start alike by chance, so what the names share is cut back to a separator, or
 * else to where a random part of a usual length would start. */
static char *common_start(const Family *family) {
    const char *name = name_of(family->members[0]);
    const size_t stem = stem_length(name);
    size_t shared = stem - SHORTEST_RANDOM;

    for (size_t i = 1; i < family->count; i++) {
        size_t agreed = 0;
        while (agreed < shared && name_of(family->members[i])[agreed] == name[agreed])
            agreed++;
        shared = agreed;
    }
    for (size_t fixed = shared; fixed > 2; fixed--)
        if (strchr(SEPARATORS, name[fixed - 1]))
            return pattern_around(name, fixed);
    return pattern_around(name, shared - (shared > GLUED_PREFIX ? (stem - shared) % 2 : 0));
}

/* Words of one length have too little in common, unless one of them looks random throughout. */
static char *length_alone(const Family *family) {
    for (size_t i = 0; i < family->count; i++)
        if (path_name(family->members[i]->pattern)[0] == '?')
            return pattern_around(name_of(family->members[i]), 0);
    return NULL;
}

static const struct {
    char *(*key_of)(const char *name);
    char *(*pattern_of)(const Family *family);
} likenesses[] = {
    {fold_last_word, star_for_last_word},
    {by_first_word, common_start},
    {by_first_letters, common_start},
    {by_length, length_alone},
};

static bool is_shown_to_vary(const Family *family, const PastRuns *past) {
    const uint32_t first = first_of(family->members[0])->run;
    const uint32_t last = first_of(family->members[family->count - 1])->run;

    for (size_t i = 1; i < family->count; i++) {
        uint32_t run = first_of(family->members[i])->run;
        if (run != first && run != last)
            return true;
    }
    return first != last && past_runs_at(past, first)->command->selection ==
                                past_runs_at(past, last)->command->selection;
}

static void release_family(void *item) {
    free(((Family *)item)->members);
}

static void correct_families(const Map *guesses, const PastRuns *past, size_t likeness) {
    Map families = {0};

    for (size_t i = 0; i < guesses->count; i++) {
        Guess *guess = guesses->items[i];
        if (guess->corrected || !is_of_one_run(guess) || !is_one_name(guess))
            continue;
        AUTO_FREE char *alike = likenesses[likeness].key_of(name_of(guess));
        if (!alike)
            continue;
        AUTO_FREE char *key = beside(guess, alike);
        Family *family = map_obtain(&families, key, sizeof *family);
        family->members = array_grow(family->members, family->count, sizeof(Guess *));
        family->members[family->count++] = guess;
    }
    for (size_t i = 0; i < families.count; i++) {
        const Family *family = families.items[i];
        AUTO_FREE char *pattern =
            is_shown_to_vary(family, past) ? likenesses[likeness].pattern_of(family) : NULL;
        for (size_t k = 0; pattern && k < family->count; k++)
            family->members[k]->corrected = beside(family->members[k], pattern);
    }
    map_free(&families, release_family);
}

/* The length of its names if they are all short hexadecimal numbers, and came once; else 0. */
static size_t hex_length(const Guess *guess) {
    size_t length = strlen(name_of(guess));

    for (size_t i = 0; i < guess->sightings.count; i++) {
        const char *name = path_name(guess->sightings.items[i]->name);
        if (strspn(name, HEX_DIGITS) != length || name[length])
            return 0;
    }
    return is_of_one_run(guess) && length <= SHORT_HEX_MAX ? length : 0;
}

/* One name such as 3e57 is too short to be told from a word, but several are random numbers. */
static void correct_short_hex_names(const Map *guesses) {
    size_t with_digit_and_letter = 0;

    for (size_t i = 0; i < guesses->count; i++) {
        const char *name = name_of(guesses->items[i]);
        with_digit_and_letter += hex_length(guesses->items[i]) > 0 && strpbrk(name, "0123456789") &&
                                 strpbrk(name, "abcdef");
    }
    for (size_t i = 0; with_digit_and_letter >= ENOUGH_TO_GENERALIZE && i < guesses->count; i++) {
        Guess *guess = guesses->items[i];
        AUTO_TEXT Text pattern = {0};
        for (size_t length = hex_length(guess); length > 0; length--)
            text_add(&pattern, "[0-9a-f]");
        if (pattern.data)
            guess->corrected = beside(guess, pattern.data);
    }
}

void guesses_correct(Map *guesses, const PastRuns *past) {
    if (guesses->count == 0 || !kind_has_paths(leak_kinds[first_of(guesses->items[0])->kind]))
        return;
    correct_short_hex_names(guesses);
    for (size_t likeness = 0; likeness < COUNT_OF(likenesses); likeness++)
        correct_families(guesses, past, likeness);
}
