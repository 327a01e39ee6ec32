#include <string.h>

#include "src/runtimes/ruby/ruby.h"

static const char loader[] =
#include "src/runtimes/ruby/loader.inc"
    ;

/* In the order in which they are loaded. */
static const AgentSource sources[] = {
    {
        "notes",
#include "src/runtimes/ruby/notes.inc"
    },
    {
        "tests",
#include "src/runtimes/ruby/tests.inc"
    },
    {
        "calls",
#include "src/runtimes/ruby/calls.inc"
    },
    {
        "sockets",
#include "src/runtimes/ruby/sockets.inc"
    },
    {
        "runners",
#include "src/runtimes/ruby/runners.inc"
    },
};

/* Distributions have ruby, ruby3.1, ruby31 and ruby-mri. */
static bool is_interpreter(const char *name) {
    const char *rest = string_after(name, "ruby");
    return rest && (string_equal(rest, "-mri") || rest[strspn(rest, ".0123456789")] == '\0');
}

/* Ruby would not load the agent, which then could not take its option out of the environment. */
static const char *find_conflict(const Program *program, const Strings *arguments,
                                 const char *options) {
    (void)program;
    (void)options;
    for (size_t i = 1; i < arguments->count; i++) {
        const char *features = string_after(arguments->items[i], "--disable");
        if (features && !*features && i + 1 < arguments->count)
            features = arguments->items[i + 1];
        if (features && (strstr(features, "rubyopt") || strstr(features, "all")))
            return "--disable-rubyopt";
    }
    return NULL;
}

static void write_source(Text *out) {
    text_add(out, loader);
    text_format(out, "NsrunAgent.start('" AGENT_SPARE "', '%s', [\n", agent_spare_value());
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        text_format(out, "['%s', ", sources[i].name);
        agent_quote(out, sources[i].text);
        text_add(out, "],\n");
    }
    text_add(out, "])\n");
}

const Agent ruby_agent = {
    .file = RUBY_AGENT_FILE,
    .variable = "RUBYOPT",
    .option = "-r",
    .is_interpreter = is_interpreter,
    .find_conflict = find_conflict,
    .write_source = write_source,
};
