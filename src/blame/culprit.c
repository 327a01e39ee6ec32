#include "src/blame/culprit.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/walk.h"

/* How many entries of one directory are looked at, and how deep. */
#define ENTRIES_MAX 1000
#define DEPTH_MAX 32

/* A directory that the walk is in. */
typedef struct {
    const Directory *directory;
    const CallOrigin *maker;
    bool has_entries;
} Level;

typedef struct {
    const Records *records;
    Level levels[DEPTH_MAX + 1]; /* the leaked directory is the first */
    size_t entries;
    char makers_test[TEST_NAME_SIZE];
    const CallOrigin *culprit;
    char culprits_test[TEST_NAME_SIZE];
} Search;

static bool is_of_test(const CallOrigin *call, const char *test) {
    Origin origin;
    call_origin_describe(call, &origin);
    return string_equal(origin.test, test);
}

/* For a file or an empty directory, which `maker` has made in levels[depth]. */
static int weigh(Search *search, size_t depth, const CallOrigin *maker) {
    Origin origin;

    call_origin_describe(maker, &origin);
    if (!origin.test[0])
        return 0;
    if (string_equal(origin.test, search->makers_test)) {
        search->culprit = NULL;
        return -ECANCELED;
    }
    if (search->culprit && strcmp(origin.test, search->culprits_test) >= 0)
        return 0;
    /* If the test made a directory of its own around the file, that is what it forgot. */
    for (; depth > 0 && is_of_test(search->levels[depth].maker, origin.test); depth--)
        maker = search->levels[depth].maker;
    search->culprit = maker;
    format_into(search->culprits_test, sizeof search->culprits_test, "%s", origin.test);
    return 0;
}

static int visit(const WalkEntry *entry, void *context) {
    Search *search = context;
    Level *level = &search->levels[entry->depth];

    if (entry->step == WALK_LEAVE)
        return level[1].has_entries ? 0 : weigh(search, entry->depth, level[1].maker);
    level->has_entries = true;
    if (++search->entries > ENTRIES_MAX)
        return -ECANCELED;
    if (entry->step == WALK_BARRED)
        return 0;

    FileState state = file_state_of(entry->status);
    const CallOrigin *maker =
        record_culprit(directory_record(level->directory, entry->name), &state);
    if (entry->step == WALK_FILE)
        return weigh(search, entry->depth, maker);
    if (entry->depth == DEPTH_MAX)
        return WALK_SKIP;
    level[1] = (Level){records_directory(search->records, state.id), maker};
    return 0;
}

/* Such a directory would be left whatever the tests did in it. */
static bool is_for_many_tests(const Origin *origin) {
    return !origin->test[0] || origin->phase == PHASE_SHARED_SETUP ||
           origin->phase == PHASE_SHARED_TEARDOWN || origin->phase == PHASE_IMPORT;
}

const CallOrigin *culprit_of_directory(const Records *records, int parent, const char *name,
                                       const CallOrigin *maker) {
    Search search = {records};
    Origin origin;
    FileId id;

    if (file_id_at(parent, name, &id) < 0 ||
        !(search.levels[0].directory = records_directory(records, id)))
        return maker;
    call_origin_describe(maker, &origin);
    if (origin_is_known(&origin) && is_for_many_tests(&origin))
        return maker;
    format_into(search.makers_test, sizeof search.makers_test, "%s", origin.test);

    AUTO_CLOSE int top = dir_open_at(parent, name);
    if (top >= 0)
        (void)walk_tree_unchanged(top, visit, &search);
    return search.culprit ? search.culprit : maker;
}
