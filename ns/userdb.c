#include "ns/userdb.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/quantity.h"
#include "ns/program.h"

#define DATABASE_MAX ((size_t)64 << 20)

enum {
    GETENT_NO_SUCH_DATABASE = 1,
    GETENT_NO_SUCH_KEY = 2
};

/* The fields of passwd(5) and group(5). */
enum {
    FIELD_NAME = 0,
    FIELD_ID = 2,
    FIELD_PRIMARY_GROUP = 3,
    FIELD_MEMBERS = 3,
    FIELD_HOME = 5,
    FIELD_COUNT
};

typedef struct {
    char *fields[FIELD_COUNT]; /* those that the line lacks are NULL */
    uint32_t id;
} Entry;

/* The highest number is no id: to the kernel it means "leave it as it is". */
static bool parse_id(const char *text, uint32_t *id) {
    uint64_t number;
    if (!text || !parse_number(text, &number) || number >= UINT32_MAX)
        return false;
    *id = (uint32_t)number;
    return true;
}

/* Cuts the next well-formed line off `*lines`. */
static bool next_entry(char **lines, Entry *entry) {
    for (char *line; (line = strsep(lines, "\n"));) {
        for (size_t i = 0; i < FIELD_COUNT; i++)
            entry->fields[i] = strsep(&line, ":");
        if (parse_id(entry->fields[FIELD_ID], &entry->id))
            return true;
    }
    return false;
}

/* Returns 1 with getent's answer, which is empty for an unknown key, or 0 if it cannot be asked. */
static int ask_getent(const char *database, const char *key, Usec deadline, Text *answer,
                      Error *error) {
    AUTO_FREE char *getent = program_find("getent");
    if (!getent)
        return 0;

    int status = program_capture((const char *[]){getent, database, key, NULL}, deadline, answer);
    if (status == -ETIMEDOUT)
        return FAIL(error, status,
                    "`getent %s %s` did not answer in time; check the services in "
                    "/etc/nsswitch.conf, or raise --arm-timeout-ms",
                    database, key);
    if (status < 0)
        return FAIL(error, status, "cannot run %s: %m; try again", getent);
    if (status != 0 && status != GETENT_NO_SUCH_KEY && status != GETENT_NO_SUCH_DATABASE)
        return FAIL(error, EIO, "`getent %s %s` failed with status %d; check /etc/nsswitch.conf",
                    database, key, status);
    return status != GETENT_NO_SUCH_DATABASE;
}

static int read_file(const char *database, Text *lines, Error *error) {
    AUTO_FREE char *path = string_format("/etc/%s", database);
    text_free(lines);
    int r = file_read_at(AT_FDCWD, path, DATABASE_MAX, lines);
    if (r < 0 && r != -ENOENT)
        return FAIL(error, r, "cannot read %s: %m; check its permissions", path);
    return 0;
}

/* Returns whether there is such an entry, which then points into `lines`. */
static int find_entry(const char *database, const char *key, Usec deadline, Text *lines,
                      Entry *entry, Error *error) {
    uint32_t id = 0;
    bool by_id = parse_id(key, &id);

    /* getent would take it for an option, or wrap it around to some other id. */
    if (!by_id && (strchr("-+ \t", *key) || !key[strspn(key, "0123456789")]))
        return 0;
    int r = ask_getent(database, key, deadline, lines, error);
    bool answered = r > 0;
    if (r == 0)
        r = read_file(database, lines, error);
    if (r < 0)
        return r;
    /* A directory may answer with another spelling of the name. */
    for (char *rest = lines->data; next_entry(&rest, entry);)
        if (answered || (by_id ? entry->id == id : string_equal(entry->fields[FIELD_NAME], key)))
            return 1;
    return 0;
}

int userdb_find_user(const char *user, Usec deadline, Account *account, Error *error) {
    AUTO_TEXT Text lines = {0};
    Entry entry;
    int found = find_entry("passwd", user, deadline, &lines, &entry, error);

    if (found < 0)
        return found;
    if (found && !parse_id(entry.fields[FIELD_PRIMARY_GROUP], &account->gid))
        return FAIL(error, EINVAL, "the user '%s' has no valid group; mend its passwd entry", user);
    if (!found && !parse_id(user, &account->gid))
        return FAIL(error, ENOENT, "there is no user '%s'; name one that `getent passwd` lists",
                    user);

    const char *home = found ? entry.fields[FIELD_HOME] : NULL;
    account->uid = found ? entry.id : account->gid;
    account->name = string_copy(found ? entry.fields[FIELD_NAME] : user);
    account->home = string_copy(home && *home ? home : "/");
    return 0;
}

char *userdb_local_name(uid_t uid) {
    AUTO_TEXT Text lines = {0};
    Entry entry;
    Error unused;

    if (read_file("passwd", &lines, &unused) < 0)
        return NULL;
    for (char *rest = lines.data; next_entry(&rest, &entry);)
        if (entry.id == uid)
            return string_copy(entry.fields[FIELD_NAME]);
    return NULL;
}

int userdb_find_group(const char *group, Usec deadline, gid_t *gid, Error *error) {
    AUTO_TEXT Text lines = {0};
    Entry entry;

    if (parse_id(group, gid))
        return 0;
    int found = find_entry("group", group, deadline, &lines, &entry, error);
    if (found == 0)
        return FAIL(error, ENOENT, "there is no group '%s'; name one that `getent group` lists",
                    group);
    if (found < 0)
        return found;
    *gid = entry.id;
    return 0;
}

static void add_group(Account *account, gid_t gid) {
    for (size_t i = 0; i < account->group_count; i++)
        if (account->groups[i] == gid)
            return;
    account->groups = array_grow(account->groups, account->group_count, sizeof *account->groups);
    account->groups[account->group_count++] = gid;
}

/* The answer is the name, then the numbers of the groups. */
static void add_groups_from_getent(Account *account, char *answer) {
    size_t skipped = strlen(account->name);
    char *rest = answer && strlen(answer) > skipped ? answer + skipped : NULL;
    uint32_t gid;

    for (char *word; (word = strsep(&rest, " \n"));)
        if (parse_id(word, &gid))
            add_group(account, gid);
}

static void add_groups_from_file(Account *account, char *lines) {
    for (Entry entry; next_entry(&lines, &entry);)
        for (char *member; (member = strsep(&entry.fields[FIELD_MEMBERS], ","));)
            if (string_equal(member, account->name))
                add_group(account, entry.id);
}

int userdb_list_groups(Account *account, Usec deadline, Error *error) {
    AUTO_TEXT Text lines = {0};

    add_group(account, account->gid);
    int r = ask_getent("initgroups", account->name, deadline, &lines, error);
    if (r > 0)
        add_groups_from_getent(account, lines.data);
    else if (r == 0 && (r = read_file("group", &lines, error)) == 0)
        add_groups_from_file(account, lines.data);
    return r < 0 ? r : 0;
}
