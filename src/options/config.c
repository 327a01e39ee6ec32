#include "src/options/config.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/map.h"
#include "base/path.h"
#include "src/options/config_line.h"
#include "src/options/settings.h"
#include "src/options/value.h"

static bool has_entry(const char *dir, const char *name) {
    AUTO_FREE char *path = path_join(dir, name);
    struct stat status;
    return lstat(path, &status) == 0;
}

bool config_find(char **path) {
    AUTO_FREE char *start = getcwd(NULL, 0);
    AUTO_FREE char *dir = string_copy(start ? start : "/");
    AUTO_FREE char *nearest = NULL;

    while (start) {
        if (!nearest && has_entry(dir, CONFIG_NAME))
            nearest = string_copy(dir);
        if ((nearest && string_equal(nearest, start)) || has_entry(dir, ".git")) {
            *path = path_join(nearest ? nearest : dir, CONFIG_NAME);
            return nearest != NULL;
        }
        if (string_equal(dir, "/"))
            break;
        char *parent = path_parent(dir);
        free(dir);
        dir = parent;
    }
    *path = path_join(start ? start : ".", CONFIG_NAME);
    return false;
}

static bool is_trusted(const struct stat *status) {
    return status->st_uid == 0 || status->st_uid == geteuid();
}

/* CI containers run as root in a checkout that another user owns. trust.h says what of such a file
 * is used. */
static bool is_checkout_owners(const struct stat *status) {
    struct stat here;
    return geteuid() == 0 && stat(".", &here) == 0 && here.st_uid == status->st_uid;
}

static int refuse_owner(const char *path, const char *what, uid_t owner, Error *error) {
    return FAIL(error, EPERM,
                "%s %s to uid %u, neither you nor root; name it with --config if you trust it, or "
                "pass --no-config",
                path, what, owner);
}

static int fail_to_read(const char *path, int code, Error *error) {
    return FAIL(error, code, "cannot read the config file %s: %m; mend it, or name another", path);
}

static int check_found_file(const char *path, int fd, Error *error) {
    struct stat file;

    if (fstat(fd, &file) < 0)
        return fail_to_read(path, errno, error);
    if (!is_trusted(&file) && !is_checkout_owners(&file))
        return refuse_owner(path, "belongs", file.st_uid, error);
    if (!S_ISREG(file.st_mode))
        return FAIL(error, EINVAL, "%s is not a regular file; remove it, or pass --no-config",
                    path);
    return 0;
}

int config_open(const char *path, bool named, Error *error) {
    /* A named one may be a pipe; a found FIFO must not hang the run. */
    const int flags = O_RDONLY | O_CLOEXEC | O_NOCTTY | (named ? 0 : O_NONBLOCK);
    struct stat link;

    int fd = open(path, flags | (named ? 0 : O_NOFOLLOW));
    if (fd < 0 && errno == ELOOP && !named && lstat(path, &link) == 0) {
        /* Somebody else's link is not followed: even opening a device can have an effect. */
        if (!is_trusted(&link))
            return refuse_owner(path, "is a link that belongs", link.st_uid, error);
        fd = open(path, flags);
    }
    return fd < 0 ? fail_to_read(path, errno, error) : fd;
}

int config_read_open(const char *path, int fd, bool named, Text *content, Error *error) {
    if (!named && check_found_file(path, fd, error) < 0)
        return -EPERM;
    int r = fd_read_all(fd, CONFIG_SIZE_MAX, content);
    if (r == -EFBIG)
        return FAIL(error, r, "%s is larger than 1 MiB; check that it is the config file", path);
    return r < 0 ? fail_to_read(path, r, error) : 0;
}

int config_read(const char *path, bool named, Text *content, Error *error) {
    AUTO_CLOSE int fd = config_open(path, named, error);
    return fd < 0 ? fd : config_read_open(path, fd, named, content, error);
}

char *config_resolve_path(const char *value, const char *config_path) {
    const char *home = getenv("HOME"), *in_home = string_after(value, "~/");

    if (in_home && home && *home)
        return string_format("%s/%s", home, in_home);
    AUTO_FREE char *dir = path_parent(config_path);
    return path_join(dir, value);
}

static char *resolve_value(const OptionSpec *spec, const char *value, const char *config_path) {
    bool is_stream = spec->traits & OPTION_STREAM && string_equal(value, "-");

    if (!(spec->traits & OPTION_PATH) || !*value || is_stream)
        return string_copy(value);
    return config_resolve_path(value, config_path);
}

static const OptionSpec *find_key(const char *key, Error *error) {
    const OptionSpec *spec = option_find(key);

    if (!spec || !option_applies(spec, COMMAND_RUN))
        error_set(error, "unknown key '%s'; the nearest known key is '%s'", key,
                  option_nearest(key, COMMAND_RUN, OPTION_NO_KEY)->name);
    else if (spec->traits & OPTION_NO_KEY)
        error_set(error, "'%s' cannot be set in the config file; remove the line", key);
    else
        return spec;
    return NULL;
}

/* Where an option that takes one value got it, in one section. */
typedef struct {
    char *section_and_key;
    char *value;
    unsigned line;
} Assignment;

typedef struct {
    const char *path;
    const char *suite;
    Settings defaults, own;
    Map assignments;
    Options trial; /* every value is tried on this */
} Parse;

static void release_assignment(void *item) {
    free(((Assignment *)item)->value);
}

/* After a merge a key may stand twice, and neither value is surely the one that was meant. */
static int check_repeat(Parse *parse, const ConfigReader *line, Error *error) {
    AUTO_FREE char *name = string_format("%s %s", line->suite, line->key);
    Assignment *first = map_obtain(&parse->assignments, name, sizeof *first);

    if (!first->value) {
        first->value = string_copy(line->value);
        first->line = line->number;
    }
    if (!string_equal(first->value, line->value))
        return FAIL(error, EINVAL, "%s has another value in line %u; keep one of the two",
                    line->key, first->line);
    return 0;
}

static int check_line(Parse *parse, const ConfigReader *line, const OptionSpec *spec,
                      Error *error) {
    if (!option_adds_up(spec))
        return check_repeat(parse, line, error);
    /* A list would silently be one pattern or path that matches nothing. */
    bool names_files = spec->traits & OPTION_PATH || string_after(line->key, "allow");
    if (names_files && !line->quoted && strchr(line->value, ','))
        return FAIL(error, EINVAL,
                    "%s takes one value a line; repeat the key, or quote a value with a comma",
                    line->key);
    return 0;
}

static int take_setting(Parse *parse, const ConfigReader *line, Error *error) {
    AUTO_FREE char *origin = string_format("%s:%u", parse->path, line->number);
    const OptionSpec *spec = find_key(line->key, error);
    if (!spec || check_line(parse, line, spec, error) < 0) {
        error_prefix(error, "%s", origin);
        return -EINVAL;
    }
    AUTO_FREE char *value = resolve_value(spec, line->value, parse->path);
    if (option_set(&parse->trial, spec, value, origin, error) < 0)
        return -EINVAL;

    if (!line->suite[0])
        settings_add(&parse->defaults, spec, value, origin);
    else if (parse->suite && string_equal(line->suite, parse->suite))
        settings_add(&parse->own, spec, value, origin);
    return 0;
}

int config_parse(const char *path, const Text *content, const char *suite, Settings *settings,
                 Error *error) {
    ConfigReader reader = config_reader(text_string(content), content->length);
    Parse parse = {.path = path, .suite = suite};
    int r;

    options_init(&parse.trial, COMMAND_RUN);
    do {
        r = config_read_line(&reader, error);
        if (r < 0)
            error_prefix(error, "%s:%u", path, reader.number);
        else if (r > 0 && reader.kind == CONFIG_SETTING && take_setting(&parse, &reader, error) < 0)
            r = -EINVAL;
    } while (r > 0);

    settings_extend(settings, &parse.defaults);
    settings_extend(settings, &parse.own);
    settings_free(&parse.defaults);
    settings_free(&parse.own);
    map_free(&parse.assignments, release_assignment);
    options_free(&parse.trial);
    config_reader_free(&reader);
    return r;
}
