#include "src/kinds/to_json.h"

#include "src/kinds/show.h"

static json_t *leak_to_json(const LeakKind *kind, const Leak *leak, bool in_full) {
    json_t *object = jansson.json_object();

    kind->to_json(leak, in_full, object);
    jansson_set(object, "origin", origin_to_json(leak->origin));
    return object;
}

static void add_tests(const TestCounts *tests, json_t *list) {
    for (size_t i = 0; i < tests->count; i++) {
        const TestCount *test = &tests->items[i];
        json_t *object = jansson.json_object();
        jansson_set_text(object, "test", string_unless_empty(test->test));
        jansson_set_text(object, "phase", phase_names[test->phase]);
        jansson_set(object, "count", jansson_count_if(true, test->count));
        jansson.json_array_append_new(list, object);
    }
}

static json_t *sources_to_json(const SourceCounts *sources) {
    json_t *list = jansson.json_array();

    for (size_t i = 0; i < sources->count; i++) {
        const SourceCount *source = &sources->items[i];
        const OriginKey *origin = &source->origin;
        AUTO_FREE char *place =
            source->file ? string_format("%s:%u", source->file, source->line) : NULL;
        json_t *object = jansson.json_object();
        jansson_set_text(object, "test", origin->test);
        jansson_set(object, "shared", jansson_boolean(origin->shared));
        jansson_set(object, "pid", jansson_count_if(origin->pid > 0, (uint64_t)origin->pid));
        jansson_set_text(object, "place", place);
        jansson_set(object, "site", jansson_count_if(origin->site != 0, origin->site));
        jansson_set(object, "count", jansson_count_if(true, source->count));
        jansson.json_array_append_new(list, object);
    }
    return list;
}

static json_t *group_to_json(const LeakKind *kind, const LeakGroup *group) {
    json_t *object = leak_to_json(kind, group->example, false), *tests = jansson.json_array();

    jansson_set_text(object, "pattern", string_unless_empty(group->pattern));
    jansson_set(object, "count", jansson_count_if(true, group->count));
    add_tests(&group->tests, tests);
    jansson_set(object, "tests", tests);
    jansson_set(object, "sources", sources_to_json(&group->sources));
    return object;
}

/* Returns the list, which belongs to `object`. */
static json_t *set_list(json_t *object, const char *key, bool exists) {
    json_t *list = exists ? jansson.json_array() : jansson.json_null();

    jansson_set(object, key, list);
    return list;
}

void leak_set_to_json(const LeakKind *kind, const LeakSet *set, json_t *object) {
    const KindKeys *keys = &kind->keys;
    bool counted = set->extent >= SEARCH_PARTIAL;
    bool has_lists = counted || set->count > 0 || keys->list_never_null;

    jansson_set(object, keys->count, jansson_count_if(counted, set->count));
    json_t *listed = set_list(object, keys->list, has_lists);
    for (size_t i = 0; i < set->listed_count; i++)
        jansson.json_array_append_new(listed, leak_to_json(kind, set->listed[i], true));

    json_t *groups = set_list(object, keys->groups, has_lists);
    for (size_t i = 0; i < set->by_pattern.count; i++)
        jansson.json_array_append_new(groups, group_to_json(kind, &set->by_pattern.items[i]));
    jansson_set(object, keys->ungrouped, jansson_count_if(counted, set->by_pattern.rest));
    add_tests(&set->by_test, set_list(object, keys->tests, has_lists));
}

void known_leaks_to_json(const LeakKind *kind, const LeakSet *set, json_t *object) {
    const LeakGroups *known = set->known ? &set->known->by_pattern : NULL;

    if (!known)
        return;
    jansson_set(object, kind->keys.count, jansson_count_if(true, set->known->count));
    json_t *groups = set_list(object, kind->keys.groups, true);
    for (size_t i = 0; i < known->count; i++)
        jansson.json_array_append_new(groups, group_to_json(kind, &known->items[i]));
    jansson_set(object, kind->keys.ungrouped, jansson_count_if(true, known->rest));
}
