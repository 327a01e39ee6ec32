#include "src/toolchains/presets.h"

#include <stdlib.h>
#include <string.h>

#include "base/escape.h"
#include "base/path.h"
#include "src/options/payload_variables.h"

typedef struct {
    char decimal[12], base36[8];
} Uid;

static Uid spell_uid(uid_t uid) {
    char digits[8] = "", *at = digits + sizeof digits - 1;
    Uid spelt;

    format_into(spelt.decimal, sizeof spelt.decimal, "%u", uid);
    do
        *--at = "0123456789abcdefghijklmnopqrstuvwxyz"[uid % 36];
    while ((uid /= 36) > 0);
    format_into(spelt.base36, sizeof spelt.base36, "%s", at);
    return spelt;
}

static void add_temporary(const char *list, const Uid *uid, Strings *patterns) {
    for (Word word = {0}; word_next(list, &word);) {
        AUTO_FREE char *pattern = memmem(word.start, word.length, "{uid36}", strlen("{uid36}"))
                                      ? word_fill(word, "{uid36}", uid->base36)
                                      : word_fill(word, "{uid}", uid->decimal);
        strings_add(patterns, pattern);
    }
}

void presets_list_temporary(const Toolchains *recognised, uid_t uid, Strings *patterns) {
    const Uid spelt = spell_uid(uid);

    for (size_t i = 0; i < toolchain_count; i++)
        add_temporary(toolchain_table[i].temporary_files, &spelt, patterns);
    for (size_t i = 0; i < recognised->count; i++)
        add_temporary(recognised->items[i].toolchain->vague_files, &spelt, patterns);
}

void presets_list_caches(const Toolchains *recognised, uid_t uid, Strings *patterns) {
    Strings all = {0};

    presets_list_temporary(recognised, uid, &all);
    for (size_t i = 0; i < all.count; i++)
        if (!string_equal(all.items[i], PYTEST_DIRECTORIES))
            strings_add(patterns, all.items[i]);
    strings_free(&all);
}

/* `prefix` goes before each word. */
static void add_words(const char *prefix, const char *list, Strings *patterns) {
    for (Word word = {0}; word_next(list, &word);) {
        AUTO_FREE char *pattern = string_format("%s%.*s", prefix, (int)word.length, word.start);
        strings_add(patterns, pattern);
    }
}

static void add_store(const ToolStore *store, const char *glob, Strings *patterns) {
    AUTO_FREE char *prefix = path_join(glob, "");

    if (store->contents)
        add_words(prefix, store->contents, patterns);
    else
        strings_add(patterns, glob);
}

/* Where the store's variable has moved it, allocated; or NULL. */
static char *find_moved(const ToolStore *store, const Options *options, const char *directory) {
    const char *value = store->variable ? environment_get(options, store->variable) : NULL;

    if (!value || (value[0] != '/' && !directory))
        return NULL;
    /* GOPATH is a list, and Go writes only to the first of its directories. */
    AUTO_FREE char *path = must_have(
        strndup(value, strcspn(value, string_equal(store->variable, "GOPATH") ? ":" : "")));
    return path_resolve_by_name(directory ? directory : "/", path);
}

/* With UV_CACHE_DIR=/tmp, a preset for the whole cache would hide every leak in /tmp. */
static bool holds_more_than_a_cache(const char *path, const Options *options,
                                    const char *directory) {
    const char *watched[] = {"/tmp", "/var/tmp", "/dev/shm", directory,
                             environment_get(options, "HOME")};

    for (size_t i = 0; i < COUNT_OF(watched); i++)
        if (watched[i] && path_beneath(watched[i], path))
            return true;
    return false;
}

void presets_list_stores(const Options *options, const char *directory, Strings *patterns) {
    for (size_t i = 0; i < toolchain_count; i++)
        for (size_t k = 0; k < STORES_MAX; k++) {
            const ToolStore *store = &toolchain_table[i].stores[k];
            AUTO_FREE char *moved = find_moved(store, options, directory);
            AUTO_TEXT Text glob = {0};

            /* A part of the suite may not see the variable, so the usual place stays. */
            if (store->usual)
                add_store(store, store->usual, patterns);
            if (!moved || (!store->contents && holds_more_than_a_cache(moved, options, directory)))
                continue;
            escape_glob(&glob, moved);
            add_store(store, glob.data, patterns);
        }
}

void presets_list_daemons(const Toolchains *recognised, Strings *patterns) {
    for (size_t i = 0; i < recognised->count; i++)
        add_words("", recognised->items[i].toolchain->daemons, patterns);
}
