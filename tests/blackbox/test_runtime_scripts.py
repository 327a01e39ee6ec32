"""--blame under runners whose tests are whole scripts or programs."""

import pytest
from generated import Suite, blame

IDS = "a", "b", "c"

# It changes its directory first, and leaks by itself, by a subshell and by a program.
SCRIPT = """#!/bin/sh
cd $TMPDIR
: >leak-own-ID
(: >leak-subshell-ID)
mkdir leak-child-ID
echo 1..1; echo ok
"""


def write_scripts(box, path):
    for id in IDS:
        box.write(path.replace("ID", id), SCRIPT.replace("ID", id), mode=0o755)


def assert_each_is_named(origins, name):
    kinds = "own", "subshell", "child"
    expected = {f"{kind}-{id}": name.replace("ID", id) for kind in kinds for id in IDS}
    assert {leak: origin["test"] for leak, origin in origins.items()} == expected


def call(box, *argv):
    result = box.call(*argv, env={"TMPDIR": box.dir})
    assert result.code == 0, result


BATS_TEST = """
@test "ID" {
  : >$TMPDIR/leak-own-ID
  (: >$TMPDIR/leak-helper-ID)
  mkdir $TMPDIR/leak-child-ID
}
"""


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.extended)])
def test_bats(user, jobs):
    suite = Suite(user, "FILE.bats", "setup_file() { mkdir $TMPDIR/leak-load-FILE; }\n", BATS_TEST)
    options = ["--jobs", str(jobs), "--no-parallelize-across-files"] if jobs > 1 else []
    suite.check(["bats", *options, "."], "FILE.bats::ID", lined=(), loading=["FILE.bats"])


@pytest.mark.parametrize("jobs", ["-j1", "-j3"])
def test_prove(user, jobs):
    user.mkdir("t")
    for id in IDS:
        body = (
            "chdir $ENV{TMPDIR}; mkdir 'leak-own-ID'; system 'mkdir', 'leak-child-ID';"
            "fork or do { mkdir 'leak-subshell-ID'; exit }; wait; print qq(1..1\\nok\\n)"
        )
        user.write(f"t/{id}.t", body.replace("ID", id))
    assert_each_is_named(blame(user, ["prove", jobs]), "t/ID.t")


def test_prove_with_scripts_of_any_name(user):
    write_scripts(user, "ID")
    assert_each_is_named(blame(user, ["prove", "--exec", "sh", *IDS]), "ID")


@pytest.mark.slow
def test_ctest(user):
    write_scripts(user, "ID")
    user.write("CTestTestfile.cmake", "".join(f"add_test({id} ./{id} --flag)\n" for id in IDS))
    assert_each_is_named(blame(user, ["ctest", "-j3"]), "ID")


@pytest.mark.slow
def test_meson(user):
    write_scripts(user, "check-ID")
    tests = "".join(f"test('{id}', find_program('check-{id}'))\n" for id in IDS)
    user.write("meson.build", "project('suite')\n" + tests)
    call(user, "meson", "setup", "build")
    assert_each_is_named(blame(user, ["meson", "test", "-C", "build"]), "check-ID")


@pytest.mark.extended
def test_automake(user):
    user.mkdir("tests")
    write_scripts(user, "tests/ID.sh")
    user.write("Makefile.am", "SUBDIRS = tests\n")
    user.write("tests/Makefile.am", "TESTS = a.sh b.sh c.sh\n")
    user.write(
        "configure.ac",
        "AC_INIT([suite], [1])\nAM_INIT_AUTOMAKE([foreign])\n"
        "AC_CONFIG_FILES([Makefile tests/Makefile])\nAC_OUTPUT\n",
    )
    call(user, "sh", "-c", "autoreconf -i && ./configure")
    assert_each_is_named(blame(user, ["make", "-j3", "check"]), "tests/ID.sh")


def test_a_shell_suite_under_make(user):
    write_scripts(user, "t0001-ID.sh")
    user.write("Makefile", "all:\n\tfor t in t0*.sh; do sh $$t; done\n")
    assert_each_is_named(blame(user, ["make"]), "t0001-ID.sh")


def test_neither_the_runner_of_a_shell_suite_nor_its_helper_is_a_test(user):
    user.write("test-all.sh", "mkdir $TMPDIR/leak-runner; sh test-a.sh")
    user.write("test-a.sh", "sh test-data.sh")
    user.write("test-data.sh", "mkdir $TMPDIR/leak-helper")
    origins = blame(user, ["sh", "test-all.sh"])
    assert (origins["runner"]["test"], origins["helper"]["test"]) == (None, "test-a.sh")


def test_a_closer_name_outranks_the_script(user):
    user.write("test-a.sh", "NSRUN_TEST=inner mkdir $TMPDIR/leak-inner; mkdir $TMPDIR/leak-after")
    origins = blame(user, ["sh", "test-a.sh"])
    assert (origins["inner"]["test"], origins["after"]["test"]) == ("inner", "test-a.sh")


def test_a_server_that_outlives_its_script_does_not_pass_for_it(user):
    call(user, "mkfifo", "asked", "done")
    user.write("test-a.sh", "(read name <asked; mkdir $TMPDIR/leak-$name; echo >done) &")
    user.write("test-b.sh", "echo b >asked; read reply <done")
    assert blame(user, ["sh", "-c", "sh test-a.sh; sh test-b.sh"])["b"]["test"] is None


def test_a_leaked_daemon_has_its_script(user):
    user.write("test-a.sh", "sleep 300 &")
    _, report = user.run_reported("--blame", "--settle-ms=100", sh="sh test-a.sh; true")
    assert {leak["origin"]["test"] for leak in report["leaks"]["processes"]} == {"test-a.sh"}
