/* nsrun decline: appends to a history the decision that a leak is a bug to fix. */
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/append.h"
#include "base/escape.h"
#include "src/adopt/adopt.h"
#include "src/adopt/config_edit.h"
#include "src/adopt/history.h"

/* A mistyped --history must not add JSON to some other file. */
static bool may_be_history(int fd) {
    char start[5] = "";
    struct stat status;

    if (fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        pread(fd, start, sizeof start - 1, 0) < 0)
        return false;
    return !start[0] || start[0] == '{' || string_equal(start, "\xef\xbb\xbf{");
}

/* The lock is held from the search for the same decision until the append, so that two calls at
 * once write one line. */
static int open_locked(const char *path, Error *error) {
    if (!path)
        return FAIL(error, EINVAL, "--history is missing; name a file that review reads");
    AUTO_CLOSE int fd = open(
        path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);

    if (fd < 0 && errno == ELOOP)
        return FAIL(error, errno, "%s is a symbolic link; name the file itself", path);
    if (fd < 0 || TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) < 0)
        return FAIL(error, errno, "cannot append to %s: %m; name another with --history", path);
    if (!may_be_history(fd))
        return FAIL(error, EINVAL, "%s is not a history; name a file that --history wrote", path);
    return take_fd(&fd);
}

static bool declines(const Record *record, const Options *options, const char *pattern) {
    AUTO_TEXT Text recorded = {0};
    return record->kind == RECORD_DECLINE && string_equal(record->suite, options->suite) &&
           json_is_true(record_member(record->json, "process")) == options->process &&
           record_bytes(record->json, "pattern", &recorded) && string_equal(recorded.data, pattern);
}

/* Returns 1, 0 or -errno. */
static int is_declined(int fd, const Options *options, const char *pattern) {
    HistoryReader reader = {.fd = fd, .only_with = "\"decision\""};
    int r;

    do
        r = history_read(&reader);
    while (r > 0 && !declines(&reader.record, options, pattern));
    history_reader_free(&reader);
    return r;
}

static int append_decision(int fd, const Options *options, const char *pattern) {
    AUTO_JSON json_t *record = jansson.json_object();
    AUTO_TEXT Text line = {0};

    jansson.json_object_set_new(record, "schema", jansson.json_integer(HISTORY_SCHEMA));
    jansson_set_text(record, "decision", "decline");
    jansson_set_text(record, "suite", options->suite);
    jansson_set_text(record, "pattern", pattern);
    if (options->process)
        jansson.json_object_set_new(record, "process", jansson.json_true());
    jansson_set_text(record, "decided", timestamp_utc(clock_wall()).text);
    jansson_set_text(record, "reason", options->reason);
    jansson_write(&line, record);
    return file_append_line(fd, &line);
}

static int decline(const Options *options, Error *error) {
    const char *pattern = options->operands.items[0], *path = options->history;

    if (jansson_load(error) < 0)
        return EX_SOFTWARE;
    if (pattern_check(pattern, options->process, error) < 0)
        return EX_USAGE;
    AUTO_CLOSE int fd = open_locked(path, error);
    if (fd < 0)
        return EX_USAGE;

    int known = is_declined(fd, options, pattern);
    int r = known == 0 ? append_decision(fd, options, pattern) : known;
    release_fd(&fd);
    if (r < 0) {
        errno_select(r);
        error_set(error, "cannot append to %s: %m; check its file system and try again", path);
        return EX_IOERR;
    }
    say("%s: suite '%s' %s declines %s%s", path, options->suite, known ? "already" : "now",
        options->process ? "the process " : "", pattern);
    return EX_OK;
}

int command_decline(const Options *options) {
    Error error;
    int status = decline(options, &error);
    if (status != EX_OK)
        say("%s", error.text);
    return status;
}
