"""Settings from flags and variables, and what bad input gets."""

import os
import re

import pytest
from harness import CHECKOUT


def assert_one_line(result, code, *parts):
    assert result.code == code
    assert result.err.startswith("nsrun: ") and result.err.count("\n") == 1 and "; " in result.err
    for part in parts:
        assert part in result.err


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--suite", ""], "suite"),
        (["--suite", "a b"], "A-Za-z0-9._-"),
        (["--suite", "x" * 65], "1 to 64"),
        (["--suite", "a\x1b[2J\nb"], r"a\x1b[2J\nb"),
        (["--timout", "5"], "--timeout"),
        (["-x"], "unknown option"),
        (["--timeout"], "--timeout DUR"),
        (["--timeout", "soon"], "90s"),
        (["--drain-ms", "-1"], "milliseconds"),
        (["--drain-ms", "9" * 30], "milliseconds"),
        (["--memory", "0"], "512M"),
        (["--memory", "12 parsecs"], "512M"),
        (["--pids", "1.5"], "whole number"),
        (["--cpus", "0"], "0.01"),
        (["--containment", "jail"], "auto, scope, cgroup or subreaper"),
        (["--private", "tmp,usr"], "tmp, shm, ipc, pid, net or home"),
        (["--inherit-stdin", "2"], "yes or no"),
        (["--verbose=maybe"], "yes or no"),
        (["--timeout", "1h30"], "2m30s"),
        (["--drain-ms", "1.5"], "milliseconds"),
        (["--drain-ms", "99d"], "milliseconds"),
        (["--allow", "a/"], "end it with a name"),
        (["--allow", "../a"], "without //"),
        (["--allow", "/a//b"], "without //"),
        (["--user", "ci:"], "ci:docker"),
        (["--timeout-signal", "SIGNOPE"], "SIGQUIT"),
        (["--timeout-signal", "0"], "SIGQUIT"),
        (["--tmp-mode", "778"], "octal"),
        (["--tmp-mode", "077"], "owner"),
        (["--env", "TEMP=/tmp"], "add --private tmp"),
        (["--rlimit", "bogus=1"], "nofile"),
        (["--rlimit", "nofile=9:1"], "SOFT"),
        (["--property", "Delegate=no"], "MemoryHigh"),
        (["--property", "CPUQuota=half"], "50%"),
        (["--slice", "a b"], "nsrun.slice"),
        (["--env", "NAME"], "NAME=VALUE"),
        (["--env", "TMPDIR=/x"], "--base"),
        (["--pin-sha256", "abc"], "64 hex"),
        (["--until", ""], "give a value"),
        (["--isolate", "true"], "write --isolate=true"),
        (["--env", "A=1", "B=secret"], "'B=...'; set a variable with --env"),
        (["gc"], "put it before the options"),
    ],
    ids=repr,
)
def test_bad_usage(user, options, cause):
    assert_one_line(user.run(*options, sh="touch ran"), 64, cause)
    assert not (user.work / "ran").exists()


@pytest.mark.parametrize(
    "argv, cause",
    [
        ([], "command is missing"),
        (["allow", "x"], "--suite is missing"),
        (["allow", "--all", "--prune"], "not both"),
        (["help", "docter"], "the nearest is doctor"),
        (["completions", "csh"], "bash, zsh or fish"),
        (["--suite", "x"], "command is missing"),
        (["--suite", "x", "--"], "command is missing"),
        (["ps", "--memory", "1G"], "unknown option"),
    ],
)
def test_incomplete_command_lines(user, argv, cause):
    assert_one_line(user.call("nsrun", *argv), 64, cause)


@pytest.mark.parametrize("base", ["missing", "file", "link", "link/", "link/.", "/", "x" * 5000])
def test_a_bad_base_is_refused(user, base):
    user.write("file", "")
    os.symlink(user.base, user.work / "link")
    result = user.run("--base", base, sh="touch ran")
    assert_one_line(result, 70, "refusing to execute the payload")
    assert not (user.work / "ran").exists()


def test_an_inherited_link_is_resolved(user):
    os.symlink(user.base, user.work / "link")
    result = user.run(sh="echo $NSRUN_ROOT", env={"TMPDIR": "link"})
    assert result.out.startswith(f"{user.base}/nsrun.")


def test_any_name_will_do_for_a_base(user):
    base = user.mkdir("a b\n=\\,\udcff")
    result = user.run("--base", base, sh='touch "$TMPDIR/lisa-x"; printf %s "$NSRUN_ROOT"')
    assert (result.code, result.err) == (0, "") and result.out.startswith(f"{base}/nsrun.")
    assert list(base.iterdir()) == []


@pytest.mark.parametrize(
    "flags, env, code",
    [
        ([], {"LISA_SCRATCH_LEAK_GATE": "off"}, 0),
        ([], {"LISA_SCRATCH_LEAK_GATE": "off", "NSRUN_LEAK_GATE": "enforce"}, 65),
        ([], {"LISA_SCRATCH_LEAK_GATE": "off", "NSRUN_LEAK_GATE": ""}, 0),
        (["--leak-gate=enforce"], {"NSRUN_LEAK_GATE": "off"}, 65),
        (["--allow", "a"], {"NSRUN_ALLOW": "b"}, 0),
        (["--allow", "a"], {"LISA_SCRATCH_ALLOW": "b"}, 65),
        ([], {"LISA_SCRATCH_REGISTERED_PREFIXES": "a,b"}, 0),
        ([], {"LISA_SCRATCH_AUTHORITY_REFUSE": "1"}, 70),
        (["--allow-nested", "0"], {"NSRUN_ALLOW_NESTED": "1", "NSRUN_TOKEN": "x"}, 64),
        (["--arm-timeout-ms", "0"], {}, 70),
    ],
)
def test_the_stronger_spelling_wins(user, flags, env, code):
    assert user.run(*flags, env=env, sh="touch $TMPDIR/a $TMPDIR/b").code == code


@pytest.mark.parametrize("name", ["NSRUN_DRAIN_MS", "LISA_SCRATCH_DRAIN_MS", "NSRUN_VERBOSE"])
def test_a_bad_variable_is_named(user, name):
    assert_one_line(user.run(env={name: "soon"}), 64, name, "'soon'")


def test_verbose_says_what_was_chosen(user):
    err = user.run("--verbose", "--scratch", "dir", env={"NSRUN_SETTLE_MS": 7}).err
    assert "settle-ms = 7 (from NSRUN_SETTLE_MS)" in err
    assert re.search(r"containment \w+.*, scratch dir\n", err) and "nsrun: used " in err


def test_version(user):
    version = re.search(r"version: '(.*?)'", (CHECKOUT / "meson.build").read_text())[1]
    assert user.call("nsrun", "--version") == (0, f"nsrun {version}\n", "")
    assert user.call("nsrun", "-V").out == f"nsrun {version}\n"
    assert (CHECKOUT / "debian/changelog").read_text().startswith(f"nsrun ({version})")


def flags_in_help(box, *command):
    result = box.call("nsrun", *command, "--help")
    assert (result.code, result.err) == (0, "")
    return set(re.findall(r"^  (--[\w-]+)", result.out, re.M))


COMMANDS = [[], *([name] for name in "doctor ps stop gc review allow decline".split())]


def test_the_manual_has_every_flag_and_no_other(user):
    known = set().union(*(flags_in_help(user, *command) for command in COMMANDS))
    documented = set(re.findall(r"\*(--[a-z][\w-]*)", (CHECKOUT / "man/nsrun.1.scd").read_text()))
    assert documented == known


def test_the_short_help_fits_one_screen(user):
    short, full = user.call("nsrun", "-h"), user.call("nsrun", "--help")
    lines = short.out.splitlines()
    assert short.code == 0 and len(lines) <= 40 and max(map(len, lines)) <= 80
    assert "Examples:" in lines
    assert {"--blame", "--timeout"} < set(re.findall(r"^  (--\S+)", short.out, re.M))
    assert user.call("nsrun", "help") == full
    assert user.call("nsrun", "help", "gc") == user.call("nsrun", "gc", "--help")


def test_the_full_help_lists_each_option_once_and_the_rare_ones_last(user):
    usual, rare = (
        re.findall(r"^  (--\S+)", part, re.M)
        for part in user.call("nsrun", "--help").out.split("\nSeldom needed:\n")
    )
    assert {"--blame", "--private", "--timeout"} < set(usual)
    assert {"--arm-timeout-ms", "--pin-sha256", "--trace"} < set(rare)
    assert len(usual + rare) == len({*usual, *rare})


def test_the_first_word_that_is_no_option_starts_the_command(user):
    show = ["sh", "-c", 'echo "$NSRUN_SUITE $*"', "-"]
    assert user.call("nsrun", *show, "--help", "--", "x") == (0, "sh --help -- x\n", "")
    assert user.call("nsrun", "--suite", "s", "--clear-env", "0", *show).out == "s \n"
    assert user.call("nsrun", "--clear-env", "true") == (0, "", "")
    assert user.call("nsrun", "--clear-env", "false").code == 1
    user.write("gc", "#!/bin/sh\necho mine\n", mode=0o755)
    assert user.call("nsrun", "--", "gc", env={"PATH": f"{user.bin}:{user.work}"}).out == "mine\n"


@pytest.mark.parametrize(
    "name, label",
    [("run tests.sh", "run_tests.sh"), ("g++", "g++"), ("prüfe", "pr_fe"), ("x" * 99, "x" * 64)],
)
def test_the_command_names_the_suite_and_its_section(user, name, label):
    user.write(name, "#!/bin/sh\ntouch $TMPDIR/a; echo $NSRUN_SUITE\n", mode=0o755)
    user.write(".nsrun.conf", f"[suite {label}]\nallow = a\n")
    assert user.call("nsrun", f"./{name}") == (0, f"{label}\n", "")


@pytest.mark.parametrize("label", ["test:e2e", "@scope/api+x", "../../x", "/"])
def test_a_label_stays_text_from_run_to_review(user, label):
    suite, history = ["--suite", label], ["--history", user.dir / "history"]
    leak = ["nsrun", *suite, *history, "--keep", "kept", "sh", "-c", "touch $TMPDIR/a"]
    assert f"scratch leak in suite '{label}'" in user.call(*leak).err
    assert label in user.call("nsrun", "review", *suite, *history).out
    assert user.call("nsrun", "allow", *suite, "a").code == 0
    assert user.call(*leak).code == 0
    assert sorted(os.listdir(user.work)) == [".nsrun.conf", "kept"]

    run = user.spawn("nsrun", *suite, "sleep", "300")
    user.root()
    assert label in user.call("nsrun", "ps", *suite).out
    assert user.call("nsrun", "stop", *suite).code == 0
    assert user.finish(run).code != 0


@pytest.mark.parametrize("word, on", [("yes", 1), ("True", 1), ("no", 0), ("FALSE", 0)])
def test_a_switch_takes_words_everywhere(user, word, on):
    def cleared(*flags, **env):
        return user.run(*flags, sh="echo ${MINE-cleared}", env={"MINE": "kept", **env}).out

    expected = "cleared\n" if on else "kept\n"
    assert cleared(f"--clear-env={word}") == cleared(NSRUN_CLEAR_ENV=word) == expected
    user.write(".nsrun.conf", f"[defaults]\nclear-env = {word}\n")
    assert cleared() == expected


def test_durations_take_units(user):
    result = user.run("--timeout", "0m0s200ms", "--drain-ms", "0.3s", sh="trap '' TERM; sleep 300")
    assert result.code == 124 and "200 ms" in result.err


@pytest.mark.parametrize(
    "name, nearest",
    [
        ("NSRUN_TIMOUT", "NSRUN_TIMEOUT"),
        ("NSRUN_TIMEOUT_MS", "NSRUN_TIMEOUT"),
        ("NSRUN_DRAIN", "NSRUN_DRAIN_MS"),
        ("NSRUN_BLMAE", "NSRUN_BLAME"),
        ("NSRUN_memory", "NSRUN_MEMORY"),
    ],
)
def test_a_misspelt_variable_gets_a_warning(user, name, nearest):
    assert_one_line(user.run(env={name: "1"}), 0, f"{name} is no setting", f"is {nearest}\n")


def test_other_variables_get_no_warning(user):
    names = "TEST TEST_BUILD PAYLOAD_PID VERSION MY_OWN".split()
    nested = ["nsrun", "--allow-nested", "true"]
    assert user.run(cmd=nested, env={f"NSRUN_{name}": "1" for name in names}) == (0, "", "")


@pytest.mark.parametrize(
    "word, hint",
    [
        ("docter", "did you mean `nsrun doctor`?"),
        ("completion", "did you mean `nsrun completions`?"),
        ("version", "did you mean `nsrun --version`?"),
        ("gcx", "it is no program on PATH, and no command of nsrun's"),
    ],
)
def test_a_command_that_is_not_found_may_be_a_misspelt_one_of_nsruns(user, word, hint):
    assert user.call("nsrun", word) == (127, "", f"nsrun: '{word}' was not found; {hint}\n")
