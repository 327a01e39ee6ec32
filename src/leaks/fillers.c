/* The largest entries at the top say little, since one directory such as pytest's holds all. The
 * largest files say little too, when a million small ones are to blame. So the tree is summed from
 * its leaves up. An entry that comes to a fair share of the whole is a filler, and is then left out
 * of the sums above it. Each filler is thus named as exactly as it can be, and nothing counts
 * twice. A first walk finds what the whole is, since the place may share its disk with others. */
#include "src/leaks/fillers.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/walk.h"
#include "src/leaks/leak.h"

/* What lies deeper counts for its directory at this depth. */
#define DEPTH_MAX 32

#define BLOCK_SIZE 512

/* An entry, with what has been summed of it so far. */
typedef struct {
    char *path;
    mode_t mode;
    Footprint footprint;
    bool has_fillers;
    char *example;           /* that of its heaviest entry, or else that entry itself */
    uint64_t example_weight; /* of that entry */
} Sum;

typedef struct {
    const FillerSearch *search;
    Store *store;
    Fillers *fillers;
    uint64_t least;          /* the weight that makes a filler */
    StringSet linked;        /* the inodes with several names that were counted */
    Sum open[DEPTH_MAX + 1]; /* the directories that the walk is in; the top is the first */
} Weighing;

static uint64_t weight_of(const FillerSearch *search, Footprint footprint) {
    return search->by_inodes ? footprint.inodes : footprint.bytes;
}

static void footprint_add(Footprint *sum, Footprint more) {
    sum->bytes += more.bytes;
    sum->inodes += more.inodes;
}

/* A tmpfs charges an inode for each name of a file. */
static Footprint footprint_of(Weighing *weighing, const struct statx *status) {
    char key[24];

    if (status->stx_nlink > 1 && !S_ISDIR(status->stx_mode)) {
        format_into(key, sizeof key, "%" PRIx64, (uint64_t)status->stx_ino);
        if (!string_set_add(&weighing->linked, key))
            return (Footprint){0, 1};
    }
    return (Footprint){status->stx_blocks * BLOCK_SIZE, 1};
}

static int add_to_total(const WalkEntry *entry, void *context) {
    Weighing *weighing = context;

    if (entry->step == WALK_FILE || entry->step == WALK_ENTER)
        footprint_add(&weighing->fillers->total, footprint_of(weighing, entry->status));
    return 0;
}

static const Origin *find_origin(const Weighing *weighing, const char *path) {
    const FillerSearch *search = weighing->search;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    Origin origin;

    if (!search->find_origin)
        return NULL;
    AUTO_FREE char *above = string_format("./%.*s", (int)(name - path), path);
    AUTO_CLOSE int parent = dir_open_at(search->top, above);
    if (parent < 0 || !search->find_origin(search->finder, parent, name, &origin))
        return NULL;
    return store_intern(weighing->store, &origin, sizeof origin);
}

/* Returns whether the entry is a filler. */
static bool note_if_filler(Weighing *weighing, const Sum *sum) {
    const uint64_t weight = weight_of(weighing->search, sum->footprint);
    Fillers *fillers = weighing->fillers;

    if (weight < weighing->least || fillers->count == FILLERS_MAX)
        return false;
    Filler *at = &fillers->items[fillers->count++];
    for (; at > fillers->items && weight_of(weighing->search, at[-1].footprint) < weight; at--)
        *at = at[-1];
    *at = (Filler){
        .name = store_string(weighing->store, sum->path),
        .type = file_type_name(sum->mode),
        .is_rest = sum->has_fillers,
        .footprint = sum->footprint,
        .example = store_string(weighing->store, sum->example),
        .origin = find_origin(weighing, sum->example ? sum->example : sum->path),
    };
    return true;
}

static void sum_free(Sum *sum) {
    release_memory(&sum->path);
    release_memory(&sum->example);
}

/* Frees `sum`. */
static void conclude(Weighing *weighing, Sum *sum, Sum *parent) {
    const uint64_t weight = weight_of(weighing->search, sum->footprint);
    const bool is_filler = note_if_filler(weighing, sum);

    parent->has_fillers |= is_filler || sum->has_fillers;
    if (!is_filler)
        footprint_add(&parent->footprint, sum->footprint);
    if (!is_filler && weight > parent->example_weight) {
        free(parent->example);
        parent->example = string_copy(sum->example ? sum->example : sum->path);
        parent->example_weight = weight;
    }
    sum_free(sum);
}

static int weigh(const WalkEntry *entry, void *context) {
    Weighing *weighing = context;
    const bool is_new = entry->step == WALK_FILE || entry->step == WALK_ENTER;

    if (entry->depth >= DEPTH_MAX) {
        if (is_new)
            footprint_add(&weighing->open[DEPTH_MAX].footprint,
                          footprint_of(weighing, entry->status));
        return 0;
    }
    Sum *parent = &weighing->open[entry->depth], *sum = parent + 1;
    if (is_new) {
        /* A directory that could not be entered was never left. */
        sum_free(sum);
        *sum = (Sum){string_format("%s%s%s", parent->path, *parent->path ? "/" : "", entry->name),
                     entry->status->stx_mode, footprint_of(weighing, entry->status)};
    }
    if (entry->step == WALK_FILE || entry->step == WALK_LEAVE)
        conclude(weighing, sum, parent);
    return 0;
}

const Fillers *fillers_find(const FillerSearch *search, Store *store) {
    Fillers *fillers = store_reserve(store, sizeof *fillers);
    Weighing weighing = {search, store, fillers, .open = {{string_copy(""), S_IFDIR}}};

    int r = walk_tree_unchanged(search->top, add_to_total, &weighing);
    string_set_free(&weighing.linked);
    /* Where few inodes are allowed, a single file would be a fair share, and is no explanation. */
    weighing.least = weight_of(search, fillers->total) / FILLERS_MAX + (search->by_inodes ? 2 : 1);
    if (r == 0)
        r = walk_tree_unchanged(search->top, weigh, &weighing);
    if (r == 0)
        note_if_filler(&weighing, &weighing.open[0]);
    string_set_free(&weighing.linked);
    for (size_t i = 0; i <= DEPTH_MAX; i++)
        sum_free(&weighing.open[i]);
    return r == 0 ? fillers : NULL;
}
