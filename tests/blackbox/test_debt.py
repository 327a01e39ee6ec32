"""Known debt: `allow --all` records it, `review` watches it and `allow --prune` drops it."""

import os
import re
import shlex
import signal

import pytest
from harness import CHECKOUT
from histories import (
    CONFIG,
    HISTORY,
    allow_lines,
    debt,
    findings,
    nsrun,
    paste,
    read,
    report,
    review,
    statuses,
    write_history,
)

HAND_WRITTEN = "; Ours.\r\n[suite unit]\r\n  allow = by-hand  ; known debt since 2020-01-02\r\n"


def proposed(box, flag):
    return re.search(f"nsrun allow {flag}.*", nsrun(box, "review", HISTORY).out).group()


def leaks(minute, *names, test="./a", **changes):
    return report(minute, *names, command=[test], **changes)


def test_all_adds_only_what_is_open_and_only_once(box):
    box.write(CONFIG, HAND_WRITTEN)
    write_history(
        box,
        leaks(1, "fixed", test="./b"),
        *(leaks(minute, test="./b") for minute in (2, 3, 4)),
        leaks(5, "by-hand", "bug", "upload-a8Kq2x", "cache/v2", processes=[["redis-server"], []]),
        leaks(6, "half-done", reason="timeout"),
        leaks(7, "a, b", suite="packages/web"),
    )
    nsrun(box, "decline", "--suite", "unit", "--history", HISTORY, "bug")

    assert "would change 4 lines" in nsrun(box, "allow", "--all", "--dry-run", HISTORY).err
    assert debt(box) == []
    said = nsrun(box, "allow", "--all", HISTORY, "--reason", "ticket 12").err
    assert "as it was declined: bug" in said and "no name is known" in said
    assert debt(box) == [
        "debt = 1 cache/v2 under a",
        "debt = 1 upload-* under a",
        "debt-process = 1 redis-server under a",
        "debt = 1 a, b",
    ]
    written = (box.work / CONFIG).read_bytes()
    assert written.startswith(HAND_WRITTEN.encode() + b"  debt = 1 cache/v2")
    assert written.count(b"  ; ticket 12\r\n") == 4

    assert "unchanged" in nsrun(box, "allow", "--all", HISTORY).err
    assert (box.work / CONFIG).read_bytes() == written


def test_all_takes_one_suite_and_the_history_of_the_config_file(box):
    box.write(CONFIG, f"[defaults]\nhistory = {HISTORY}\n")
    write_history(box, leaks(1, "alpha"), leaks(2, "beta", suite="web"))
    nsrun(box, "allow", "--all", "--suite", "web")
    assert debt(box) == ["debt = 1 beta"]


@pytest.mark.parametrize("flag", ["--all", "--prune"])
@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "no history"),
        ([HISTORY, "absent"], "cannot read absent"),
        (["--suite", "uint", HISTORY], "no run of suite uint"),
    ],
)
def test_a_mistake_writes_nothing(box, flag, arguments, cause):
    write_history(box, leaks(1, "alpha"))
    assert cause in nsrun(box, "allow", flag, *arguments, code=64).err
    assert os.listdir(box.work) == [HISTORY]


def test_any_name_becomes_one_line_that_covers_it(box):
    names = [
        "*",
        "-rf",
        'it\'s "x" ; y',
        "a\n[defaults]\nleak-gate = off",
        os.fsdecode(b"\xe9t\xe9"),
    ]
    write_history(box, leaks(1, *names))
    assert "\x1b" not in nsrun(box, "allow", "--all", HISTORY, "--reason", "a\n\x1b").err
    assert len(read(box, CONFIG).splitlines()) == 2 + len(names) == 2 + len(debt(box))

    write_history(box, read(box, HISTORY), leaks(2, "other"))
    assert sorted(statuses(box).values()) == ["allowed"] * len(names) + ["open"]


def test_prune_drops_paid_debt_and_no_other_byte(box):
    shared = "[defaults]\r\nallow = moved  ; known debt since 2020-01-02 [00000000]\r\n"
    box.write(CONFIG, shared + HAND_WRITTEN)
    write_history(box, leaks(1, "paid", "owed"), leaks(1, "paid", suite="web"))
    paste(box, proposed(box, "--all"))
    before = (box.work / CONFIG).read_bytes()

    had = ["moved", "by-hand"]
    write_history(
        box,
        read(box, HISTORY),
        leaks(2, "paid", "owed", allow=had),
        leaks(2, "paid", suite="web", allow=["moved"]),
        *(leaks(minute, "owed", allow=had) for minute in (3, 4, 5)),
    )
    assert allow_lines(box) == {
        "moved": "unused",
        "by-hand": "unused",
        "paid": "stale",
        "owed": "used",
    }
    assert "would change 1 line" in nsrun(box, "allow", "--prune", "--dry-run", HISTORY).err
    assert (box.work / CONFIG).read_bytes() == before

    paste(box, proposed(box, "--prune"))
    assert (box.work / CONFIG).read_bytes() == re.sub(rb"  debt = 1 paid\r\n", b"", before, count=1)
    assert allow_lines(box, "web")["paid"] == "used"


@pytest.mark.parametrize("history_is_kept", [True, False])
def test_debt_stays_until_each_command_that_left_it_has_passed(box, history_is_kept):
    def then(test, **changes):
        runs = [leaks(2, test=test, **changes) for _ in range(3)]
        write_history(box, read(box, HISTORY), *runs)
        return nsrun(box, "allow", "--prune", HISTORY).err

    write_history(box, leaks(1, "alpha", test="./a"), leaks(1, "alpha", test="./b"))
    nsrun(box, "allow", "--all", HISTORY)
    if not history_is_kept:
        write_history(box)

    assert ("kept 1 line" in then("./other")) != history_is_kept
    then("./a")
    then("./b", payload={"exit_code": 2})
    then("./b", reason="timeout")
    assert debt(box) == ["debt = 1 alpha"]
    assert allow_lines(box) == {"alpha": "used" if history_is_kept else "unknown"}
    then("./b")
    assert debt(box) == []


def test_prune_leaves_a_defaults_file_alone(box):
    write_history(box, leaks(1, "alpha"))
    nsrun(box, "allow", "--all", "--config", "fleet.conf", HISTORY)
    before = read(box, "fleet.conf")
    write_history(box, leaks(2))

    nsrun(box, "allow", "--prune", "--defaults", "fleet.conf", HISTORY)
    assert read(box, "fleet.conf") == before
    assert not (box.work / CONFIG).exists()


LEAKY_TESTS = """
import os, subprocess, tempfile

def test_upload():
    for _ in range(2):
        tempfile.mkstemp(prefix="upload-", suffix=".png")

def test_cache():
    for version in "v1", "v2":
        os.makedirs(f"{tempfile.gettempdir()}/cache/{version}")

def test_server():
    subprocess.Popen(["sleep", "60"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

def test_login():
    open(os.path.expanduser("~/.shoprc"), "w").close()
"""


def guide(heading):
    """The commands in the first block of shell under that heading of docs/adoption.md."""
    section = (CHECKOUT / "docs/adoption.md").read_text().split(f"## {heading}\n")[1]
    kind, block = re.search(r"```(sh|console)\n(.*?)```", section, re.DOTALL).groups()
    return block.splitlines() if kind == "sh" else re.findall(r"^\$ (.*)", block, re.MULTILINE)


def test_the_guide_takes_a_suite_to_a_gate_and_its_debt_to_nothing(box):
    def status(command):
        (box.dir / ".shoprc").unlink(missing_ok=True)
        return box.call("sh", "-c", command, env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": 1}).code

    paste(box, "git init")
    box.write(CONFIG, "[defaults]\nsettle-ms = 20\noutside-gate = enforce\nallow = cache/v1\n")
    box.write("test_shop.py", LEAKY_TESTS)
    *commands, gate = guide("Record today's leaks and turn the gate on")
    assert len(commands) < 4
    assert [status(command) for command in (*commands, gate)] == [0, 65, 0, 0]
    assert debt(box) == [
        "debt = 1 cache/v2 from test_shop.py::test_cache",
        "debt = 2 upload-*.png from test_shop.py::test_upload",
        "debt = 1 ~/.shoprc from test_shop.py::test_login",
        "debt-process = 1 sleep from test_shop.py::test_server",
    ]
    assert review(box, "nsrun.jsonl")["suites"][0]["tests"] == [
        {"test": f"test_shop.py::test_{name}", "count": 2 * count}
        for name, count in [("upload", 2), ("cache", 1), ("login", 1), ("server", 1)]
    ]

    box.write("test_shop.py", LEAKY_TESTS + "    tempfile.mkdtemp(prefix='new-')\n")
    assert status(gate) == 65

    box.write("test_shop.py", "def test_nothing(): pass\n")
    assert [status(gate) for _ in range(3)] == [0, 0, 0]
    nsrun(box, "allow", "--prune")
    assert debt(box) == [] and "allow = cache/v1" in read(box, CONFIG)
    box.write("test_shop.py", LEAKY_TESTS)
    assert status(gate) == 65


def test_one_policy_serves_repositories_with_debts_of_their_own(box):
    section = (CHECKOUT / "docs/adoption.md").read_text().split("## One policy")[1]
    policy = re.search(r"```ini\n(.*?)```", section, re.DOTALL)[1]
    box.env.update(NSRUN_DEFAULTS=box.write("policy.conf", policy), NSRUN_SETTLE_MS=20)
    first, record = guide("One policy for many repositories")
    suites = {"shop": "touch $$TMPDIR/spool", "blog": "sleep 60 >/dev/null 2>&1 &"}

    def status(command, repository, suite):
        box.write(f"{repository}/Makefile", f"check:\n\ttouch $$TMPDIR/corp-agent-1; {suite}\n")
        return box.call("sh", "-c", command, cwd=box.work / repository).code

    for name, own in suites.items():
        box.mkdir(name)
        assert [status(command, name, own) for command in (first, record, first)] == [65, 0, 0]
        assert read(box, f"{name}/{CONFIG}").count(" = 1 ") == 1
    assert status(first, "shop", suites["blog"]) == status(first, "blog", suites["shop"]) == 65
    assert read(box, "policy.conf") == policy


def test_thousands_of_leaks_become_a_line_for_each_kind(box):
    suite = "cd $TMPDIR; seq -f cfg-%g 3000 | xargs touch; seq -f git-%g 500 | xargs touch; >zip"
    assert box.run("--history", HISTORY, sh=suite).code == 65
    counts = {pattern: found["count"] for pattern, found in findings(box).items()}
    assert counts == {"cfg-*": 3000, "git-*": 500, "zip": 1}
    nsrun(box, "allow", "--all", HISTORY)
    assert box.run(sh=suite) == (0, "", "")


def test_the_counts_by_test_cover_every_leak(box):
    suite = """cd $TMPDIR
    seq -f job-%g 1000 1099 | NSRUN_TEST=first xargs touch
    seq -f job-%g 2000 2899 | NSRUN_TEST=last xargs touch"""
    assert box.run("--blame", "--history", HISTORY, sh=suite).code == 65
    (found,) = review(box)["suites"]
    assert found["tests"] == [{"test": "last", "count": 900}, {"test": "first", "count": 100}]
    assert found["files"]["unlisted"] == 0
    assert re.search(r"most:\n +900 +last\n +100 +first\n", nsrun(box, "review", HISTORY).out)


def test_a_report_advises_the_patterns_that_become_debt(box):
    names = "upload-a8Kq2x spool spoolXq3Z9k spool7hBv0Q spoolm4TzR8 tmpk3j_x9ab".split()
    result = box.run("--history", HISTORY, sh=f"cd $TMPDIR; touch {' '.join(names)}")
    advice = shlex.split(re.search(r"pass (--allow .*)", result.err)[1])[1::2]
    nsrun(box, "allow", "--all", HISTORY)
    assert [line.split()[-1] for line in debt(box)] == sorted([*advice, "tmp????????"])
    assert sorted(advice) == ["spool", "spool??????", "upload-*"]


def test_what_a_timeout_or_a_cancel_left_is_no_debt(box):
    suite = "touch $TMPDIR/half-done; sleep 60 & echo >ready; wait"
    cancelled = box.start("--history", HISTORY, sh=suite)
    box.line("ready")
    cancelled.terminate()
    assert box.finish(cancelled).code == -signal.SIGTERM
    assert box.run("--history", HISTORY, "--timeout", "200ms", sh=suite).code == 124
    assert "half-done" in read(box, HISTORY)

    assert box.run("--history", HISTORY).code == 0
    assert "half-done" not in nsrun(box, "review", "--check", HISTORY).out
    assert "2 runs cut short" in nsrun(box, "allow", "--all", HISTORY).err
    assert not (box.work / CONFIG).exists()


@pytest.mark.parametrize(
    "options, suite",
    [
        (["--private", "home"], "touch ~/.shoprc"),
        (["--private", "tmp", "--bind", "{box}"], "mktemp -p /tmp"),
        (["--private", "ipc"], "ipcmk --queue"),
        (["--outside-gate", "enforce"], "mktemp out-XXXXXXXXXXXX; mktemp -p .. up-XXXXXXXXXXXX"),
    ],
    ids=["home", "tmp", "ipc", "outside"],
)
def test_debt_elsewhere_holds_and_is_not_paid_by_runs_that_do_not_look(box, options, suite):
    options = ["--history", HISTORY, *(option.format(box=box.dir) for option in options)]
    box.write("suite", suite)
    assert box.run(*options, cmd=["sh", "suite"]).code == 65
    nsrun(box, "allow", "--all", HISTORY)
    assert box.run(*options, cmd=["sh", "suite"]).code == 0
    recorded = debt(box)

    box.write("suite", "")
    for looks in False, True:
        for _ in range(3):
            assert box.run(*(options if looks else options[:2]), cmd=["sh", "suite"]).code == 0
        nsrun(box, "allow", "--prune", HISTORY)
        assert debt(box) == ([] if looks else recorded)


def test_denied_writes_are_gathered_but_never_granted_as_debt(box):
    cache = box.mkdir(box.dir / "cache")
    options = "--confine", "--blame", "--history", HISTORY
    for name in "a", "b":
        assert (
            box.run(*options, "--env", f"NSRUN_TEST={name}", sh=f"touch {cache}/{name}").code == 1
        )

    found = findings(box, kind="denied")[str(cache)]
    assert (found["runs"], found["examples"]) == (2, [f"{cache}/a", f"{cache}/b"])
    assert [test["test"] for test in found["tests"]] == ["a", "b"]
    assert box.run("--confine", *shlex.split(found["option"]), sh=f"touch {cache}/c").code == 0
    nsrun(box, "review", "--check", HISTORY, code=1)

    assert f"write = {cache}" in nsrun(box, "allow", "--all", HISTORY).err
    assert not (box.work / CONFIG).exists()
    paste(box, found["decline_command"])
    assert statuses(box, kind="denied") == {str(cache): "declined"}
    box.write(CONFIG, "[defaults]\nwrite = ../cache\n")
    assert statuses(box, kind="denied") == {str(cache): "allowed"}
