#include "src/adopt/config_lines.h"

#include <stdlib.h>
#include <string.h>

#include "base/random.h"
#include "src/options/config.h"
#include "src/options/config_line.h"

#define OLD_DEBT_MARK "known debt since "
#define DATE_LENGTH 10
#define HASH_LENGTH 8

void config_lines_add(ConfigLines *lines, ConfigLine *line) {
    lines->items = array_grow(lines->items, lines->count, sizeof(ConfigLine *));
    lines->items[lines->count++] = line;
}

bool config_line_is_own(const ConfigLine *line) {
    return !line->in_defaults_section && !line->in_defaults_file;
}

/* Returns what follows the hashes, or NULL if the comment does not mark debt. A person may well
 * write "known debt since March", so only the whole form counts. */
static const char *read_old_debt(const char *comment, ConfigLine *line) {
    const char *at = string_after(comment, OLD_DEBT_MARK);

    if (!at || strspn(at, "0123456789-") != DATE_LENGTH || !string_after(at + DATE_LENGTH, " ["))
        return NULL;
    at += DATE_LENGTH + strlen(" ");
    do {
        at++;
        if (line->command_count == OLD_DEBT_COMMANDS_MAX || strspn(at, HEX_DIGITS) != HASH_LENGTH)
            return NULL;
        line->commands[line->command_count++].hash = (uint32_t)strtoul(at, NULL, 16);
        at += HASH_LENGTH;
    } while (*at == ' ');
    return *at == ']' ? at + strspn(at, "]: ") : NULL;
}

static void read_allow(const ConfigReader *reader, DebtKey key, ConfigLine *line) {
    bool may_be_debt = reader->comment && config_line_is_own(line);
    const char *remark = may_be_debt ? read_old_debt(reader->comment, line) : NULL;

    line->role = remark ? LINE_OLD_DEBT : LINE_ALLOW;
    line->debt = (Debt){key, DEBT_COUNT_MAX, string_copy(reader->value)};
    line->comment = remark && *remark ? string_copy(remark) : NULL;
}

/* Reports give denied paths with their links resolved, so these must be too. */
static void read_write(const ConfigReader *reader, ConfigLine *line) {
    AUTO_FREE char *path = config_resolve_path(reader->value, line->path);
    char *resolved = realpath(path, NULL);

    line->role = LINE_WRITE;
    line->debt.pattern = resolved ? resolved : string_copy(path);
}

static bool read_debt(const ConfigReader *reader, ConfigLine *line) {
    Error unused;

    for (DebtKey key = 0; key < DEBT_KEY_COUNT; key++)
        if (string_equal(reader->key, debt_key_names[key]) &&
            debt_parse(key, reader->value, &line->debt, &unused) == 0) {
            line->role = LINE_DEBT;
            line->comment = reader->comment ? string_copy(reader->comment) : NULL;
            return true;
        }
    line->role = LINE_DEBT_COMMAND;
    line->command_count = 1;
    return string_equal(reader->key, DEBT_COMMAND_KEY) &&
           debt_command_parse(reader->value, line->commands, &unused) == 0;
}

/* Returns whether the setting is of interest. */
static bool read_setting(const ConfigReader *reader, ConfigLine *line) {
    if (string_equal(reader->key, "allow"))
        read_allow(reader, DEBT_NEW_PATH, line);
    else if (string_equal(reader->key, "allow-process"))
        read_allow(reader, DEBT_PROCESS, line);
    else if (string_equal(reader->key, "write"))
        read_write(reader, line);
    else
        return read_debt(reader, line);
    return true;
}

void config_sections_read(Map *sections, const char *path, const Text *content,
                          bool is_defaults_file) {
    ConfigReader reader = config_reader(text_string(content), content->length);
    Error unused;

    while (config_read_line(&reader, &unused) > 0) {
        ConfigLine line = {path,       reader.number,  reader.start,
                           reader.end, !*reader.suite, is_defaults_file};
        if (reader.kind != CONFIG_SETTING || !read_setting(&reader, &line))
            continue;
        ConfigSection *section = map_obtain(sections, reader.suite, sizeof *section);
        config_lines_add(&section->lines,
                         memcpy(must_have(malloc(sizeof line)), &line, sizeof line));
    }
    config_reader_free(&reader);
}

static void release_section(void *item) {
    const ConfigLines *lines = &((ConfigSection *)item)->lines;

    for (size_t i = 0; i < lines->count; i++) {
        debt_free(&lines->items[i]->debt);
        free(lines->items[i]->comment);
        free(lines->items[i]);
    }
    free(lines->items);
}

void config_sections_free(Map *sections) {
    map_free(sections, release_section);
}
