"""A suite that is timed out or cancelled says what it was doing. No test here gives --blame."""

import json
import os
import signal
import time

import pytest
from blaming import PYTHON, python
from generated import place_of, places
from harness import read_or_empty, until

PYTEST = [PYTHON, "-m", "pytest", "-q", "-p", "no:cacheprovider"]


def hang_of(box, command, *ready, options=(), by=signal.SIGTERM, env=None):
    """
    Cancels the command once it has made each file of `ready`, and its processes have come to rest
    or spun for a moment. A cancel is read as a timeout is, and needs no guess at how long to wait.
    """
    process = box.start("--report", box.dir / "report.json", *options, cmd=command, env=env)
    until(lambda: all((box.work / name).exists() for name in ready), "the hang", patience=300)
    await_rest(box)
    process.send_signal(by)
    result = box.finish(process)
    assert result.code == -by, result
    return result.err, box.report()["hang"]


def await_rest(box):
    """Until each thread sleeps, or has used a tenth of a second of CPU since this was called."""

    def threads():
        found = {}
        for pid in box.processes():
            for thread in threads_of(pid):
                fields = (
                    read_or_empty(f"/proc/{thread}/task/{thread}/stat").rpartition(")")[2].split()
                )
                if fields:
                    found[thread] = fields[0], int(fields[11]) + int(fields[12])
        return found

    before = threads()

    def rests():
        return all(
            state not in "RD" or ticks - before.get(id, ("", 0))[1] >= 10
            for id, (state, ticks) in threads().items()
        )

    until(lambda: rests() and rests(), "the suite to come to rest")


def threads_of(pid):
    try:
        return os.listdir(f"/proc/{pid}/task")
    except OSError:
        return []


def running(hang):
    """The innermost place of each running test."""
    return {
        threads["test"]: (places(threads) or [None])[0]
        for threads in hang["threads"]
        if threads["test"]
    }


THREE_HANGS = """
import threading, time
def ready(name): open(name, "w").close()
def test_passes(): pass
def test_sleeps():
    ready("sleeps")
    time.sleep(300)  # at-sleeps
def test_deadlocks():
    lock = threading.Lock(); lock.acquire(); ready("deadlocks")
    lock.acquire()  # at-deadlocks
def test_spins():
    ready("spins")
    while True: pass  # at-spins
"""
HANGS = "sleeps", "deadlocks", "spins"


@pytest.mark.parametrize("how", HANGS)
def test_a_hung_test_is_named_with_its_line(user, how):
    user.write("test_a.py", THREE_HANGS)
    err, hang = hang_of(user, [*PYTEST, "-k", f"passes or {how}"], how)
    file, line = place_of(user, "test_a.py", f"at-{how}")
    assert running(hang) == {f"test_a.py::test_{how}": (file, line)}
    assert f"was interrupted by SIGTERM in test_a.py::test_{how}\n" in err
    assert f" {file}:{line} in test_{how}\n" in err and "test_passes" not in err


@pytest.mark.slow
def test_each_worker_is_named(user):
    for how in HANGS:
        user.write(f"test_{how}.py", THREE_HANGS.replace(f"def test_{how}", "def test_it"))
    command = [*PYTEST, "-n3", "--dist=loadfile", "-k", "test_it"]
    _, hang = hang_of(user, command, *HANGS, by=signal.SIGINT)
    assert running(hang) == {
        f"test_{how}.py::test_it": place_of(user, f"test_{how}.py", f"at-{how}") for how in HANGS
    }


@pytest.mark.parametrize(
    "body, phase, words",
    [("hang(); yield", "setup", "in its setup"), ("yield; hang()", "teardown", "in its teardown")],
    ids=["setup", "teardown"],
)
def test_a_hang_in_a_fixture_says_so(user, body, phase, words):
    user.write(
        "test_a.py",
        "import pytest, time\n"
        "def hang(): open('ready', 'w').close(); time.sleep(300)\n"
        f"@pytest.fixture\ndef slow(): {body}\n"
        "def test_a(slow): pass\n",
    )
    err, hang = hang_of(user, PYTEST, "ready")
    assert [(threads["test"], threads["phase"]) for threads in hang["threads"]] == [
        ("test_a.py::test_a", phase)
    ]
    assert f"test_a.py::test_a is still running {words}" in err


def test_a_runner_that_does_not_exit_names_what_holds_it(user):
    user.write(
        "test_a.py",
        "import socket, subprocess, threading, time\n"
        "def park(server):\n"
        "    threading.main_thread().join()\n"
        "    open('ready', 'w').write(str(server.getsockname()[1]))\n"
        "    time.sleep(300)  # at-park\n"
        "def test_starts():\n"
        "    server = socket.create_server(('127.0.0.1', 0))\n"
        "    for _ in range(3): threading.Thread(target=park, args=[server]).start()\n"
        "    threading.Thread(target=time.sleep, args=[300], daemon=True).start()\n"
        "    subprocess.Popen(['sleep', '301'])\n"
        "def test_innocent(): pass\n",
    )
    err, hang = hang_of(user, PYTEST, "ready")
    address = "127.0.0.1:" + (user.work / "ready").read_text()
    (threads,) = hang["threads"]
    assert hang["after_last_test"] and "its tests were over" in err and "test_innocent" not in err
    assert (threads["test"], threads["count"], threads["holds_exit"]) == (None, 3, True)
    assert places(threads) == [place_of(user, "test_a.py", "at-park")]
    assert [process["listens"] for process in hang["processes"]] == [[address], []]
    assert f"listening on {address}\n" in err and "sleep 301" in err


def test_a_script_is_named_and_its_helper_is_not(user):
    user.write("test-a.sh", "(sleep 300; true) &")
    user.write("test-b.sh", "sh test-data.sh; true")
    user.write("test-data.sh", ": >ready; sleep 300; true")
    _, hang = hang_of(user, ["sh", "-c", "sh test-a.sh; sh test-b.sh; true"], "ready")
    assert running(hang) == {"test-b.sh": None}


@pytest.mark.parametrize("options", [(), ("--private=pid",)], ids=["plain", "private-pid"])
def test_a_script_that_waits_for_its_subshell_is_named(user, options):
    user.write("test-a.sh", "(: >ready; sleep 300; true); true")
    _, hang = hang_of(user, ["sh", "-c", "sh test-a.sh; true"], "ready", options=options)
    assert running(hang) == {"test-a.sh": None}


def test_a_server_that_a_finished_script_left_is_not_accused(user):
    user.write("test-a.sh", "sh test-server.sh &")
    user.write("test-server.sh", ": >serving; sleep 300; true")
    user.write("test-b.sh", ": >ready; sleep 300; true")
    command = ["sh", "-c", "sh test-a.sh; sh test-b.sh; true"]
    _, hang = hang_of(user, command, "serving", "ready")
    assert running(hang) == {"test-b.sh": None}


@pytest.mark.slow
def test_a_timeout_names_the_test_too(user):
    user.write(
        "test_a.py",
        "import time, unittest\n"
        "class A(unittest.TestCase):\n"
        "    def test_passes(self): pass\n"
        "    def test_sleeps(self): time.sleep(300)  # at-sleeps\n",
    )
    result, report = user.run_reported("--timeout=5", cmd=[PYTHON, "-m", "unittest"])
    test = "test_a.A.test_sleeps"
    assert (result.code, report["timeout_test"]) == (124, test)
    assert running(report["hang"]) == {test: place_of(user, "test_a.py", "at-sleeps")}
    assert f"timed out after 5.0 s (--timeout) in {test}\n" in result.err


def test_a_cancel_of_a_suite_that_cannot_be_read_is_silent(user):
    err, hang = hang_of(user, ["sh", "-c", ": >ready; exec sleep 300"], "ready")
    assert (err, hang["threads"]) == ("", [])
    assert user.report()["timeout_tree"] is None


def test_a_spinning_payload_still_runs_its_teardown(user):
    script = """
        import signal
        signal.signal(signal.SIGTERM, lambda *_: (touch(WORK / "torn-down"), os._exit(0)))
        touch(WORK / "ready")
        while True: pass
    """
    hang_of(user, python(script), "ready")
    assert (user.work / "torn-down").exists()


def test_a_threads_name_stays_text(user):
    name = "\x1b[2J\n::error::x"
    user.write(
        "a.py",
        "import threading, time\n"
        "def park(): open('ready', 'w').close(); time.sleep(300)\n"
        f"threading.Thread(target=park, name={name!r}).start()\n",
    )
    err, hang = hang_of(user, [PYTHON, "a.py"], "ready")
    assert [threads["name"] for threads in hang["threads"]] == [name]
    assert "\x1b" not in err and "\n::error" not in err


@pytest.mark.slow
def test_two_thousand_threads_delay_the_signal_by_under_two_seconds(user):
    user.write(
        "a.py",
        "import json, os, signal, threading, time\n"
        "def on_term(*_): os.write(1, json.dumps(time.monotonic()).encode()); os._exit(0)\n"
        "def park(): time.sleep(300)\n"
        "signal.signal(signal.SIGTERM, on_term); threading.stack_size(1 << 16)\n"
        "for _ in range(2000): threading.Thread(target=park).start()\n"
        "open('ready', 'w').close(); time.sleep(300)\n",
    )
    process = user.start("--report", user.dir / "report.json", cmd=[PYTHON, "a.py"])
    until((user.work / "ready").exists, "the threads")
    sent = time.monotonic()
    process.terminate()
    result = user.finish(process)
    assert json.loads(result.out) - sent < 2
    assert len(result.err.splitlines()) < 20


def test_github_is_told_where(user):
    user.mkdir(".git")
    user.mkdir("sub")
    user.write("sub/test_a.py", THREE_HANGS)
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": user.write("summary", "")}
    process = user.start(cmd=[*PYTEST, "-k", "sleeps"], env=env, cwd=user.work / "sub")
    until((user.work / "sub/sleeps").exists, "the hang")
    await_rest(user)
    process.terminate()
    err = user.finish(process).err
    _, line = place_of(user, "sub/test_a.py", "at-sleeps")
    assert f"nsrun:     test_a.py:{line} in test_sleeps\n" in err
    assert f"\n::error file=sub/test_a.py,line={line}," in err
    row = f"| `test_a.py::test_sleeps` | `sub/test_a.py:{line}` | 1 |\n"
    assert row in (user.work / "summary").read_text()
