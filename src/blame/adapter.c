#include "src/blame/adapter.h"

#include <string.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/error.h"
#include "base/escape.h"
#include "base/fd.h"

typedef struct {
    const char *name;
    const char *runner;
    const char *source;
} Adapter;

/* The build turns each file in adapters/ into a string. */
static const Adapter adapters[] = {
    {
        "jest",
        "jest",
#include "src/blame/jest.inc"
    },
    {
        "junit5",
        "the JUnit Platform: JUnit 5, and JUnit 4 through its vintage engine",
#include "src/blame/junit5.inc"
    },
    {
        "minitest",
        "Ruby's minitest",
#include "src/blame/minitest.inc"
    },
    {
        "mocha",
        "mocha",
#include "src/blame/mocha.inc"
    },
    {
        "rspec",
        "rspec",
#include "src/blame/rspec.inc"
    },
    {
        "vitest",
        "vitest",
#include "src/blame/vitest.inc"
    },
};

/* These say by themselves which test is running. */
static const char *const self_naming[] = {"pytest", "bats", "nextest", "unittest", "go"};

const char *adapter_name(size_t index) {
    return index < COUNT_OF(adapters) ? adapters[index].name : NULL;
}

static int print(const char *text) {
    int r = fd_write_all(STDOUT_FILENO, text, strlen(text));
    if (r == 0)
        return 0;
    errno_select(r);
    say("cannot write to stdout: %m");
    return 1;
}

static int list(void) {
    AUTO_TEXT Text text = {0};

    for (size_t i = 0; i < COUNT_OF(adapters); i++)
        text_format(&text, "%-10s %s\n", adapters[i].name, adapters[i].runner);
    text_add(&text, "\n`nsrun adapter NAME` prints one; its first lines say how to use it.\n"
                    "pytest, unittest, Go, bats and nextest need none.\n");
    return print(text.data);
}

int adapter_command(const char *name) {
    if (!name)
        return list();
    for (size_t i = 0; i < COUNT_OF(adapters); i++)
        if (string_equal(name, adapters[i].name))
            return print(adapters[i].source);
    for (size_t i = 0; i < COUNT_OF(self_naming); i++)
        if (string_equal(name, self_naming[i])) {
            say("%s needs no adapter; just run it with `nsrun --blame`", name);
            return EX_USAGE;
        }
    say("there is no adapter '%s'; `nsrun adapter` lists them", name);
    return EX_USAGE;
}
