#include "src/report/phrases.h"

#include <inttypes.h>

#include "base/escape.h"
#include "src/leaks/fold.h"

size_t shown_of(size_t listed) {
    return listed < SHOWN_MAX ? listed : SHOWN_MAX;
}

void add_rest(uint64_t count, size_t shown, Text *out) {
    if (count > shown)
        message_add(out, "  ... and %" PRIu64 " more", count - shown);
}

bool was_cut_short(const Options *options, const Outcome *outcome) {
    return verdict_is_cut_short(verdict_of_payload(options, outcome));
}

static void add_origin(const Origin *origin, Text *out) {
    if (origin->test[0])
        text_format(out, " in %s", origin->test);
    if (origin->pid)
        text_format(out, " by pid %d", origin->pid);
    if (origin->command_length > 0) {
        text_add(out, origin->pid ? ": " : " by ");
        show_command(origin->command, origin->command_length, sizeof origin->command, out);
    }
}

void add_origin_line(const char *verb, const Origin *origin, Text *out) {
    AUTO_TEXT Text line = {0};

    add_origin(origin, &line);
    if (line.length > 0)
        message_add(out, "    %s%s", verb, line.data);
}

void add_blame_hint(const Options *options, Text *out) {
    if (!options->blame)
        message_add(out, "  --blame would name the test that made each leak");
}

void advice_add(Advice *advice, const char *option, const char *value) {
    if (!string_set_add(&advice->values, value))
        return;
    /* As a word of its own, "--" would end the options. */
    text_format(&advice->text, " %s%c", option, string_equal(value, "--") ? '=' : ' ');
    escape_shell(&advice->text, value);
}

void advice_allow(Advice *advice, const char *pattern, const char *path) {
    AUTO_FREE char *literal = path ? fold_nothing(path) : NULL;
    AUTO_TEXT Text exact = {0};

    if (literal && string_equal(pattern, literal))
        escape_glob(&exact, path);
    advice_add(advice, "--allow", exact.data ? exact.data : pattern);
}

void advice_free(Advice *advice) {
    text_free(&advice->text);
    string_set_free(&advice->values);
}
