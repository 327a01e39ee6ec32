"""--report, --history, --junit, annotations and --keep."""

import json
import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from harness import CHECKOUT, Mode

HOSTILE = [
    b"::error::x",
    b"a\n::set-env name=X::y",
    b"##[error]z",
    b"\x1b]0;title\x07\x9b",
    b"bad\xff\xc0utf8",
    b'<&"]]>',
    "café \u202e\uffff".encode(),
    b"100%0A\x7f",
]
LEAK_ARGUMENTS = ["sh", "-c", 'cd $TMPDIR; touch -- "$@"', "sh"]


def keys_of(value):
    if isinstance(value, dict):
        return set(value).union(*map(keys_of, value.values()))
    return set().union(*map(keys_of, value)) if isinstance(value, list) else set()


def test_the_report_of_a_leaky_run(matrix):
    script = (
        "echo $NSRUN_TOKEN $NSRUN_ROOT; mkdir $TMPDIR/pytest-of-x;"
        "sleep .1; echo hello world >$TMPDIR/alpha; stat -c %W $TMPDIR/alpha;"
        "sleep 300 & echo $!; until grep -qs ^sleep /proc/$!/cmdline; do :; done"
    )
    result, report = matrix.run_reported("--settle-ms", 0, "--allow", "unused", sh=script)
    token, root, birth, daemon = result.out.split()
    unit = f"nsrun-{matrix.suite}-{root[-6:]}.scope"
    (leak,) = report["leaks"].pop("files")
    identity = dict(name="alpha", area="tmpdir", type="file", origin=None)
    areas = ["tmpdir", "root"] + ["beneath-mount"] * (matrix.mode.scratch == "tmpfs")
    for process in report["leaks"]["processes"] + report["leaks"]["process_groups"]:
        assert process.pop("name") in ("sleep", None)
        assert process.pop("parent") > 0 and process.pop("listens") == []
    for group in report["leaks"]["file_groups"] + report["leaks"]["process_groups"]:
        assert [source["count"] for source in group.pop("sources")] == [1]
    sleeper = dict(pid=int(daemon), command=["sleep", "300"], origin=None)
    no_test = [dict(test=None, phase=None, count=1)]

    expected = {
        "schema": 1,
        "id": root[-6:],
        "suite": matrix.suite,
        "command": ["sh", "-c", script],
        "exit_code": 65,
        "reason": "exit",
        "payload": {"exit_code": 0, "signal": None},
        "containment": matrix.mode.containment,
        "scratch": matrix.mode.scratch,
        "unit": unit if matrix.mode.containment == "scope" else None,
        "fallbacks": [],
        "arm": {"token": token},
        "ack": {"token": token},
        "cleanup_proven": True,
        "gates": {
            "leak": "enforce",
            "process": "report",
            "outside": "off",
            "areas": areas,
            "allow": ["unused"],
            "allow_process": [],
        },
        "directory": str(matrix.work),
        "repository": None,
        "blame": None,
        "denied": None,
        "denied_count": None,
        "allowed_processes": [],
        "leaks": {
            "file_count": 1,
            "process_count": 1,
            "processes": [dict(sleeper, ended_by="TERM")],
            "process_groups": [dict(sleeper, pattern="sleep", count=1, tests=no_test)],
            "process_ungrouped_count": 0,
            "process_tests": no_test,
            "file_groups": [dict(identity, pattern="alpha", count=1, tests=no_test)],
            "file_tests": no_test,
            "ungrouped_count": 0,
            "outside_count": None,
            "outside": None,
            "outside_groups": None,
            "outside_ungrouped_count": None,
            "outside_tests": None,
            "changed_count": None,
            "changed": None,
            "changed_groups": None,
            "changed_ungrouped_count": None,
            "changed_tests": None,
        },
        "allowed": [{"pattern": "pytest-of-*", "count": 1}],
    }
    assert {key: report[key] for key in expected} == expected and result.code == 65
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", report["started"])
    created = leak.pop("created_s")
    if birth in ("0", "-"):
        assert created is None
    else:
        assert 0.08 <= created <= report["usage"]["wall_s"]
    assert leak == dict(identity, bytes=12, left_by_kill=False, holds=None)
    if matrix.mode.containment == "subreaper":
        assert report["usage"]["memory_peak_bytes"] is report["usage"]["oom_kills"] is None


def test_the_manual_has_every_key(box):
    _, report = box.run_reported(
        *["--blame", "--confine", "--timeout", 2],
        sh="touch $TMPDIR/a $TMPDIR/lisa-b outside ../denied; (sleep 300 &); sleep 300",
    )
    manual = (CHECKOUT / "man/nsrun-report.5.scd").read_text()
    assert {"ended_by", "waits_in", "created_s", "pattern", "test", "write"} <= keys_of(report)
    assert keys_of(report) - set(re.findall(r"\*(\w+)\*", manual)) == set()


def test_the_report_is_written_after_sigkill(matrix):
    process = matrix.start("--report", matrix.dir / "report.json", sh="echo >up; exec sleep 300")
    matrix.line("up")
    process.kill()
    matrix.finish(process)
    matrix.await_clean()
    report = matrix.report()
    assert (report["reason"], report["cleanup_proven"]) == ("supervisor-died", True)
    assert report["payload"] == {"exit_code": None, "signal": signal.SIGTERM}


@pytest.mark.parametrize(
    "env, code",
    [({"NSRUN_AUTHORITY_REFUSE": 1}, 70), ({"NSRUN_BASE": "/none"}, 70), ({"NSRUN_TOKEN": 1}, 64)],
)
def test_a_refusal_is_reported(box, env, code):
    result, report = box.run_reported(env=env)
    assert (result.code, report["exit_code"], report["reason"]) == (code, code, "refused")
    assert report["ack"] is report["leaks"]["file_count"] is report["usage"]["cpu_s"] is None
    assert report["payload"] == {"exit_code": None, "signal": None}


def test_cpu_time_includes_daemons(matrix):
    ticks = os.sysconf("SC_CLK_TCK") // 2
    look = "read -r line </proc/$$/stat; set -- $line"
    spin = f"while {look}; [ $((${{14}} + ${{15}})) -lt {ticks} ]; do :; done"
    _, report = matrix.run_reported("--settle-ms", 60000, sh=f"setsid sh -c '{spin}' &")
    assert 0.5 <= report["usage"]["cpu_s"] < report["usage"]["wall_s"] + 0.5


@pytest.mark.parametrize("option", ["--report", "--junit", "--history", "--trace", "--keep"])
@pytest.mark.parametrize("path", ["file/x", "/proc/1/x", "/usr"])
def test_an_output_that_cannot_be_opened_is_found_first(boxes, option, path):
    box = boxes(Mode("user"))
    box.write("file", "")
    result = box.run(option, path, sh="touch ran")
    assert result.code == 70 and option in result.err and result.err.count("\n") == 1
    assert not (box.work / "ran").exists()


@pytest.mark.parametrize("fd", [0, 3, 4, 99])
def test_a_report_descriptor_must_be_open_for_writing(box, fd):
    with open("/dev/null") as read_only:
        result = box.run("--report-fd", fd, stdin=read_only)
    assert result.code == 70 and f"--report-fd {fd} is not open" in result.err


def test_the_payload_gets_no_output_of_nsruns(box):
    names = ["REPORT", "JUNIT", "HISTORY", "TRACE", "KEEP"]
    env = {f"NSRUN_{name}": name for name in names}
    command = box.command(sh="env; ls /proc/$$/fd")
    result = box.call("sh", "-c", 'NSRUN_REPORT_FD=7 "$@" 7>fd', "sh", *command, env=env)
    assert result.code == 0 and result.out.endswith("\n0\n1\n2\n")
    assert not any(f"NSRUN_{name}" in result.out for name in names)
    assert (box.work / "fd").read_text() == (box.work / "REPORT").read_text() != ""


def test_a_report_to_stdout_shares_its_offset(box):
    command = box.command("--report", "/dev/stdout", cmd=["echo", "before"])
    box.call("sh", "-c", '{ "$@"; echo after; } >out', "sh", *command)
    before, report, after = (box.work / "out").read_text().splitlines()
    assert (before, json.loads(report)["exit_code"], after) == ("before", 0, "after")


def test_a_report_is_replaced_whole_and_follows_no_link(box):
    victim = box.write("victim", "precious")
    os.symlink(victim, box.work / "report")
    assert box.run("--report", "report", as_user=lambda: os.umask(0o027)).code == 0
    assert victim.read_text() == "precious"
    assert (box.work / "report").lstat().st_mode == 0o100640
    assert sorted(os.listdir(box.work)) == ["report", "victim"]


def test_a_report_that_cannot_be_written_fails_the_run(box):
    box.mkdir("out")
    result = box.run("--report", "out/report", sh="rmdir out; touch out")
    assert result.code == 78 and "cannot write --report out/report" in result.err


def test_the_report_agrees_with_a_status_that_another_output_changed(box):
    result, report = box.run_reported("--junit", "/dev/full")
    assert result.code == report["exit_code"] == 78


def test_parallel_runs_share_a_history(box):
    box.write("history", '{"torn')
    processes = [box.start("--history", "history", cmd=["true", "x" * 9000]) for _ in range(30)]
    assert [box.finish(process).code for process in processes] == [0] * 30
    torn, *lines = (box.work / "history").read_text().splitlines()
    assert torn == '{"torn' and len({json.loads(line)["id"] for line in lines}) == 30


def test_hostile_names_stay_text(box):
    result, report = box.run_reported(
        "--junit", "junit.xml", cmd=LEAK_ARGUMENTS + HOSTILE, env={"GITHUB_ACTIONS": "true"}
    )
    names = [
        bytes.fromhex(leak["name_hex"]) if "name_hex" in leak else leak["name"].encode()
        for leak in report["leaks"]["files"]
    ]
    assert names == sorted(HOSTILE)
    assert [bytes.fromhex(word) for word in report["command_hex"][4:]] == HOSTILE
    assert re.fullmatch(rb"[ -~]*\n", (box.dir / "report.json").read_bytes())

    *messages, annotation = result.err.split("\n")[:-1]
    assert all(line.startswith("nsrun: ") and line.isprintable() for line in messages)
    assert annotation.startswith("::error title=Leaked files::") and annotation.isprintable()
    assert "##[" not in result.err and "100%250A" in annotation and "café" in messages[0]

    failure = ElementTree.parse(box.work / "junit.xml").find(".//*[@name='leak-gate']/failure")
    assert failure.text.splitlines() == messages[:-1]


@pytest.mark.parametrize(
    "options, script, verdicts",
    [
        ([], "true", [None, None, None]),
        ([], "exit 3", ["failure", None, None]),
        ([], "touch $TMPDIR/x; sleep 300 &", ["failure", "failure", "system-err"]),
        (
            ["--leak-gate=off", "--process-gate=enforce"],
            "sleep 300 &",
            ["failure", "skipped", "failure"],
        ),
        (["--base=/none"], "true", ["failure", "skipped", "skipped"]),
    ],
)
def test_junit(box, options, script, verdicts):
    box.run("--junit", "junit.xml", "--settle-ms", 0, *options, sh=script)
    suite = ElementTree.parse(box.work / "junit.xml").find("testsuite")
    assert [case.get("name") for case in suite] == ["verdict", "leak-gate", "process-gate"]
    assert [case[0].tag if len(case) else None for case in suite] == verdicts
    assert int(suite.get("failures")) == verdicts.count("failure")
    assert int(suite.get("skipped")) == verdicts.count("skipped")


def test_a_timeout_is_annotated_only_on_github(box):
    options = "--timeout", "50ms"
    assert "::" not in box.run(*options, cmd=["sleep", "300"]).err
    err = box.run(*options, cmd=["sleep", "300"], env={"GITHUB_ACTIONS": "true"}).err
    assert "\n::error title=Timeout::" in err


@pytest.mark.host
def test_keep_copies_what_is_there_and_no_more(matrix):
    matrix.write("secret", "outside")
    result, report = matrix.run_reported(
        "--keep",
        "kept/deep",
        sh="secret=$PWD/secret; cd $TMPDIR; mkdir -p a/b; echo data >a/b/file; ln -s $secret link;"
        "truncate -s 100G sparse; echo end >>sparse; mkfifo fifo; chmod 000 a/b/file a/b a; exit 3",
    )
    kept = matrix.work / report["kept"]
    assert result.code == 3 and f"kept in kept/deep/nsrun-{report['id']}\n" in result.err
    assert os.listdir(kept.parent) == [kept.name]
    assert sorted(os.listdir(kept)) == ["a", "link", "sparse"]
    assert (kept / "a/b/file").read_text() == "data\n"
    assert (kept / "link").read_text() == f"symbolic link to {matrix.work}/secret\n"
    sparse = (kept / "sparse").stat()
    assert sparse.st_size == (100 << 30) + 4 and sparse.st_blocks < 1000


def test_keep_keeps_nothing_of_a_clean_run(box):
    result, report = box.run_reported("--keep", "kept", sh="touch $TMPDIR/lisa-x")
    assert (result, report["kept"], os.listdir(box.work / "kept")) == ((0, "", ""), None, [])


def test_keep_overwrites_nothing(box):
    process = box.start("--keep", "kept", sh="touch $TMPDIR/new; cat", stdin=subprocess.PIPE)
    taken = box.mkdir("kept/nsrun-" + box.root().name[-6:])
    box.write(taken / "old", "")
    result = box.finish(process)
    assert result.code == 65 and os.listdir(taken) == ["old"]
    assert os.listdir(box.work / re.search("kept in (.*)", result.err)[1]) == ["new"]
