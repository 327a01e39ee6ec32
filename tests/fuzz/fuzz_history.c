/* Any bytes can be reviewed, the result drives no terminal, and their debt is a valid config. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.h"
#include "src/adopt/debt_edit.h"
#include "src/adopt/review_view.h"
#include "src/options/config.h"
#include "src/options/settings.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void record_debt(const Review *review, Text *out) {
    ConfigEdit edit = {.path = "f"};
    Settings settings = {0};
    Error error;

    if (debt_edit(&edit, review, &(DebtRequest){0}, &error) < 0 ||
        config_parse(edit.path, &edit.content, NULL, &settings, &error) < 0 || settings.count > 0)
        abort();
    text_add(out, text_string(&edit.messages));
    config_edit_free(&edit);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_CLOSE int fd = memfd_create("history", MFD_CLOEXEC);
    AUTO_TEXT Text out = {0};
    const ReviewView view = {.verbose = true, .history = "h"};
    HistoryReader reader = {.fd = fd};
    Review review = {0};
    Error error;

    if (jansson_load(&error) < 0 || fd_write_all(fd, data, size) < 0 || lseek(fd, 0, SEEK_SET) < 0)
        abort();
    while (history_read(&reader) > 0)
        review_add_record(&review, &reader.record);
    history_reader_free(&reader);
    review_judge(&review);
    review_write_text(&review, &view, &out);
    review_write_json(&review, &view, &out);
    review_write_markdown(&review, &out);
    record_debt(&review, &out);
    review_free(&review);

    for (const char *at = out.data; *at; at++)
        if ((unsigned char)*at < ' ' && *at != '\n')
            abort();
    return 0;
}
