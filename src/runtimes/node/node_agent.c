#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/fd.h"
#include "src/runtimes/node/node.h"

#define SETTINGS_SIZE_MAX ((size_t)1 << 20)

static const char loader[] =
#include "src/runtimes/node/loader.inc"
    ;

static const AgentSource sources[] = {
    {
        "./ava.js",
#include "src/runtimes/node/ava.inc"
    },
    {
        "./calls.js",
#include "src/runtimes/node/calls.inc"
    },
    {
        "./jest.js",
#include "src/runtimes/node/jest.inc"
    },
    {
        "./main.js",
#include "src/runtimes/node/main.inc"
    },
    {
        "./mocha.js",
#include "src/runtimes/node/mocha.inc"
    },
    {
        "./network.js",
#include "src/runtimes/node/network.inc"
    },
    {
        "./node_test.js",
#include "src/runtimes/node/node_test.inc"
    },
    {
        "./notes.js",
#include "src/runtimes/node/notes.inc"
    },
    {
        "./patch.js",
#include "src/runtimes/node/patch.inc"
    },
    {
        "./sources.js",
#include "src/runtimes/node/sources.inc"
    },
    {
        "./stack.js",
#include "src/runtimes/node/stack.inc"
    },
    {
        "./tests.js",
#include "src/runtimes/node/tests.inc"
    },
    {
        "./vitest.js",
#include "src/runtimes/node/vitest.inc"
    },
    {
        "./workers.js",
#include "src/runtimes/node/workers.inc"
    },
};

/* With these, Node.js may not read the agent, or would save it along with the program. */
static const char *const conflicts[] = {
    "--permission",     "--experimental-permission", "--experimental-policy",
    "--build-snapshot", "--experimental-sea-config", "--build-sea",
};

/* These name a file that may hold options. An option in the environment would displace those, or
 * one of them could be among the conflicts. */
static const char *const settings_options[] = {"--env-file", "--experimental-config-file",
                                               "--config-file"};

/* Distributions have node, nodejs, node20 and node-20. */
static bool is_interpreter(const char *name) {
    const char *rest = string_after(name, "node");
    return rest && (string_equal(rest, "js") || rest[strspn(rest, "-.0123456789")] == '\0');
}

/* Only a plain file is read, since reading a pipe would take its contents from the program. */
static bool may_restrict(const Program *program, const char *path, bool has_options) {
    AUTO_FREE char *inside = string_format("%s/%s", *path == '/' ? "root" : "cwd", path);
    AUTO_TEXT Text text = {0};
    struct stat status;

    if (fstatat(program->dir, inside, &status, 0) < 0)
        return string_after(path, "/dev/") || string_after(path, "/proc/");
    if (!S_ISREG(status.st_mode) ||
        file_read_at(program->dir, inside, SETTINGS_SIZE_MAX, &text) < 0)
        return true;
    return (!has_options && strstr(text_string(&text), "NODE_OPTIONS")) ||
           (string_ends_with(path, ".json") && strstr(text_string(&text), "permission"));
}

/* The file of settings that the argument at `index` names, or NULL. */
static const char *settings_file(const Strings *arguments, size_t index) {
    const char *argument = arguments->items[index], *value = strchr(argument, '=');

    if (string_equal(argument, "--experimental-default-config-file"))
        return "node.config.json";
    for (size_t i = 0; i < COUNT_OF(settings_options); i++)
        if (string_after(argument, settings_options[i]))
            return value                          ? value + 1
                   : index + 1 < arguments->count ? arguments->items[index + 1]
                                                  : NULL;
    return NULL;
}

/* The script's own arguments are not told from Node's, which errs on the safe side. */
static const char *find_conflict(const Program *program, const Strings *arguments,
                                 const char *options) {
    for (size_t i = 0; i < COUNT_OF(conflicts); i++)
        if (options && strstr(options, conflicts[i]))
            return conflicts[i];
    for (size_t at = 1; at < arguments->count; at++) {
        /* Node.js takes an underscore in an option's name for a dash. */
        char *argument = arguments->items[at];
        for (size_t i = 0; *argument == '-' && argument[i] && argument[i] != '='; i++)
            if (argument[i] == '_')
                argument[i] = '-';

        for (size_t i = 0; i < COUNT_OF(conflicts); i++)
            if (string_after(argument, conflicts[i]))
                return conflicts[i];
        const char *file = settings_file(arguments, at);
        if (file && may_restrict(program, file, options != NULL))
            return "options from a file";
    }
    return NULL;
}

static void write_source(Text *out) {
    text_add(out, loader);
    text_format(out, "start({spareName: '" AGENT_SPARE "', spareValue: '%s', sources: {\n",
                agent_spare_value());
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        text_format(out, "'%s': ", sources[i].name);
        agent_quote(out, sources[i].text);
        text_add(out, ",\n");
    }
    text_add(out, "}});\n");
}

const Agent node_agent = {
    .file = NODE_AGENT_FILE,
    .variable = "NODE_OPTIONS",
    .option = "--require=",
    .is_interpreter = is_interpreter,
    .find_conflict = find_conflict,
    .write_source = write_source,
};
