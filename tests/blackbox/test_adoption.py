"""review, allow and decline: the way from a leaky suite to an enforcing gate."""

import fcntl
import itertools
import json
import os
import re
import resource
import signal

import pytest
from harness import Mode
from histories import (
    CONFIG,
    HISTORY,
    allow_lines,
    findings,
    nsrun,
    paste,
    printed_commands,
    read,
    report,
    review,
    statuses,
    write_history,
)


def test_the_whole_path_on_a_leaky_suite(box):
    def run(*leaks, gate=None):
        box.write("suite.sh", "\n".join(leaks))
        return box.call("nsrun", "--suite", "unit", "sh", "suite.sh", env={"NSRUN_LEAK_GATE": gate})

    profile, upload = 'mkdir "$TMPDIR/chrome-$$"', 'touch "$TMPDIR/upload.$$"'
    box.write(CONFIG, f"[defaults]\nhistory = {HISTORY}\nsettle-ms = 100\n")
    for _ in range(3):
        assert run(profile, upload, "sleep 30 &", gate="report").code == 0
    assert statuses(box) == {"chrome-*": "open", "upload.*": "open"}
    assert findings(box)["upload.*"]["runs"] == 3
    assert findings(box, kind="processes")["sleep"]["runs"] == 3

    paste(box, findings(box)["chrome-*"]["allow_command"] + " --reason 'the browser profile'")
    paste(box, findings(box)["upload.*"]["decline_command"])
    assert statuses(box) == {"chrome-*": "allowed", "upload.*": "declined"}

    unfixed = run(profile, upload)
    assert unfixed.code == 65
    assert "1 unregistered direct child(ren): upload." in unfixed.err
    for _ in range(3):
        assert run(profile) == (0, "", "")
    assert findings(box)["upload.*"]["stale"]
    assert allow_lines(box) == {"chrome-*": "used"}

    for _ in range(3):
        assert run("true").code == 0
    assert allow_lines(box) == {"chrome-*": "stale"}


def test_shards_are_read_together_in_any_order(box):
    shared = report(5, "upload-a8Kq2x", "upload-Zz91kQ")
    box.write("a", shared + report(9, "upload-0pL3mm"))
    box.write("b", report(1, "upload-qwerty") + shared)

    found = findings(box, "a", "b")["upload-*"]
    assert (found["count"], found["runs"]) == (4, 3)
    assert (found["first_seen"][14:16], found["last_seen"][14:16]) == ("01", "09")
    assert review(box, "a", "b")["skipped"]["duplicate"] == 1
    assert findings(box, "b", "a") == {
        "upload-*": {**found, "decline_command": found["decline_command"].replace(" a ", " b ")}
    }


def test_a_history_can_come_from_stdin_or_the_config_file(box):
    write_history(box, report(1, "alpha"))
    assert "alpha" in box.call("sh", "-c", f"cat {HISTORY} | nsrun review -").out
    box.write(CONFIG, f"[defaults]\nhistory = {HISTORY}\n")
    assert "alpha" in nsrun(box, "review").out


def test_torn_and_later_lines_are_skipped_and_counted(box):
    write_history(
        box, report(1, "a"), report(2, "b")[:70] + "\n", report(3, schema=2), report(4, "a")
    )
    box.write("dead", report(5, "c")[:30])

    assert findings(box, HISTORY, "dead").keys() == {"a"}
    assert review(box, HISTORY, "dead")["skipped"] == {
        "unreadable": 2,
        "later_version": 1,
        "duplicate": 0,
    }
    assert "skipped 1 line: torn" in nsrun(box, "review", HISTORY).out


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "no history to review"),
        (["absent"], "cannot read absent: No such file"),
        (["."], "Is a directory"),
        (["log"], "log is not a history"),
    ],
)
def test_review_refuses_what_is_no_history(box, arguments, cause):
    box.write("log", "ok 1\nok 2\n")
    result = nsrun(box, "review", *arguments, code=64)
    assert cause in result.err
    assert result.out == ""


@pytest.mark.parametrize(
    "third, status",
    [
        ({}, "stale"),
        ({"scanned": False}, "open"),
        ({"file_count": 101}, "open"),
        ({"reason": "timeout"}, "open"),
        ({"reason": "exec-failed"}, "open"),
        ({"payload": {"exit_code": 1}}, "open"),
        ({"command": ["another"]}, "open"),
    ],
)
def test_stale_takes_three_runs_that_would_have_shown_the_leak(box, third, status):
    write_history(box, report(9, **third), report(1), report(5, "alpha"), report(6), report(7))
    assert statuses(box) == {"alpha": status}


@pytest.mark.parametrize(
    "made_by, then, status",
    [
        ({"command": ["a", "b"]}, {"command": ["a b"]}, "open"),
        ({"payload": {"exit_code": 1}}, {"payload": {"exit_code": 1}}, "stale"),
        ({"gates": {"areas": ["tmpdir", "tmp"]}}, {"gates": {"areas": ["tmpdir"]}}, "open"),
        ({"gates": {"areas": ["tmp"]}}, {"gates": {"areas": ["tmp", "shm"]}}, "stale"),
        (
            {"directory": "/r/a", "repository": "/r"},
            {"directory": "/r/b", "repository": "/r"},
            "open",
        ),
        (
            {"command": ["/ci/1/build/t"], "directory": "/ci/1/a", "repository": "/ci/1"},
            {"command": ["/ci/2/build/t"], "directory": "/ci/2/a", "repository": "/ci/2"},
            "stale",
        ),
        (
            {"command": ["/r/t"]},
            {"command": ["/r/t"], "directory": "/r", "repository": "/r"},
            "stale",
        ),
        (
            {"command": ["/tmp/go-build1/b001/a.test"]},
            {"command": ["/tmp/go-build22/b047/a.test"]},
            "stale",
        ),
        (
            {"command": ["/tmp/go-build1/b001/a.test"]},
            {"command": ["/tmp/go-build1/b001/b.test"]},
            "open",
        ),
        ({"command": ["t/deps/a-" + "1f" * 8]}, {"command": ["t/deps/a-" + "2e" * 8]}, "stale"),
        ({"command": ["test-1"]}, {"command": ["test-2"]}, "open"),
    ],
)
def test_only_what_made_a_finding_can_make_it_stale(box, made_by, then, status):
    write_history(box, report(1, "alpha", **made_by), *(report(at, **then) for at in (2, 3, 4)))
    assert statuses(box) == {"alpha": status}


def test_a_finding_of_two_commands_is_stale_once_both_have_run_without_it(box):
    def runs(test, *names):
        return [report(1, *names, command=[test, "it's"]) for _ in range(3)]

    before = runs("./a", "alpha") + runs("./b", "alpha") + runs("./c") + runs("./a")
    write_history(box, *before)
    assert statuses(box) == {"alpha": "open"}
    assert findings(box)["alpha"]["commands"] == ["./b 'it'\\''s'", "./a 'it'\\''s'"]
    assert "under ./b " in nsrun(box, "review", HISTORY).out
    write_history(box, *before, *runs("./b"))
    assert statuses(box) == {"alpha": "stale"}


@pytest.mark.parametrize(
    "reason", ["timeout", "oom", "interrupted", "supervisor-died", "authority-died"]
)
def test_a_run_that_was_cut_short_has_not_leaked(box, reason):
    cut = report(2, "beta", processes=[["sleep"]], allow="a", matched="a", reason=reason)
    write_history(box, report(1, "alpha"), cut)

    (suite,) = review(box)["suites"]
    assert (suite["runs"], suite["cut_short_runs"], suite["files"]["scanned_runs"]) == (2, 1, 1)
    assert statuses(box) == {"alpha": "open"}
    assert statuses(box, kind="processes") == {}
    assert allow_lines(box) == {"a": "unknown"}
    assert "1 run cut short" in nsrun(box, "review", HISTORY).out


def test_groups_show_what_a_report_does_not_list(box):
    groups = [
        {"pattern": "job-*", "count": 3000, "name": "job-1", "area": "tmpdir", "type": "file"},
        {"pattern": "lock", "count": 1, "name": "lock", "area": "tmpdir", "type": "file"},
    ]
    leaks = {"file_groups": groups, "ungrouped_count": 0}
    write_history(box, *(report(at, "job-1", file_count=3001, leaks=leaks) for at in (1, 2)))

    assert {key: found["count"] for key, found in findings(box).items()} == {
        "job-*": 6000,
        "lock": 2,
    }
    assert review(box)["suites"][0]["files"]["cut_runs"] == 0
    box.write(CONFIG, "[suite unit]\nallow = job-1*\n")
    assert statuses(box)["job-*"] == "open"
    box.write(CONFIG, "[suite unit]\nallow = j*\n")
    assert statuses(box)["job-*"] == "allowed"


def test_check_fails_on_an_open_finding_and_on_no_runs(box):
    write_history(box, report(1, "alpha", processes=[["redis-server"]]), report(2, suite="web"))

    def check(*options, code):
        return nsrun(box, "review", "--check", *options, HISTORY, code=code)

    failed = check(code=1)
    assert "2 open findings" in failed.err and "alpha" in failed.out
    check("--suite", "web", code=0)
    assert "no run of suite wbe to check" in check("--suite", "wbe", code=64).err
    nsrun(box, "allow", "--suite", "unit", "alpha")
    assert json.loads(check("--json", code=1).out)["schema"] == 1
    nsrun(box, "allow", "--suite", "unit", "--process", "redis-*")
    check(code=0)


@pytest.mark.parametrize(
    "options, command, remark",
    [
        (["--timeout=1ms"], ["sleep", "300"], "1 run cut short"),
        ([], ["no-such-program"], "1 run that nsrun refused, or could not start"),
        (["--leak-gate=off", "--process-gate=off"], ["true"], "no run had that gate on"),
    ],
    ids=["timeout", "not found", "no gates"],
)
def test_check_does_not_pass_if_no_run_has_looked(user, options, command, remark):
    user.run("--history", HISTORY, *options, cmd=command)
    result = nsrun(user, "review", "--check", HISTORY, code=64)
    assert "no run to check has looked" in result.err and remark in result.out
    user.run("--history", HISTORY)
    nsrun(user, "review", "--check", HISTORY)


@pytest.mark.parametrize("command, status", [("allow", "allowed"), ("decline", "declined")])
def test_a_decision_on_a_process_is_none_on_a_file(box, command, status):
    write_history(box, report(1, "mock", processes=[["/bin/mock", "-p", "1"], ["node", "a/b.js"]]))
    for found in findings(box, kind="processes").values():
        paste(box, found[f"{command}_command"])
    assert statuses(box, kind="processes") == {"mock": status, "node b.js": status}
    assert statuses(box) == {"mock": "open"}

    paste(box, findings(box)["mock"][f"{command}_command"])
    assert statuses(box) == {"mock": status}


def test_lines_of_a_defaults_file_are_known_and_said_to_be_shared(box):
    box.write("fleet.conf", "[defaults]\nallow = job-*\nallow = b\n[suite elsewhere]\nallow = c\n")
    write_history(box, report(1, "job-1"), report(2, allow=["job-*", "b"], matched=["job-*"]))
    arguments = "--defaults", "fleet.conf", HISTORY

    (suite,) = review(box, *arguments)["suites"]
    assert statuses(box, *arguments) == {"job-*": "allowed"}
    assert [(line["status"], line["file"], line["line"]) for line in suite["allow"]] == [
        ("unused", "fleet.conf", 3),
        ("used", "fleet.conf", 2),
    ]
    assert "(fleet.conf:3, which other repositories share)" in nsrun(box, "review", *arguments).out


def test_an_allow_line_is_judged_by_runs_that_had_it_and_a_gate(box):
    box.write(CONFIG, "[suite unit]\n" + "".join(f"allow = {name}\n" for name in "abcdef"))
    write_history(
        box,
        report(1, allow=["a", "b", "c", "removed"], matched=["a", "c", "e"]),
        report(2, allow="abcd", scanned=False),
        report(3, allow="abcf", reason="interrupted"),
        *(report(minute, allow="abc", matched="a") for minute in (4, 5, 6)),
    )
    assert allow_lines(box) == {
        "a": "used",
        "b": "unused",
        "c": "stale",
        "d": "unknown",
        "e": "unknown",
        "f": "unknown",
    }
    assert re.search(r"unused +b +\(.*\.nsrun\.conf:3\)", nsrun(box, "review", HISTORY).out)


def test_a_default_that_another_suite_needs_is_not_called_unused(box):
    box.write(CONFIG, "[defaults]\nallow = a\nallow = b\n")
    write_history(box, report(1, allow="ab"), report(2, suite="web", allow="ab", matched="a"))
    assert allow_lines(box) == {"a": "shared", "b": "unused"}
    assert allow_lines(box, "web") == {"a": "used", "b": "unused"}


def test_usage_is_summed_up_and_what_is_unknown_is_said(box):
    runs = [report(minute, scanned=False) for minute in range(1, 41)]
    write_history(box, *runs, report(0, reason="refused"))

    (suite,) = review(box)["suites"]
    assert suite["usage"]["wall_s"] == {"runs": 40, "median": 20, "p95": 38, "max": 40}
    assert suite["usage"]["memory_peak_bytes"] is None
    assert suite["files"]["findings"] is None
    text = nsrun(box, "review", "--verbose", HISTORY).out
    assert "memory  not measured" in text
    assert "leaked files: cannot tell" in text


def test_names_that_do_not_fold_are_cut_off_with_their_true_count(box):
    names = ["".join(letters) for letters in itertools.product("ghijklmnopq", repeat=5)]
    write_history(box, *(report(1, *names[at : at + 100]) for at in range(0, 100_200, 100)))

    files = review(box)["suites"][0]["files"]
    assert (files["finding_count"], files["ungrouped"]) == (100_000, 200)
    assert len(files["findings"]) == 1000
    text = nsrun(box, "review", "--verbose", HISTORY).out
    assert "and 99000 more" in text
    assert "200 leaks left out" in text


def test_processes_are_grouped_by_program_or_script(box):
    write_history(
        box,
        report(1, processes=[["redis-server *:6379"], ["python3", "-u", "/tmp/a/mock.py", "1"]]),
        report(2, processes=[["/bin/redis-server", "1"], ["python3", "mock.py"], []]),
    )
    assert {name: found["runs"] for name, found in findings(box, kind="processes").items()} == {
        "redis-server": 2,
        "python3 mock.py": 2,
        "(unknown)": 1,
    }


AWKWARD_NAMES = [
    "-rf",
    "*",
    "$(touch planted)`touch planted`",
    'it\'s "x" ; y, z',
    " [a] ",
    "a\n::error::b",
    "\x1b[2Jx",
    "##[error]x",
    "\u202ex",
    "caf\u00e9",
    os.fsdecode(b"caf\xe9\xe9\xe9"),
]


@pytest.mark.parametrize("command, status", [("allow", "allowed"), ("decline", "declined")])
def test_the_printed_commands_work_for_any_name(box, command, status):
    history = "my shard's.jsonl"
    box.write(history, report(1, *AWKWARD_NAMES))
    assert not re.search(
        r"[\x1b\u202e]|##\[|^\s*::", nsrun(box, "review", "--verbose", history).out, re.MULTILINE
    )

    for _ in AWKWARD_NAMES:
        paste(box, *printed_commands(box, command, history))
    write_history(box, read(box, history), report(2, "other"), name=history)

    after = statuses(box, history)
    assert after.pop("other") == "open"
    assert list(after.values()) == [status] * len(AWKWARD_NAMES)
    assert len(printed_commands(box, command, history)) == 1
    assert not (box.work / "planted").exists()


def test_the_printed_command_edits_the_config_file_that_was_named(box):
    write_history(box, report(1, "alpha"))
    box.write("ci.conf", "")
    paste(box, *printed_commands(box, "allow", "--config", "ci.conf", HISTORY))
    assert "allow = alpha" in read(box, "ci.conf")


def test_allow_creates_the_file_at_the_root_of_the_repository(box):
    box.mkdir(".git")
    nsrun(box, "allow", "--suite", "unit", "a-*", "--reason", "old", cwd=box.mkdir("deep/er"))
    assert re.fullmatch(r"\[suite unit]\nallow = a-\*  ; \d{4}-\d\d-\d\d: old\n", read(box, CONFIG))


def test_a_repeated_allow_changes_nothing(box):
    nsrun(box, "allow", "--suite", "unit", "a")
    before = (box.work / CONFIG).stat().st_ino, read(box, CONFIG)
    assert "already" in nsrun(box, "allow", "--suite", "unit", "a", "--reason", "new").err
    assert ((box.work / CONFIG).stat().st_ino, read(box, CONFIG)) == before


def test_allow_keeps_mode_and_owner(box):
    path = box.write(CONFIG, "", mode=0o660)
    owner = (box.user.pw_uid, box.user.pw_gid) if box.user.pw_uid else (1234, 1234)
    os.chown(path, *owner)
    nsrun(box, "allow", "--suite", "unit", "--config", CONFIG, "a")
    after = path.stat()
    assert (after.st_mode & 0o777, after.st_uid, after.st_gid) == (0o660, *owner)


def test_allow_respects_a_read_only_file(boxes):
    box = boxes(Mode("user"))
    box.write(CONFIG, "", mode=0o444)
    assert "Permission denied" in nsrun(box, "allow", "--suite", "unit", "a", code=64).err
    assert read(box, CONFIG) == ""


def call_at_once(box, locked, calls):
    """Holds the lock until all have been started, so that they do meet."""
    lock = os.open(box.work / locked, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    started = [box.spawn("nsrun", *call) for call in calls]
    os.close(lock)
    assert [box.finish(process).code for process in started] == [0] * len(started)


def test_twenty_allows_at_once_lose_nothing(box):
    call_at_once(box, ".", [["allow", "--suite", f"s{i % 2}", f"p{i}"] for i in range(20)])
    sections = read(box, CONFIG).split("[suite s")[1:]
    assert {text[0]: sorted(map(int, re.findall(r"= p(\d+)", text))) for text in sections} == {
        "0": list(range(0, 20, 2)),
        "1": list(range(1, 20, 2)),
    }


@pytest.mark.parametrize(
    "disposition, status", [(signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, 74)]
)
def test_a_write_that_ends_half_way_leaves_the_old_file(box, disposition, status):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, disposition)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    old = "; a comment\n" * 10_000
    box.write(CONFIG, old)
    nsrun(box, "allow", "--suite", "unit", "a", as_user=limit_file_size, code=status)
    assert read(box, CONFIG) == old

    nsrun(box, "allow", "--suite", "unit", "a")
    assert read(box, CONFIG).startswith(old + "\n[suite unit]\n")
    assert os.listdir(box.work) == [CONFIG]


@pytest.mark.parametrize("exists", [True, False])
def test_a_planted_link_is_not_followed(box, exists):
    target = box.work / "target"
    if exists:
        box.write(target, "")
    for link in (CONFIG, HISTORY, ".nsrun-allow.tmp"):
        (box.work / link).symlink_to(target)

    assert "symbolic link" in nsrun(box, "allow", "--suite", "unit", "a", code=64).err
    refusal = nsrun(
        box, "decline", "--suite", "unit", "--no-config", "--history", HISTORY, "a", code=64
    )
    assert "symbolic link" in refusal.err
    (box.work / CONFIG).unlink()
    nsrun(box, "allow", "--suite", "unit", "a")
    assert target.read_text() == "" if exists else not target.exists()


def test_no_pattern_or_reason_adds_a_setting(box):
    payload = "a\r\n[defaults]\nleak-gate = off"
    assert "control character" in nsrun(box, "allow", "--suite", "unit", payload, code=64).err
    nsrun(box, "allow", "--suite", "unit", "a", "--reason", payload)
    assert len(read(box, CONFIG).splitlines()) == 2


def test_allow_leaves_a_file_with_a_mistake_alone(box):
    box.write(CONFIG, "[suite unit\n")
    assert ".nsrun.conf:1: " in nsrun(box, "allow", "--suite", "unit", "a", code=64).err
    assert read(box, CONFIG) == "[suite unit\n"


def test_a_decision_is_one_line_for_one_suite_however_often_it_is_made(box):
    old = report(1, "a-1", "a-2") + report(2, "a-3", suite="web") + report(3)[:40]
    write_history(box, old)
    call = ["decline", "--suite", "unit", "--history", HISTORY, "a-*", "--reason", "bug\n12"]
    call_at_once(box, HISTORY, [call] * 10)

    assert read(box, HISTORY).startswith(old + "\n")
    decision = json.loads(read(box, HISTORY)[len(old) :])
    decided = decision.pop("decided")
    assert decision == {
        "schema": 1,
        "decision": "decline",
        "suite": "unit",
        "pattern": "a-*",
        "reason": "bug\n12",
    }
    (found,) = findings(box, "--suite", "unit", HISTORY).values()
    assert found["declined"] == {"pattern": "a-*", "decided": decided, "reason": "bug\n12"}
    assert list(statuses(box, "--suite", "web", HISTORY).values()) == ["open"]


def test_a_decision_on_some_names_leaves_the_finding_open(box):
    write_history(box, report(1, *(f"job-{number}" for number in range(100, 130))))
    nsrun(box, "decline", "--suite", "unit", "--history", HISTORY, "job-10?")
    assert statuses(box) == {"job-*": "open"}


def test_decline_refuses_a_file_that_is_no_history(box):
    box.write(CONFIG, "[defaults]\n")
    assert "--history is missing" in nsrun(box, "decline", "--suite", "unit", "a", code=64).err
    result = nsrun(box, "decline", "--suite", "unit", "--history", CONFIG, "a", code=64)
    assert "is not a history" in result.err
    assert read(box, CONFIG) == "[defaults]\n"
