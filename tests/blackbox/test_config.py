"""Where the config file is found, and how it ranks. tests/unit/test_config.c has its syntax."""

import json
import os
import re

import pytest

CONFIG = ".nsrun.conf"


def settings(box, *flags, **spawn):
    """What --verbose says, as (key, value, origin)."""
    result = box.run("--verbose", *flags, **spawn)
    assert result.code == 0, result.err
    found = re.findall(r"^nsrun: (timeout|allow) = (.*) \(from (.*)\)$", result.err, re.MULTILINE)
    return {(key, value, os.path.basename(origin)) for key, value, origin in found}


def refusal(box, *flags):
    result = box.run(*flags, sh="echo ran")
    assert (result.code, result.out, result.err.count("\n")) == (64, "", 1)
    return result.err


def test_flag_beats_variable_beats_suite_beats_defaults(box):
    variable = {"NSRUN_TIMEOUT": "3m"}
    box.write(CONFIG, "[suite other]\ntimeout = 9m\n[defaults]\ntimeout = 1m\n")
    assert settings(box) == {("timeout", "1m", ".nsrun.conf:4")}
    box.write(CONFIG, f"[suite {box.suite}]\ntimeout = 2m\n[defaults]\ntimeout = 1m\n")
    assert settings(box) == {("timeout", "2m", ".nsrun.conf:2")}
    assert settings(box, env=variable) == {("timeout", "3m", "NSRUN_TIMEOUT")}
    assert settings(box, "--timeout", "4m", env=variable) == {("timeout", "4m", "--timeout")}


def test_allow_adds_up_from_every_source(box):
    box.write(CONFIG, f"[defaults]\nallow=a\n[suite {box.suite}]\nallow=b\n[suite x]\nallow=e\n")
    result = box.run("--allow", "d", sh='cd "$TMPDIR"; touch a b c d e', env={"NSRUN_ALLOW": "c"})
    assert result.code == 65
    assert result.err.splitlines()[0].endswith("1 unregistered direct child(ren): e")


def test_the_nearest_file_in_the_repository_is_the_only_one_read(box):
    deep = box.mkdir("a/b")
    box.write(CONFIG, "[defaults]\nallow = top\n")
    assert settings(box, cwd=deep) == set()
    box.mkdir(".git")
    assert settings(box, cwd=deep) == {("allow", "top", ".nsrun.conf:2")}
    box.write(f"a/{CONFIG}", "[defaults]\nallow = near\n")
    assert settings(box, cwd=deep) == {("allow", "near", ".nsrun.conf:2")}
    box.write("a/b/.git", "gitdir: elsewhere\n")
    assert settings(box, cwd=deep) == set()


def test_a_file_can_be_named_or_ignored(box):
    box.write(CONFIG, "broken\n")
    box.write("ci.conf", "[defaults]\nallow = a\n")
    assert settings(box, "--no-config") == set()
    assert settings(box, "--config", "ci.conf") == {("allow", "a", "ci.conf:2")}
    assert "absent: No such file" in refusal(box, "--config", "absent")


def test_paths_are_relative_to_the_file(box):
    box.mkdir(".git")
    box.write(CONFIG, b'\xef\xbb\xbf[Defaults]\r\n\tREPORT = "my report.json" ; why\r\n')
    assert box.run(cwd=box.mkdir("sub")).code == 0
    assert json.loads((box.work / "my report.json").read_text())["suite"] == box.suite


def test_a_mistake_in_any_section_stops_the_run(box):
    box.write(CONFIG, "[suite other]\n\ntimout = 1m\n")
    assert refusal(box).endswith(
        "/.nsrun.conf:3: unknown key 'timout'; the nearest known key is 'timeout'\n"
    )


def test_a_strangers_file_is_used_only_when_named(box):
    os.chown(box.write(CONFIG, "[defaults]\nallow = a\n", mode=0o666), 1234, 1234)
    assert "belongs to uid 1234" in refusal(box)
    assert "belongs to uid 1234" in box.call("nsrun", "allow", "--suite", "unit", "b").err
    assert settings(box, "--config", CONFIG) == {("allow", "a", ".nsrun.conf:2")}


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_a_found_file_must_be_regular(box, make):
    make(box.work / CONFIG)
    assert "not a regular file" in refusal(box)


def test_the_size_limit_is_one_mebibyte(box):
    path = box.write(CONFIG, "[defaults]\nallow = a\n".ljust(1 << 20, "\n"))
    assert settings(box) == {("allow", "a", ".nsrun.conf:2")}
    os.truncate(path, 1 << 36)
    assert "larger than 1 MiB" in refusal(box)
    assert "larger than 1 MiB" in refusal(box, "--config", "/dev/zero")
