/* nsrun allow: adds a line to the config file, or records or prunes known debt there. */
#include <sysexits.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/fd.h"
#include "src/adopt/adopt.h"
#include "src/adopt/config_edit.h"
#include "src/adopt/config_file.h"
#include "src/adopt/debt_edit.h"
#include "src/adopt/review_load.h"

/* Each of these changes `edit`, and returns an exit status. */

static int allow_one(ConfigEdit *edit, const Options *options, Error *error) {
    AUTO_FREE char *comment =
        string_format("%.10s%s%s", timestamp_utc(clock_wall()).text, options->reason ? ": " : "",
                      options->reason ? options->reason : "");
    const Allowance allowance = {options->suite, options->operands.items[0], comment,
                                 options->process};

    int line = config_edit_allow(edit, &allowance, error);
    if (line < 0)
        return EX_USAGE;
    const char *added = options->dry_run ? "would allow" : "now allows";
    message_add(&edit->messages, "%s:%d: suite '%s' %s %s%s", edit->path, line, options->suite,
                edit->changes > 0 ? added : "already allows",
                options->process ? "the process " : "", allowance.pattern);
    return EX_OK;
}

static void sum_up(ConfigEdit *edit, const Options *options, int lines) {
    if (lines > 0)
        message_add(&edit->messages, "%s: %s %d line%s of known debt", edit->path,
                    options->dry_run ? "would change" : "changed", lines, lines == 1 ? "" : "s");
    else if (edit->changes == 0)
        message_add(&edit->messages, "%s is unchanged: there is no known debt to %s", edit->path,
                    options->all ? "add" : "lower");
}

static int edit_debt(ConfigEdit *edit, const Options *options, Error *error) {
    Review review = {0};

    if (jansson_load(error) < 0)
        return EX_SOFTWARE;
    int r = review_load(&review, options, &(ConfigText){edit->path, edit->content}, error);
    if (r == 0)
        r = review_require_runs(&review, "in this history", error);
    if (r == 0)
        r = debt_edit(edit, &review, &(DebtRequest){options->prune, options->reason}, error);
    if (review.unreadable + review.unknown > 0)
        message_add(&edit->messages, "skipped %zu unreadable line(s) of the history",
                    review.unreadable + review.unknown);
    review_free(&review);
    sum_up(edit, options, r);
    return r < 0 ? EX_USAGE : EX_OK;
}

int command_allow(const Options *options) {
    ConfigEdit edit = {0};
    ConfigFile file;
    Error error;
    int status = EX_USAGE;

    int r = config_file_open(&file, options->config, &edit.content, &error);
    edit.path = file.path;
    if (r == 0 && config_edit_check(&edit, &error) == 0)
        status = options->all || options->prune ? edit_debt(&edit, options, &error)
                                                : allow_one(&edit, options, &error);
    if (status == EX_OK && edit.changes > 0 && !options->dry_run &&
        config_file_replace(&file, &edit.content, &error) < 0)
        status = EX_IOERR;
    config_file_close(&file);

    if (status == EX_OK)
        (void)fd_write_all(STDERR_FILENO, edit.messages.data, edit.messages.length);
    else
        say("%s", error.text);
    config_edit_free(&edit);
    return status;
}
