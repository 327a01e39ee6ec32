/* A report lists at most 100 leaks of a kind. If that is all of them, the list is read. Otherwise
 * its groups are, whose `sources` count all their leaks by origin. Known debt comes only as groups.
 * Groups in the reports of 0.2.0 have no sources; there the list is read, and then what each group
 * holds beyond it. */
#include "src/adopt/sightings.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "src/leaks/fold.h"

#define COMMAND_LINE_MAX 512 /* where a report cuts it */

typedef struct {
    const json_t *json;
    Text pattern;
    uint64_t unread; /* of its leaks */
} ReportGroup;

typedef struct {
    KindId kind;
    bool has_blame;
    SightingCallback *take;
    void *context;
    ReportGroup *groups;
    size_t group_count;
} Reader;

/* A sighting, and the memory of its strings. */
typedef struct {
    Sighting sighting;
    Text name, pattern, test, place;
} Draft;

static void draft_free(Draft *draft) {
    text_free(&draft->name);
    text_free(&draft->pattern);
    text_free(&draft->test);
    text_free(&draft->place);
}

#define AUTO_DRAFT __attribute__((cleanup(draft_free)))

KindId kind_of_pattern(const char *pattern, bool is_for_process) {
    if (is_for_process)
        return KIND_PROCESS;
    return is_rooted(pattern) ? KIND_OUTSIDE : KIND_FILE;
}

static bool read_path(const json_t *object, const char *key, Text *out) {
    return record_bytes(object, key, out) && out->length < PATH_MAX &&
           !string_ends_with(out->data, "/");
}

static void read_process(const json_t *process, Draft *draft) {
    const char *name = draft->sighting.process_name = record_string(process, "name");
    Strings arguments = {0};

    record_list(process, "command", &arguments);
    if (arguments.count == 0 && name)
        strings_add(&arguments, name);
    for (size_t i = 0; i < arguments.count && draft->name.length < COMMAND_LINE_MAX; i++)
        text_format(&draft->name, "%s%.*s", i > 0 ? " " : "", COMMAND_LINE_MAX, arguments.items[i]);
    AUTO_FREE char *folded = fold_command(&arguments);
    text_add(&draft->pattern, folded ? folded : "");
    strings_free(&arguments);
}

/* Reads a leak, or the example of a group, but for its origin. Returns false if it has no name. */
static bool read_leak(const Reader *reader, const json_t *leak, Draft *draft) {
    const LeakKind *kind = leak_kinds[reader->kind];
    double bytes = record_number(leak, "bytes");

    draft->sighting = (Sighting){
        .kind = reader->kind,
        .count = 1,
        .area = record_string(leak, "area"),
        .type = record_string(leak, "type"),
        .bytes = bytes < 0 ? -1 : (int64_t)bytes,
    };
    /* Unlike `path`, `name` starts with ~/ or ./ where it can, and so holds on any machine. */
    if (kind_debt_key(kind) == DEBT_PROCESS) {
        read_process(leak, draft);
    } else if (kind->keys.name) {
        if (!read_path(leak, kind->keys.name, &draft->name))
            return false;
        text_add(&draft->pattern, draft->name.data);
    } else if (!read_path(leak, record_string(leak, "name") ? "name" : "path", &draft->name)) {
        return false;
    } else if (kind_has_debt(kind)) {
        AUTO_FREE char *folded = fold_path(draft->name.data);
        text_add(&draft->pattern, folded);
    } else if (!record_bytes(leak, kind->allow_key, &draft->pattern)) {
        text_add(&draft->pattern, draft->name.data);
    }
    draft->sighting.name = text_string(&draft->name);
    draft->sighting.pattern = text_string(&draft->pattern);
    return true;
}

/* Reads what an origin and a source have in common. */
static void read_test_and_pid(const json_t *origin, Draft *draft) {
    double pid = record_number(origin, "pid");

    draft->test.length = draft->place.length = 0;
    draft->sighting.origin = (OriginKey){
        .test = record_bytes(origin, "test", &draft->test) ? draft->test.data : NULL,
        .pid = pid >= 1 && pid <= INT_MAX ? (pid_t)pid : 0,
    };
}

static void read_origin(const Reader *reader, const json_t *json, Draft *draft) {
    const json_t *frames = record_member(json, "stack");
    Origin origin;

    read_test_and_pid(json, draft);
    origin.test[0] = '\0';
    origin.pid = 0;
    origin.phase = PHASE_UNKNOWN;
    origin.stack.count = origin.stack.length = 0;
    for (Phase phase = PHASE_SETUP; phase <= PHASE_IMPORT; phase++)
        if (record_string_is(json, "phase", phase_names[phase]))
            origin.phase = phase;
    for (size_t i = 0; i < jansson.json_array_size(frames); i++) {
        const json_t *frame = jansson.json_array_get(frames, i);
        const unsigned line = (unsigned)record_count(frame, "line");
        AUTO_TEXT Text file = {0};
        if (!record_bytes(frame, "file", &file) ||
            !stack_add(&origin.stack, (Frame){file.data, line, ""}))
            break;
        if (i == 0)
            text_format(&draft->place, "%s:%u", file.data, line);
    }

    const OriginKey key = origin_key(&origin);
    draft->sighting.origin.shared = key.shared;
    draft->sighting.origin.site = key.site;
    draft->sighting.place = draft->place.length > 0 ? draft->place.data : NULL;
    /* Without --blame a process may name its test, but nothing tells a shared fixture from it. */
    draft->sighting.is_unblamed = !reader->has_blame && draft->sighting.origin.pid == 0;
}

static void read_source(const json_t *source, Draft *draft) {
    double site = record_number(source, "site");

    read_test_and_pid(source, draft);
    draft->sighting.origin.shared = json_is_true(record_member(source, "shared"));
    draft->sighting.origin.site = site >= 0 && site <= UINT32_MAX ? (uint32_t)site : 0;
    draft->sighting.place = record_bytes(source, "place", &draft->place) ? draft->place.data : NULL;
}

/* A report may have sharpened a group's pattern, so that it is not the name's own. */
static ReportGroup *group_of(const Reader *reader, const Sighting *leak) {
    ReportGroup *found = NULL;

    for (size_t i = 0; i < reader->group_count; i++) {
        ReportGroup *group = &reader->groups[i];
        if (group->unread == 0)
            continue;
        if (string_equal(group->pattern.data, leak->pattern))
            return group;
        if (!found && pattern_covers_name(group->pattern.data, leak->name))
            found = group;
    }
    return found;
}

static void read_list(Reader *reader, const json_t *list) {
    for (size_t i = 0; i < jansson.json_array_size(list); i++) {
        const json_t *leak = jansson.json_array_get(list, i);
        AUTO_DRAFT Draft draft = {0};
        if (!read_leak(reader, leak, &draft))
            continue;
        ReportGroup *group = group_of(reader, &draft.sighting);
        if (group) {
            group->unread--;
            draft.sighting.pattern = group->pattern.data;
        }
        read_origin(reader, record_member(leak, "origin"), &draft);
        reader->take(reader->context, &draft.sighting);
    }
}

static void open_groups(Reader *reader, const json_t *list) {
    reader->groups = must_have(calloc(jansson.json_array_size(list) + 1, sizeof(ReportGroup)));
    reader->group_count = jansson.json_array_size(list);
    for (size_t i = 0; i < reader->group_count; i++) {
        ReportGroup *group = &reader->groups[i];
        group->json = jansson.json_array_get(list, i);
        if (read_path(group->json, "pattern", &group->pattern))
            group->unread = record_count(group->json, "count");
    }
}

static void read_group(const Reader *reader, ReportGroup *group, bool was_known) {
    const json_t *sources = record_member(group->json, "sources");
    AUTO_DRAFT Draft draft = {0};
    Sighting *sighting = &draft.sighting;

    if (group->unread == 0 || !read_leak(reader, group->json, &draft))
        return;
    sighting->pattern = group->pattern.data;
    sighting->has_unlisted = record_count(group->json, "count") > 1;
    sighting->was_known = was_known;
    sighting->is_unblamed = !reader->has_blame;
    for (size_t i = 0; i < jansson.json_array_size(sources); i++) {
        const json_t *source = jansson.json_array_get(sources, i);
        sighting->count = record_count(source, "count");
        if (sighting->count == 0 || sighting->count > group->unread)
            break;
        group->unread -= sighting->count;
        read_source(source, &draft);
        reader->take(reader->context, sighting);
    }
    if (group->unread == 0)
        return;
    /* The origin of a group is that of its example, and says nothing of the others. */
    read_origin(reader, sighting->has_unlisted ? NULL : record_member(group->json, "origin"),
                &draft);
    sighting->count = group->unread;
    sighting->lacks_origins = sighting->has_unlisted;
    reader->take(reader->context, sighting);
}

/* Passes on what is unread of each group. */
static void close_groups(Reader *reader, bool was_known) {
    for (size_t i = 0; i < reader->group_count; i++) {
        read_group(reader, &reader->groups[i], was_known);
        text_free(&reader->groups[i].pattern);
    }
    release_memory(&reader->groups);
    reader->group_count = 0;
}

static const json_t *section_of(const json_t *report, const KindKeys *keys) {
    return keys->at_top ? report : record_member(report, "leaks");
}

bool report_has_kind(const json_t *report, KindId kind) {
    const KindKeys *keys = &leak_kinds[kind]->keys;
    const json_t *section = section_of(report, keys);

    return record_number(section, keys->count) >= 0 ||
           (!keys->list_never_null && json_is_array(record_member(section, keys->list)));
}

SearchExtent sightings_read(const json_t *report, KindId kind, SightingCallback *take,
                            void *context) {
    const KindKeys *keys = &leak_kinds[kind]->keys;
    const json_t *section = section_of(report, keys), *blame = record_member(report, "blame");
    const json_t *list = record_member(section, keys->list);
    const json_t *groups = record_member(section, keys->groups);
    const json_t *known = record_member(record_member(report, "debt"), "known");
    Reader reader = {kind, json_is_object(blame), take, context};

    if (!report_has_kind(report, kind))
        return SEARCH_NOT_MADE;
    open_groups(&reader, record_member(known, keys->groups));
    close_groups(&reader, true);

    bool complete = record_number(section, keys->count) <= (double)jansson.json_array_size(list);
    if (!complete) {
        open_groups(&reader, groups);
        complete = reader.group_count > 0 && record_number(section, keys->ungrouped) == 0;
    }
    if (reader.group_count == 0 || !record_member(reader.groups[0].json, "sources"))
        read_list(&reader, list);
    close_groups(&reader, false);

    complete &= record_count(known, keys->ungrouped) == 0;
    if (leak_kinds[kind]->needs_blame)
        complete &= !json_is_false(record_member(blame, "complete"));
    return complete ? SEARCH_COMPLETE : SEARCH_PARTIAL;
}

static bool covers_process(const char *pattern, const Sighting *sighting) {
    AUTO_FREE char *copy = string_copy(sighting->name);
    Strings arguments = {0};

    for (char *rest = copy, *word; (word = strsep(&rest, " "));)
        strings_add(&arguments, word);
    bool covers = pattern_covers_process(pattern, &arguments);
    strings_free(&arguments);
    return covers || (sighting->process_name && fnmatch(pattern, sighting->process_name, 0) == 0);
}

/* A pattern may name a file in a private area by its whole path. */
static bool covers_path(const char *pattern, const Sighting *sighting, const char *path) {
    for (Area area = 0; sighting->area && is_rooted(pattern) && area < AREA_COUNT; area++) {
        const AreaInfo *info = &area_info[area];
        if (info->prefix && string_equal(info->name, sighting->area)) {
            AUTO_FREE char *rooted = string_format("%s%s", info->prefix, path);
            return pattern_covers_name(pattern, rooted);
        }
    }
    /* Most patterns differ in their first bytes, which is quick to see. */
    return strncmp(pattern, path, strcspn(pattern, "*?[\\")) == 0 &&
           pattern_covers_name(pattern, path);
}

bool sighting_is_touched_by(const char *pattern, const Sighting *sighting) {
    if (kind_debt_key(leak_kinds[sighting->kind]) == DEBT_PROCESS)
        return string_equal(pattern, sighting->pattern) || covers_process(pattern, sighting);
    return covers_path(pattern, sighting, sighting->name);
}

/* All that is known of unlisted names is that their pattern matches them. So job-* and j* cover the
 * pattern job-*, and job-1* does not, even if it covers the one name that is known. */
bool sighting_is_covered_by(const char *pattern, const void *context) {
    const Sighting *sighting = context;

    if (string_equal(pattern, sighting->pattern))
        return true;
    return sighting_is_touched_by(pattern, sighting) &&
           (!sighting->has_unlisted || kind_debt_key(leak_kinds[sighting->kind]) == DEBT_PROCESS ||
            covers_path(pattern, sighting, sighting->pattern));
}

Charge sighting_charge(const Sighting *sighting) {
    bool is_process = kind_debt_key(leak_kinds[sighting->kind]) == DEBT_PROCESS;

    return (Charge){sighting->count, sighting->is_unblamed ? (OriginKey){0} : sighting->origin,
                    is_process ? NULL : sighting->name, sighting_is_covered_by, sighting};
}
