"""Which word of a command line is the test, where a wrapper or a helper could pass for it."""

import pytest
from generated import blame


def names(box, command):
    return {leak: origin["test"] for leak, origin in blame(box, command).items()}


def test_a_wrapper_of_each_test_is_not_the_test(user):
    user.mkdir("t")
    user.write("one", '#!/bin/sh\nmkdir $TMPDIR/leak-${1#t/}; sh "$1"', mode=0o755)
    for name in "a.t", "b.t":
        user.write(f"t/{name}", "echo 1..1; echo ok")
    assert names(user, ["prove", "--exec", "./one"]) == {"a.t": "t/a.t", "b.t": "t/b.t"}


def test_a_test_of_helpers_is_a_test_and_so_is_one_after_options(user):
    user.write("t5801-remote-helpers.sh", "mkdir $TMPDIR/leak-a")
    user.write("string-utils.t", 'mkdir "$ENV{TMPDIR}/leak-b"')
    user.write("test-c.sh", "mkdir $TMPDIR/leak-c")
    script = "sh t5801-*; perl -I lib string-utils.t; bash -eo pipefail test-c.sh"
    assert names(user, ["sh", "-c", script]) == {
        "a": "t5801-remote-helpers.sh",
        "b": "string-utils.t",
        "c": "test-c.sh",
    }


@pytest.mark.slow
def test_what_meson_runs_for_its_setup_is_no_test(user):
    user.write("generate", "#!/bin/sh\nmkdir $TMPDIR/leak-generated", mode=0o755)
    user.write("meson.build", "project('suite')\nrun_command('generate', check: true)\n")
    assert names(user, ["meson", "setup", "build"]) == {"generated": None}


@pytest.mark.slow
def test_a_hook_of_a_whole_bats_file_has_that_file(user):
    user.write(
        "a.bats",
        "setup_file() { mkdir $TMPDIR/leak-before; }\n"
        "teardown_file() { : >$TMPDIR/leak-after; }\n"
        '@test "one_two: 3" { : >$TMPDIR/leak-own; run mkdir $TMPDIR/leak-child; }\n',
    )
    test = "a.bats::one_two: 3"
    expected = {"before": "a.bats", "after": "a.bats", "own": test, "child": test}
    assert names(user, ["bats", "a.bats"]) == expected
