#include "src/adopt/review_load.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/options/config.h"
#include "src/options/settings.h"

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

/* Reports give denied paths with their links resolved, so these must be too. */
static int add_writable(SuiteReview *suite, const ConfigText *config, Error *error) {
    Settings settings = {0};
    int r = config_parse(config->path, &config->content, suite->label, &settings, error);

    for (size_t i = 0; r == 0 && i < settings.count; i++) {
        const Setting *setting = &settings.items[i];
        if (!string_equal(setting->spec->name, kind_info[FINDING_DENIED].config_key))
            continue;
        AUTO_FREE char *resolved = realpath(setting->value, NULL);
        strings_add(&suite->writable, resolved ? resolved : setting->value);
    }
    settings_free(&settings);
    return r;
}

static int add_config(Review *review, const ConfigText *config, bool is_defaults, Error *error) {
    if (!config->path)
        return 0;
    review_add_config(review, config->path, &config->content, is_defaults);
    for (size_t i = 0; i < review->suites.count; i++) {
        SuiteReview *suite = review->suites.items[i];
        if (suite->leaks[FINDING_DENIED].findings.count > 0 &&
            add_writable(suite, config, error) < 0)
            return -EINVAL;
    }
    return 0;
}

int review_load(Review *review, const Options *options, const ConfigText *config, Error *error) {
    ConfigText defaults;

    review->only_suite = options->suite;
    int r = config_text_read(&defaults, options->defaults, error);
    if (r == 0)
        r = read_histories(review, options, error);
    if (r == 0)
        r = add_config(review, config, false, error);
    if (r == 0)
        r = add_config(review, &defaults, true, error);
    text_free(&defaults.content);
    if (r == 0)
        review_judge(review);
    return r;
}
