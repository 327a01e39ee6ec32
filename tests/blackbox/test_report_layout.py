"""A report that leads to the line: its entries, its verdict, and how it looks at a terminal."""

import os
import re
import subprocess

import pytest
from harness import Mode, children_of, read_or_empty
from shop import HELPER_LINE, leaky_shop, run_shop


def test_a_thousand_leaks_from_one_helper_are_one_short_entry(user):
    leaky_shop(user, {"resize": 600, "crop": 200, "scale": 100, "flip": 60, "blur": 40})
    result = run_shop(user)
    first, count, example, *rest = result.err.splitlines()
    assert first.startswith(f"nsrun: scratch leak in suite '{user.suite}': 1000 unregistered")
    assert count == "nsrun:   1000 come from one line, 4.9 KiB in all"
    assert re.fullmatch(r"nsrun:     such as up\S+: directory, 5 B, holds photo.png", example)
    assert rest[0] == f"nsrun:     at tests/helpers.py:{HELPER_LINE} in make_upload"
    assert re.fullmatch(r"nsrun:        tests/test_shop.py:\d+ in test_\w+", rest[1])
    assert rest[2:] == [
        "nsrun:     600 made in tests/test_shop.py::test_resize",
        "nsrun:     200 made in tests/test_shop.py::test_crop",
        "nsrun:     100 made in tests/test_shop.py::test_scale",
        "nsrun:     100 made in 2 other tests",
        "nsrun: to fix this, have the suite remove them",
        "nsrun:   if they stay on purpose, pass --allow 'upload-*'",
        "nsrun: FAILED (status 65): 1000 leaked files",
    ]


def test_verbose_has_every_test_and_the_names(user):
    leaky_shop(user, dict.fromkeys("abcdef", 2))
    err = run_shop(user, "--verbose").err
    assert len(re.findall(r"2 made in tests/test_shop.py::test_\w\n", err)) == 6
    assert len(re.findall(r"^nsrun:     upload-", err, re.M)) == 12
    assert err.endswith("nsrun: FAILED (status 65): 12 leaked files\n")


def test_a_place_is_named_from_the_working_directory(user):
    leaky_shop(user, {"resize": 1})
    user.mkdir(".git")
    user.mkdir("docs")
    user.mkdir("docs/guide")
    for directory, path in ("tests", "helpers.py"), ("docs/guide", "../../tests/helpers.py"):
        err = run_shop(user, directory=directory).err
        assert f"nsrun:     at {path}:{HELPER_LINE} in make_upload\n" in err


def test_a_leak_in_a_fixture_says_so(user):
    leaky_shop(user, {})
    user.write(
        "tests/test_shop.py",
        "import pytest\nfrom tempfile import mkdtemp\n"
        "@pytest.fixture\ndef each():\n    mkdtemp()\n    yield\n    mkdtemp()\n"
        "@pytest.fixture(scope='session')\ndef once():\n    mkdtemp()\n"
        "def test_a(each, once):\n    pass\n",
    )
    err = run_shop(user).err
    assert "made in the setup of tests/test_shop.py::test_a\n" in err
    assert "made in the teardown of tests/test_shop.py::test_a\n" in err
    assert "made in a shared setup" in err


def test_many_causes_fit_one_screen_and_every_kind_shows(user):
    script = "cd $TMPDIR; touch $(echo {a..h}{a..h}) log-{1..9}; sleep 300 & sleep 300 &"
    result = user.run("--settle-ms", 0, cmd=["bash", "-c", script])
    lines = result.err.splitlines()
    assert len(lines) <= 24 and lines[1] == "nsrun:   9 match log-*"
    shown = len(re.findall(r"^nsrun:   [a-h]{2}: file", result.err, re.M))
    assert f"nsrun:   ... and {64 - shown} more; --verbose shows the rest" in lines
    assert any("process leak in suite" in line for line in lines)
    assert result.err.count("have the suite") == result.err.count("allow --all") == 1

    verbose = user.run("--settle-ms", 0, "--verbose", cmd=["bash", "-c", script]).err
    assert len(re.findall(r"^nsrun:   [a-h]{2}: file", verbose, re.M)) == 64


FILE, PROCESS = "touch $TMPDIR/a;", "setsid -f sleep 300;"


@pytest.mark.parametrize(
    "options, script, verdict",
    [
        ([], FILE, "FAILED (status 65): 1 leaked file"),
        ([], PROCESS, "PASSED (status 0); only reported: 1 leaked process"),
        ([], FILE + PROCESS, "FAILED (status 65): 1 leaked file; only reported: 1 leaked process"),
        (
            ["--process-gate=enforce", "--keep=kept"],
            FILE + 2 * PROCESS,
            "FAILED (status 65): 1 leaked file, 2 leaked processes",
        ),
        ([], FILE + "exit 3", "FAILED (status 3): the suite failed; also found: 1 leaked file"),
        (
            ["--junit=/dev/full"],
            FILE,
            "FAILED (status 78): nsrun had the problem above; also found: 1 leaked file",
        ),
        (
            [],
            FILE + "kill $PPID; sleep 300",
            "FAILED (status 143): the run was cut short, so no gate judges what it left",
        ),
    ],
)
def test_the_last_line_is_the_verdict(user, options, script, verdict):
    result = user.run("--settle-ms", 0, *options, sh=script)
    assert result.err.splitlines()[-1] == f"nsrun: {verdict}"
    assert f"(status {result.code if result.code >= 0 else 128 - result.code})" in verdict


def test_a_suite_that_failed_is_not_offered_an_option_that_would_not_make_it_pass(user):
    err = user.run(sh=FILE + "exit 3").err
    assert "have the suite remove it" in err and "--allow" not in err


def at_a_terminal(box, script, *options, **env):
    reader, writer = os.openpty()
    process = box.start(*options, sh=script, env=env, stdout=writer, stderr=writer)
    box.finish(process)
    os.write(writer, b"\0")
    seen = b""
    while not seen.endswith(b"\0"):
        seen += os.read(reader, 4096)
    os.close(reader)
    os.close(writer)
    return seen[:-1].decode().replace("\r\n", "\n")


def test_colour_is_only_for_a_terminal_that_wants_it(user):
    script = "mkfifo $TMPDIR/a"

    def without_time(text):
        return re.sub(r"made .* into", "", text)

    plain = without_time(user.run(sh=script, env={"TERM": "xterm"}).err)
    coloured = without_time(at_a_terminal(user, script, TERM="xterm", NO_COLOR=""))
    assert "\x1b" not in plain and re.sub("\x1b\\[[0-9;]*m", "", coloured) == "\n" + plain
    assert coloured.endswith("\x1b[1;31mnsrun: FAILED (status 65): 1 leaked file\x1b[0m\n")
    for env in {"TERM": "xterm", "NO_COLOR": "1"}, {"TERM": "dumb"}:
        assert without_time(at_a_terminal(user, script, **env)) == "\n" + plain


def test_a_hang_stands_out_as_a_leak_does(user):
    user.write("wait.py", "import time\ntime.sleep(300)\n")
    lines = at_a_terminal(user, "/usr/bin/python3 wait.py", "--timeout=3s", TERM="xterm").split(
        "\n"
    )
    assert lines[1].startswith(f"\x1b[1;31mnsrun: suite '{user.suite}' timed out")
    assert any(line.startswith("\x1b[1mnsrun:     wait.py:2") for line in lines)
    assert lines[-2] == "\x1b[1;31mnsrun: FAILED (status 124): the suite timed out\x1b[0m"


def test_at_a_terminal_a_message_starts_on_a_line_of_its_own(user):
    leak = at_a_terminal(user, FILE + "printf ...", NO_COLOR="1")
    assert leak.startswith("...\nnsrun: scratch leak")
    assert at_a_terminal(user, "printf ...; kill -SEGV $$").startswith("...\nnsrun: suite")
    assert at_a_terminal(user, "printf ...") == at_a_terminal(user, "printf ...; exit 3") == "..."


def seconds_to_report(box, count):
    """The CPU time of the authority and its errands from the payload's end to the teardown's."""
    script = f"""cd $TMPDIR; for test in $(seq {count // 1000}); do
        NSRUN_TEST=test_$test touch $(seq -f upload-$test-%g 1000); done; echo >$HOME/up; cat"""
    (box.dir / "up").unlink(missing_ok=True)
    process = box.start(
        "--blame",
        "--outside-gate=off",
        "--junit=junit.xml",
        "--report=report.json",
        sh=script,
        stdin=subprocess.PIPE,
    )
    box.line(box.dir / "up")
    before = cpu_of_tree(process.pid)
    reaped = os.times()
    result = box.finish(process)
    spent = sum(os.times()[2:4]) - sum(reaped[2:4]) - before
    assert result.err.endswith(f": {count} leaked files\n") and result.err.count("\n") < 20
    return spent


def cpu_of_tree(pid):
    """Of that process, its descendants, and those that they have reaped."""
    fields = read_or_empty(f"/proc/{pid}/stat").rpartition(")")[2].split()
    own = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    return own + sum(map(cpu_of_tree, children_of(pid)))


@pytest.mark.extended
def test_the_time_to_report_grows_linearly(boxes):
    box = boxes(Mode("user", scratch="tmpfs"))
    few, many = seconds_to_report(box, 20000), seconds_to_report(box, 100000)
    print(f"{few:.2f} s for 20,000 leaks, {many:.2f} s for 100,000")
    # Five times as many would take 25 times as long if the time grew with the square.
    assert many < 10 * few
