#include "src/adopt/review_load.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/options/config.h"

int config_text_read(ConfigText *config, const char *path, Error *error) {
    struct stat status;

    *config = (ConfigText){.path = path};
    if (!path)
        return 0;
    /* It was read once already: its owner has been checked, and a pipe would now be empty. */
    if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
        return FAIL(error, EINVAL, "%s is a pipe; give review a config file to point into", path);
    return config_read(path, true, &config->content, error);
}

Strings histories_of(const Options *options) {
    if (options->operands.count > 0 || !options->history)
        return options->operands;
    return (Strings){(char **)&options->history, 1};
}

static int read_history(Review *review, const char *path, Error *error) {
    AUTO_CLOSE int fd = string_equal(path, "-") ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    HistoryReader reader = {.fd = fd, .order = review->records};
    int r = fd < 0 ? negative_errno() : 1;
    size_t lines = 0, readable = 0;

    for (; r > 0 && (r = history_read(&reader)) > 0; lines++) {
        readable += reader.record.kind != RECORD_UNREADABLE;
        review_add_record(review, &reader.record);
    }
    history_reader_free(&reader);
    if (r < 0)
        return FAIL(error, r, "cannot read %s: %m; name the files that --history wrote", path);
    /* A shard that died in its first write has one torn line, and must not spoil the others. */
    if (lines > 1 && readable == 0)
        return FAIL(error, EINVAL,
                    "%s is not a history; name the files that --history wrote, uncompressed", path);
    return 0;
}

static int read_histories(Review *review, const Options *options, Error *error) {
    const Strings histories = histories_of(options);
    int r = 0;

    if (histories.count == 0)
        return FAIL(error, EINVAL, "no history to review; name the files that --history wrote");
    for (size_t i = 0; r == 0 && i < histories.count; i++)
        r = read_history(review, histories.items[i], error);
    return r;
}

int review_load(Review *review, const Options *options, const ConfigText *config, Error *error) {
    ConfigText defaults;
    Landmarks here;

    review->only_suite = options->suite;
    review->has_config = config->path != NULL;
    if (config->path)
        config_sections_read(&review->sections, config->path, &config->content, false);
    int r = config_text_read(&defaults, options->defaults, error);
    if (r == 0 && defaults.path)
        config_sections_read(&review->sections, defaults.path, &defaults.content, true);
    text_free(&defaults.content);
    if (r < 0 || (r = read_histories(review, options, error)) < 0)
        return r;

    landmarks_find(&here, getenv("HOME"));
    review->here = &here;
    review_judge(review);
    review->here = NULL;
    landmarks_free(&here);
    return 0;
}
