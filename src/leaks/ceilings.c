/* Leaks come one at a time and in any order, and each is answered at once, since a run cannot keep
 * them all. The order may decide which of too many leaks is called new, but not whether one is. */
#include "src/leaks/ceilings.h"

#include <inttypes.h>
#include <string.h>

#include "src/leaks/match.h"

typedef struct {
    char *name;
    uint64_t ceiling, used;
} Account;

/* All the lines of one pattern. */
typedef struct {
    char *pattern;
    uint64_t of_scope[DEBT_OF_TEST + 1]; /* for DEBT_OF_TEST, the sum over the tests */
    Map tests, programs;                 /* of Account */

    uint64_t used_of_tests, used_of_run, used_blindly;
    Repeats shared, workers;
    StringSet directories; /* that the pattern names, and that are paid for */
} Ceiling;

static uint64_t least(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

bool phase_is_shared(Phase phase) {
    return phase == PHASE_SHARED_SETUP || phase == PHASE_SHARED_TEARDOWN || phase == PHASE_IMPORT;
}

/* A fixture is known by its whole stack, since two may call the same helper. The outer frames of
 * other code belong to whichever test or module needed it first, so there only the innermost one
 * counts. */
static uint32_t site_of(const Origin *origin) {
    bool is_fixture = phase_is_shared(origin->phase) && origin->phase != PHASE_IMPORT;
    size_t frames = is_fixture ? origin->stack.count : least(origin->stack.count, 1);
    uint32_t hash = HASH_START;

    for (size_t i = 0; i < frames; i++) {
        const Frame frame = stack_at(&origin->stack, i);
        hash = hash_bytes(hash_bytes(hash, frame.file, strlen(frame.file)), &frame.line,
                          sizeof frame.line);
    }
    return frames > 0 ? hash | 1 : 0;
}

OriginKey origin_key(const Origin *origin) {
    if (!origin)
        return (OriginKey){0};
    return (OriginKey){*origin->test ? origin->test : NULL, phase_is_shared(origin->phase),
                       origin->pid, site_of(origin)};
}

uint64_t repeats_add(Repeats *repeats, const OriginKey *origin, bool by_test, uint32_t run,
                     uint64_t count, uint64_t ceiling) {
    /* Without a stack or a phase, nothing shows that two processes ran the same code. */
    pid_t pid = origin->site || origin->shared ? origin->pid : 0;
    const char *test = by_test && origin->site && origin->test ? origin->test : "";
    AUTO_FREE char *site_name = string_format("%" PRIx32, origin->site);
    AUTO_FREE char *name = string_format("%s %" PRIu32 " %d %s", site_name, run, (int)pid, test);
    Account *site = map_obtain(&repeats->sites, site_name, sizeof *site);
    Account *occasion = map_obtain(&repeats->occasions, name, sizeof *occasion);

    count = least(count, (site->used - occasion->used) + (ceiling - repeats->total));
    occasion->used += count;
    if (occasion->used > site->used) {
        repeats->total += occasion->used - site->used;
        site->used = occasion->used;
    }
    return count;
}

void repeats_free(Repeats *repeats) {
    map_free(&repeats->sites, NULL);
    map_free(&repeats->occasions, NULL);
    *repeats = (Repeats){0};
}

void ceilings_add(Ceilings *ceilings, const Debt *debt) {
    Ceiling *ceiling = map_obtain(&ceilings->patterns, debt->pattern, sizeof *ceiling);
    Map *owners = debt->scope == DEBT_OF_TEST ? &ceiling->tests : &ceiling->programs;
    Account *owner = debt->owner ? map_obtain(owners, debt->owner, sizeof *owner) : NULL;
    uint64_t before = owner ? owner->ceiling : ceiling->of_scope[debt->scope];
    uint64_t more = debt->count - least(debt->count, before);

    ceiling->of_scope[debt->scope] += more;
    if (owner)
        owner->ceiling += more;
    ceilings->is_sorted = false;
}

static uint64_t take(uint64_t *used, uint64_t ceiling, uint64_t count) {
    count = least(count, ceiling - *used);
    *used += count;
    return count;
}

/* A leak whose test is unknown may be that of any test, so it draws on their sum. */
static uint64_t take_from_tests(Ceiling *ceiling, const OriginKey *origin, uint64_t count) {
    Account *test = origin->test ? map_find(&ceiling->tests, origin->test) : NULL;

    if (origin->test)
        count = test ? take(&test->used, test->ceiling, count) : 0;
    return take(&ceiling->used_of_tests, ceiling->of_scope[DEBT_OF_TEST], count);
}

/* Where a pattern has a line for each worker, the one for the run adds to it. Otherwise the order
 * of the leaks would decide which of them use up which line. */
static uint64_t take_from_anyones(Ceiling *ceiling, const OriginKey *origin, uint64_t count,
                                  const char *program) {
    const Account *own = program ? map_find(&ceiling->programs, program) : NULL;
    uint64_t of_run = ceiling->of_scope[DEBT_OF_RUN] + (own ? own->ceiling : 0);
    uint64_t of_worker = ceiling->of_scope[DEBT_OF_WORKER];

    if (of_worker == 0 || origin->pid == 0)
        return take(&ceiling->used_of_run, of_run, count);
    return repeats_add(&ceiling->workers, origin, origin->shared, 0, count, of_worker + of_run);
}

/* Returns how many fit. Each leak tries the lines in turn, the most particular first. */
static uint64_t take_from(Ceiling *ceiling, const OriginKey *origin, uint64_t count,
                          const Ceilings *all) {
    const uint64_t shared = ceiling->of_scope[DEBT_OF_SHARED_CODE];
    uint64_t left = count;

    if (origin->pid == 0 && !origin->test)
        left -= take(&ceiling->used_blindly,
                     (shared + ceiling->of_scope[DEBT_OF_WORKER]) * all->cpus, left);
    if (origin->shared && shared > 0)
        left -= repeats_add(&ceiling->shared, origin, true, 0, left, shared);
    /* Shared code has the name of the first test that needed it, and its debt may have been
     * recorded under that name by a run that could not tell the two apart. */
    if (!origin->shared || origin->test)
        left -= take_from_tests(ceiling, origin, left);
    left -= take_from_anyones(ceiling, origin, left, all->program);
    return count - left;
}

size_t pattern_directory_length(const char *pattern, const char *path) {
    AUTO_FREE char *copy = string_copy(path);

    for (char *slash = strchr(copy, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (pattern_covers_name(pattern, copy))
            return (size_t)(slash - copy);
        *slash = '/';
    }
    return 0;
}

/* A directory that was one leak in the first run is old in the second, which then shows each file
 * that any test writes in it. Those are the same one leak. */
static uint64_t charge_to(Ceiling *ceiling, const Charge *charge, uint64_t count,
                          const Ceilings *all) {
    size_t length = charge->path ? pattern_directory_length(ceiling->pattern, charge->path) : 0;
    if (length == 0)
        return take_from(ceiling, &charge->origin, count, all);

    AUTO_FREE char *directory = must_have(strndup(charge->path, length));
    if (!string_set_has(&ceiling->directories, directory) &&
        take_from(ceiling, &(OriginKey){0}, 1, &(Ceilings){1, all->program}) == 0)
        return 0;
    string_set_add(&ceiling->directories, directory);
    return count;
}

static int narrowness(const char *pattern) {
    int weight = 0;

    for (const char *at = pattern; *at; at++)
        weight += *at == '*' ? -1 : *at == '?' ? 1 : 2;
    return weight;
}

/* More fixed text comes first: upload-*.png before upload-*, and cache/v2 before cache. */
static int compare_patterns(const void *a, const void *b) {
    const char *x = (*(Ceiling *const *)a)->pattern, *y = (*(Ceiling *const *)b)->pattern;
    int order = narrowness(y) - narrowness(x);
    return order != 0 ? order : strcmp(x, y);
}

/* Goes through the patterns that cover the charge. `*index` must be 0 at first. */
static Ceiling *next_to_cover(Ceilings *ceilings, const Charge *charge, size_t *index) {
    if (!ceilings->is_sorted)
        map_sort(&ceilings->patterns, compare_patterns);
    ceilings->is_sorted = true;
    while (*index < ceilings->patterns.count) {
        Ceiling *ceiling = ceilings->patterns.items[(*index)++];
        if (charge->is_covered_by(ceiling->pattern, charge->context))
            return ceiling;
    }
    return NULL;
}

Receipt ceilings_charge(Ceilings *ceilings, const Charge *charge) {
    Receipt receipt = {0};
    size_t index = 0;

    for (Ceiling *ceiling;
         receipt.known < charge->count && (ceiling = next_to_cover(ceilings, charge, &index));) {
        uint64_t known = charge_to(ceiling, charge, charge->count - receipt.known, ceilings);
        if (!receipt.pattern || known > 0)
            receipt.pattern = ceiling->pattern;
        receipt.known += known;
    }
    return receipt;
}

const char *ceilings_find(Ceilings *ceilings, const Charge *charge) {
    const Ceiling *ceiling = next_to_cover(ceilings, charge, &(size_t){0});
    return ceiling ? ceiling->pattern : NULL;
}

static void reset(Ceiling *ceiling) {
    for (size_t i = 0; i < ceiling->tests.count; i++)
        ((Account *)ceiling->tests.items[i])->used = 0;
    ceiling->used_of_tests = ceiling->used_of_run = ceiling->used_blindly = 0;
    repeats_free(&ceiling->shared);
    repeats_free(&ceiling->workers);
    string_set_free(&ceiling->directories);
}

void ceilings_reset(Ceilings *ceilings) {
    for (size_t i = 0; i < ceilings->patterns.count; i++)
        reset(ceilings->patterns.items[i]);
}

static void release_ceiling(void *item) {
    reset(item);
    map_free(&((Ceiling *)item)->tests, NULL);
    map_free(&((Ceiling *)item)->programs, NULL);
}

void ceilings_free(Ceilings *ceilings) {
    map_free(&ceilings->patterns, release_ceiling);
}
