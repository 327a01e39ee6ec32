/* nsrun review: prints what the histories say. */
#include <stdlib.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/fd.h"
#include "src/adopt/adopt.h"
#include "src/adopt/review_load.h"
#include "src/adopt/review_view.h"
#include "src/report/verdict.h"

/* A decision belongs where the next such review finds it, and a pipe is no such place. */
static const char *history_for_decisions(const Options *options) {
    const Strings histories = histories_of(options);
    struct stat status;

    if (options->history && strings_contain(&histories, options->history))
        return options->history;
    for (size_t i = 0; i < histories.count; i++)
        if (lstat(histories.items[i], &status) == 0 && S_ISREG(status.st_mode))
            return histories.items[i];
    return options->history ? options->history : "nsrun-decisions.jsonl";
}

static void say_doubts(const Review *review) {
    for (size_t i = 0; i < review->chosen_count; i++) {
        const SuiteReview *suite = review->suites.items[i];
        if (suite->doubts.count > 0)
            say("a run of suite %s may have missed a leak: %s", suite->label,
                suite->doubts.items[suite->doubts.count - 1].why);
    }
    say("mend that, and add a new run of the same tests to the history");
}

static int check(const Review *review) {
    const ViewTotals totals = view_totals(review);
    Error error;

    /* A check that saw no run would pass whatever the suite does. */
    if (review_require_runs(review, "to check", &error) < 0) {
        say("%s", error.text);
        return EX_USAGE;
    }
    if (totals.searches == 0) {
        say("no run to check has looked for leaks; add one that ends by itself, with a gate on");
        return EX_USAGE;
    }
    if (totals.doubts > 0)
        say_doubts(review);
    if (totals.open == 0)
        return totals.doubts > 0 ? EXIT_UNPROVEN : EX_OK;
    say("%zu open finding%s; fix, allow or decline %s", totals.open, totals.open == 1 ? "" : "s",
        totals.open == 1 ? "it" : "them");
    return EXIT_FAILURE;
}

static int show(const Review *review, const Options *options) {
    const char *history_origin = options_origin(options, "history");
    bool history_is_flag = history_origin && string_equal(history_origin, "--history");
    AUTO_TEXT Text out = {0};
    const ReviewView view = {
        .config = options->config,
        .verbose = options->verbose,
        .config_named = options_origin(options, "config"),
        .history = history_for_decisions(options),
        .histories_named = history_is_flag ? histories_of(options) : options->operands,
    };

    if (options->json)
        review_write_json(review, &view, &out);
    else if (options->markdown)
        review_write_markdown(review, &out);
    else
        review_write_text(review, &view, &out);
    int r = fd_write_all(STDOUT_FILENO, out.data, out.length);
    if (r < 0) {
        errno_select(r);
        say("cannot write the review: %m; check where stdout leads");
        return EX_IOERR;
    }
    return options->check ? check(review) : EX_OK;
}

int command_review(const Options *options) {
    ConfigText config;
    Review review = {0};
    Error error;
    int status = EX_USAGE;

    if (jansson_load(&error) < 0) {
        say("%s", error.text);
        return EX_SOFTWARE;
    }
    if (config_text_read(&config, options->config, &error) < 0 ||
        review_load(&review, options, &config, &error) < 0)
        say("%s", error.text);
    else
        status = show(&review, options);
    review_free(&review);
    text_free(&config.content);
    return status;
}
