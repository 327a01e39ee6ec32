"""How a payload ends is told truly: crashes, cancels, --until, and what a timeout does first."""

import json
import signal
import time

import pytest
from faults import SHORT_DRAIN, await_death
from harness import is_alive
from stalls import EXIT_BOUND

PYTHON = "/usr/bin/python3"


@pytest.mark.parametrize("isolation", [[], ["--isolate"]], ids=["plain", "isolated"])
@pytest.mark.parametrize(
    "number, name", [(11, "SIGSEGV"), (6, "SIGABRT"), (9, "SIGKILL"), (40, "signal 40")]
)
def test_a_crash_is_named(user, number, name, isolation):
    result = user.run(*isolation, "--rlimit=core=0", sh=f"kill -{number} $$")
    assert result.code == 128 + number and result.err.count("\n") == 1
    assert f"was killed by {name} (" in result.err


def test_an_exit_status_above_128_is_no_crash(user):
    assert user.run(sh="exit 139") == (139, "", "")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGUSR1])
def test_a_signal_that_nsrun_relayed_is_no_crash(user, number):
    process = user.start(sh="echo >up; exec sleep 300")
    user.line("up")
    process.send_signal(number)
    assert user.finish(process).err == ""


@pytest.mark.parametrize(
    "child",
    [
        "x = b'x' * (300 << 20)",
        "signal.signal(15, lambda *_: (time.sleep(0.3), os._exit(0)))",
    ],
    ids=["large", "tidy"],
)
def test_a_process_that_is_dying_of_a_cancel_is_not_listed(user, child):
    code = f"import os, signal, time; {child}; print(file=open('up', 'w')); time.sleep(300)"
    process = user.start("--report=-", cmd=["sh", "-c", f'{PYTHON} -c "$0"; :', code])
    user.line("up")
    process.terminate()
    result = user.finish(process)
    assert result.err == "" and json.loads(result.out)["leaks"]["process_count"] == 0


@pytest.mark.parametrize("isolation", [[], ["--isolate"]], ids=["plain", "isolated"])
@pytest.mark.parametrize("ending, code", [("exit 3", 3), ("kill -SEGV $$", 139), ("exit 0", 0)])
@pytest.mark.parametrize(
    "printer",
    ["while kill -0 $$; do :; done; echo READY", "trap 'echo READY; exit' TERM; sleep 300 & wait"],
    ids=["at-once", "on-term"],
)
def test_until_never_turns_a_failure_into_a_pass(user, isolation, ending, code, printer):
    script = f"({printer}) 2>/dev/null & sleep 0.1; {ending}"
    result = user.run("--until=READY", "--rlimit=core=0", *isolation, sh=script)
    assert result[:2] == (code, "READY\n")


def test_a_payload_that_printed_the_text_before_it_failed_has_passed(user):
    assert [user.run("--until=READY", sh="echo READY; exit 3").code for _ in range(20)] == [0] * 20


@pytest.mark.parametrize("pattern", ["sleep", "sleep 30*", "*00"])
def test_an_allowed_process_is_ended_and_is_no_leak(user, pattern):
    options = "--process-gate=enforce", "--settle-ms=0", "--allow-process", pattern
    script = "sleep 300 & while [ $(cat /proc/$!/comm) != sleep ]; do :; done"
    assert user.run(*options, sh=script) == (0, "", "")
    result, report = user.run_reported(*options, sh=f"tail -f /dev/null & sleep 0.2; {script}")
    assert result.code == 65
    assert [leak["command"][0] for leak in report["leaks"]["processes"]] == ["tail"]


def test_allowed_processes_may_be_many_stubborn_or_long_winded(user):
    script = """
        trap '' TERM; for i in $(seq 120); do sleep 300 & done
        sh -c 'sleep 300; :' $(seq 5000) GradleDaemon & sleep 0.5
    """
    allowed = "--allow-process=sleep", "--allow-process=*GradleDaemon"
    assert user.run("--process-gate=enforce", *SHORT_DRAIN, *allowed, sh=script) == (0, "", "")


def test_the_first_signal_at_a_timeout_is_term(user):
    script = "trap 'echo TERM; exit' TERM; while :; do sleep 0.05; done"
    assert user.run("--timeout=1", sh=script)[:2] == (124, "TERM\n")


def test_int_at_a_timeout_makes_pytest_tear_down_and_say_where_it_was(user):
    user.write(
        "test_hang.py",
        "import pytest, time\n"
        "@pytest.fixture\ndef tidy():\n    yield\n    open('torn-down', 'w')\n"
        "def test_hang(tidy):\n    time.sleep(300)\n",
    )
    result = user.run("--timeout=5", "--timeout-signal=INT", cmd=[PYTHON, "-Bm", "pytest"])
    assert result.code == 124 and "test_hang.py:7: KeyboardInterrupt" in result.out
    assert "in test_hang.py::test_hang" in result.err.splitlines()[0]
    assert (user.work / "torn-down").exists()


@pytest.mark.mostly_host
def test_kill_follows_a_timeout_signal_that_is_survived(matrix):
    script = "trap 'echo QUIT' QUIT; trap 'echo TERM' TERM; while :; do sleep 300 & wait; done"
    options = "--timeout=1", "--timeout-signal=QUIT", "--drain-ms=1000"
    result, report = matrix.run_reported(*options, sh=script)
    assert result[:2] == (124, "QUIT\n") and report["cleanup_proven"]


@pytest.mark.parametrize("isolation", [[], ["--isolate"]], ids=["plain", "isolated"])
def test_on_timeout_sees_the_living_payload_from_the_callers_directory(box, isolation):
    command = "cat /proc/$NSRUN_PAYLOAD_PID/comm; pwd; sleep 300 & exit 5"
    result = box.run("--timeout=1", "--on-timeout", command, *isolation, sh="cd /; exec sleep 300")
    assert result[:2] == (124, "") and result.err.startswith(f"sleep\n{box.work}\n")


def test_on_timeout_runs_only_at_a_timeout(user):
    assert user.run("--timeout=1h", "--on-timeout=echo ran", sh="exit 3") == (3, "", "")


def test_on_timeout_has_a_limit(user):
    options = "--on-timeout=trap '' TERM; sleep 300; :", "--on-timeout-ms=300", "--drain-ms=600000"
    result = user.run("--timeout=100ms", *options, cmd=["sleep", "300"])
    assert result.code == 124 and "raise --on-timeout-ms" in result.err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_on_timeout_delays_the_kill_until_a_signal_cuts_it_short(user, number):
    options = "--on-timeout=echo $$ >looker; exec sleep 300", "--on-timeout-ms=1h"
    process = user.start("--timeout=500ms", *options, sh="echo $$ >pid; exec sleep 300")
    looker, payload = int(user.line("looker")), int(user.line("pid"))
    time.sleep(0.5)
    assert is_alive(looker) and is_alive(payload)
    process.send_signal(number)
    assert process.wait(EXIT_BOUND) == -number
    await_death(looker)
    user.await_clean()
