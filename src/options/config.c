#include "src/options/config.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"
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

static int check_found_file(const char *path, int fd, Error *error) {
    struct stat link, file;
    if (lstat(path, &link) < 0 || fstat(fd, &file) < 0)
        return FAIL(error, errno, "cannot examine %s: %m; mend it, or pass --no-config", path);
    if (!is_trusted(&link) || !is_trusted(&file))
        return FAIL(error, EPERM,
                    "%s belongs to uid %u, neither you nor root; name it with --config if you "
                    "trust it, or pass --no-config",
                    path, is_trusted(&link) ? file.st_uid : link.st_uid);
    if (!S_ISREG(file.st_mode))
        return FAIL(error, EINVAL, "%s is not a regular file; remove it, or pass --no-config",
                    path);
    return 0;
}

int config_read(const char *path, bool named, Text *content, Error *error) {
    /* A named one may be a pipe; a found FIFO must not hang the run. */
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (named ? 0 : O_NONBLOCK));
    int r = fd < 0 ? negative_errno() : 0;
    if (r == 0 && !named && check_found_file(path, fd, error) < 0)
        return -EPERM;
    if (r == 0)
        r = fd_read_all(fd, CONFIG_SIZE_MAX, content);
    if (r == -EFBIG)
        return FAIL(error, r, "%s is larger than 1 MiB; check that it is the config file", path);
    if (r < 0)
        return FAIL(error, r, "cannot read the config file %s: %m; mend it, or pass --no-config",
                    path);
    return 0;
}

static char *resolve_value(const OptionSpec *spec, const char *value, const char *config_path) {
    const char *home = getenv("HOME"), *in_home = string_after(value, "~/");

    if (!(spec->traits & OPTION_PATH) || !*value)
        return string_copy(value);
    if (in_home && home && *home)
        return string_format("%s/%s", home, in_home);
    AUTO_FREE char *dir = path_parent(config_path);
    return path_join(dir, value);
}

static int find_key(const char *key, const OptionSpec **spec, Error *error) {
    *spec = option_find(key);
    if (!*spec || !option_applies(*spec, COMMAND_RUN))
        return FAIL(error, EINVAL, "unknown key '%s'; the nearest known key is '%s'", key,
                    option_nearest(key, COMMAND_RUN, OPTION_NO_KEY)->name);
    if ((*spec)->traits & OPTION_NO_KEY)
        return FAIL(error, EINVAL, "'%s' cannot be set in the config file; remove the line", key);
    return 0;
}

typedef struct {
    const char *path;
    const char *suite;
    Settings defaults, own, others;
    Options trial; /* every value is tried on this */
} Parse;

static int take_setting(Parse *parse, const ConfigReader *line, Error *error) {
    AUTO_FREE char *origin = string_format("%s:%u", parse->path, line->number);
    const OptionSpec *spec;
    if (find_key(line->key, &spec, error) < 0) {
        error_prefix(error, "%s", origin);
        return -EINVAL;
    }
    AUTO_FREE char *value = resolve_value(spec, line->value, parse->path);
    if (option_set(&parse->trial, spec, value, origin, error) < 0)
        return -EINVAL;

    Settings *section = &parse->others;
    if (!line->suite[0])
        section = &parse->defaults;
    else if (parse->suite && string_equal(line->suite, parse->suite))
        section = &parse->own;
    const Setting *earlier = option_adds_up(spec) ? NULL : settings_find(section, spec);
    if (earlier && !string_equal(earlier->value, value))
        return FAIL(error, EINVAL, "%s: %s has another value at %s; keep one of the two", origin,
                    spec->name, earlier->origin);
    if (!earlier)
        settings_add(section, spec, value, origin);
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
        else if (r > 0 && reader.kind == CONFIG_SECTION)
            settings_free(&parse.others);
        else if (r > 0 && reader.kind == CONFIG_SETTING && take_setting(&parse, &reader, error) < 0)
            r = -EINVAL;
    } while (r > 0);

    settings_extend(settings, &parse.defaults);
    settings_extend(settings, &parse.own);
    settings_free(&parse.defaults);
    settings_free(&parse.own);
    settings_free(&parse.others);
    options_free(&parse.trial);
    config_reader_free(&reader);
    return r;
}
