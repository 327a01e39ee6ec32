"""What a report says of how the suite ended: cut short, crashed or failed."""

import json
import signal
from xml.etree import ElementTree

import pytest

LITTER = "mktemp -d; (sleep 300 &); echo >up;"
OUTPUTS = ["--junit", "junit.xml", "--history", "history", "--process-gate", "enforce"]
GITHUB = {"GITHUB_ACTIONS": "true"}


def assert_cut_short(box, result, what_happened):
    *messages, annotation = result.err.splitlines()
    first = f"nsrun: suite '{box.suite}' {what_happened}"
    assert messages[0].startswith(first) and annotation.split("::")[2].startswith(first)
    assert "nsrun: left in the scratch when the run was cut short: 1" in messages
    assert not any(word in result.err for word in ("leak", "Leak", "--allow", "--blame"))

    verdict, *gates = ElementTree.parse(box.work / "junit.xml").iter("testcase")
    assert verdict.find("failure").get("message").startswith(first)
    assert [gate[0].tag for gate in gates] == ["skipped", "skipped"]

    (suite,) = json.loads(box.call("nsrun", "review", "--json", "history").out)["suites"]
    assert suite["files"]["findings"] is suite["processes"]["findings"] is None


def test_a_run_that_timed_out_has_not_leaked(box):
    result = box.run(*OUTPUTS, "--timeout", 1, sh=LITTER + "sleep 300", env=GITHUB)
    assert result.code == 124
    assert_cut_short(box, result, "timed out after 1")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_run_that_was_cancelled_has_not_leaked(box, number):
    process = box.start(*OUTPUTS, sh=LITTER + "exec sleep 300", env=GITHUB)
    box.line("up")
    process.send_signal(number)
    result = box.finish(process)
    assert result.code == -number
    assert_cut_short(box, result, f"was interrupted by {number.name}")


def test_a_run_whose_nsrun_was_killed_has_not_leaked(box):
    process = box.start(*OUTPUTS, sh=LITTER + "exec sleep 300", env=GITHUB)
    box.line("up")
    process.kill()
    result = box.finish(process)
    box.await_clean()
    assert_cut_short(box, result, "was ended because nsrun was killed")


@pytest.mark.guest
def test_a_run_that_ran_out_of_memory_has_not_leaked(box):
    hog = "exec dd if=/dev/zero of=/dev/null bs=200M count=1"
    result = box.run(*OUTPUTS, "--memory", "48M", sh=LITTER + hog, env=GITHUB)
    assert_cut_short(box, result, "ran out of memory at --memory 48")


def test_a_suite_that_failed_by_itself_has_leaked(box):
    result = box.run(sh="touch $TMPDIR/a; exit 3")
    assert result.code == 3 and result.err.startswith("nsrun: scratch leak in suite")
