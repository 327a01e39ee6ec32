"""Nothing outside a run can stall its kill, and a reader that is only slow loses nothing."""

import json
import re
import signal
import subprocess
import time

import pytest
from faults import SHORT_DRAIN, await_death, send
from harness import Mode, read_or_empty, until
from stalls import EXIT_BOUND, StalledStream, StoppableFileSystem

pytestmark = pytest.mark.slow

LEAK_AND_WAIT = "touch $TMPDIR/leak; echo $$ >pid; cat"
# The options that send each output to a stream, and which of nsrun's descriptors that stream is.
OUTPUTS = {
    "stderr": ([], "stderr"),
    "until": (["--until=NEVER"], "stdout"),
    "report-fd": (["--report-fd=1"], "stdout"),
    "report": (["--report={}"], None),
    "junit": (["--junit={}"], None),
    "history": (["--history={}"], None),
    "trace": (["--trace={}"], None),
}


def start_with_stalled(box, stream, output, *options, sh):
    flags, descriptor = OUTPUTS[output]
    streams = {descriptor: stream.fd} if descriptor else {}
    other = "--history" if output == "report" else "--report"
    flags = [flag.format(stream.path) for flag in flags] + [other, box.dir / "report.json"]
    script = f"echo >started; read go; {'echo;' if output == 'until' else ''} {sh}"
    process = box.start(*flags, *options, sh=script, stdin=subprocess.PIPE, **streams)
    box.line("started")
    stream.fill()
    process.stdin.write(b"\n")
    process.stdin.flush()
    return process


@pytest.mark.parametrize("output", OUTPUTS)
@pytest.mark.parametrize("kind, ending", [("pipe", "timeout"), ("terminal", "signal")])
def test_a_stalled_output_does_not_hold_up_the_end(user, output, kind, ending):
    with StalledStream(user, kind) as stream:
        timeout = "--timeout=2" if ending == "timeout" else "--timeout=0"
        process = start_with_stalled(user, stream, output, timeout, sh=LEAK_AND_WAIT)
        payload = int(user.line("pid"))
        if ending == "signal":
            process.terminate()
        await_death(payload)
        assert process.wait(EXIT_BOUND) == (124 if ending == "timeout" else -signal.SIGTERM)
        assert user.report()["cleanup_proven"] and user.residue() == []


@pytest.mark.parametrize("output", OUTPUTS)
def test_a_slow_reader_only_slows_the_run(user, output):
    expected = {
        "stderr": "scratch leak",
        "until": "\n",
        "junit": "</testsuite",
        "trace": "reap-end",
    }
    with StalledStream(user, "pipe") as stream:
        process = start_with_stalled(user, stream, output, sh="touch $TMPDIR/leak")
        until(lambda: not list(user.base.iterdir()), "the root to go")
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2.5)
        assert expected.get(output, '"cleanup_proven": true') in stream.read_to_end()
        assert user.finish(process).code == (1 if output == "until" else 65)


def test_the_timeout_also_ends_the_wait_for_a_reader_after_a_pass(user):
    with StalledStream(user, "pipe") as stream:
        process = start_with_stalled(user, stream, "junit", "--timeout=2", sh="true")
        result = user.finish(process, patience=EXIT_BOUND)
    assert result.code == user.report()["exit_code"] == 78 and "--junit" in result.err


def test_a_trace_that_is_stalled_from_the_start_is_a_refusal(user):
    with StalledStream(user, "pipe").fill() as stream:
        result = user.run("--trace", stream.path, "--arm-timeout-ms=100", sh="touch ran")
    assert result.code == 70 and "--trace" in result.err and not (user.work / "ran").exists()


def test_a_fifo_without_a_reader_is_a_refusal(user):
    assert user.call("mkfifo", "fifo").code == 0
    result = user.run("--report=fifo")
    assert result.code == 70 and "start its reader first" in result.err


def test_a_signal_ends_the_wait_for_an_output_to_be_opened(user):
    with StoppableFileSystem(user) as file_system:
        file_system.stop()
        process = user.start("--report=slow/report", as_root=file_system.enter)
        until(lambda: "request_wait" in read_or_empty(f"/proc/{process.pid}/wchan"), "the open")
        process.terminate()
        assert process.wait(EXIT_BOUND) == -signal.SIGTERM


@pytest.mark.parametrize("option", ["--report", "--junit", "--history", "--trace", "--keep"])
def test_an_output_on_a_file_system_that_has_stopped(user, option):
    with StoppableFileSystem(user) as file_system:
        process = user.start(
            option,
            "slow/output",
            sh=LEAK_AND_WAIT,
            stdin=subprocess.PIPE,
            as_root=file_system.enter,
        )
        user.line("pid")
        file_system.stop()
        process.terminate()
        assert process.wait(EXIT_BOUND) == -signal.SIGTERM
        assert not list(user.base.iterdir())
        err = user.finish(process).err
        assert "left in the scratch when the run was cut short: 1" in err
        # The lines of a trace are given up without a word.
        assert ("stalled" in err) == (option != "--trace")
    user.await_clean()


def test_a_copy_that_makes_progress_is_no_stall(boxes):
    box = boxes(Mode("root"))
    script = "cd $TMPDIR; seq 3000 | xargs touch; cd -; echo >up; cat"
    with StoppableFileSystem(box) as file_system:
        process = box.start(
            "--keep=slow", sh=script, stdin=subprocess.PIPE, as_root=file_system.enter
        )
        box.line("up")
        process.terminate()
        for _ in range(8):
            file_system.stop()
            time.sleep(0.5)
            file_system.resume()
            time.sleep(0.01)
        assert process.poll() is None
        assert "incomplete" not in box.finish(process).err
    assert len(list(file_system.real.glob("nsrun-*/*"))) == 3000


def test_a_base_that_has_stopped_leaves_the_root_to_gc(boxes):
    box = boxes(Mode("root", scratch="dir"))
    with StoppableFileSystem(box) as file_system:
        options = "--base=slow", "--report", box.dir / "report.json"
        process = box.start(
            *options,
            sh="setsid -f sleep 300;" + LEAK_AND_WAIT,
            stdin=subprocess.PIPE,
            as_root=file_system.enter,
        )
        payload = int(box.line("pid"))
        file_system.stop()
        process.terminate()
        await_death(payload)
        assert process.wait(EXIT_BOUND) == -signal.SIGTERM
        assert box.report()["cleanup_proven"] is False
        assert box.report()["leaks"]["process_count"] == 1
        file_system.resume()
        assert "run `nsrun gc`" in box.finish(process).err
        assert box.call("nsrun", "gc", "--base=slow", as_root=file_system.enter).code == 0
    assert not list(file_system.real.iterdir())


@pytest.mark.parametrize("ending", ["timeout", "exit"])
def test_a_process_whose_entries_in_proc_block(boxes, ending):
    """Its server is in the run, so only the kill can free it."""
    box = boxes(Mode("root"))
    script = f"""
        mkdir real mnt; head -c 4096 /dev/zero >real/file
        bindfs -f real mnt & server=$!
        until [ -e mnt/file ]; do sleep 0.01; done
        mmaplock mnt/file $server stuck & until [ -e stuck ]; do sleep 0.01; done
        {"wait" if ending == "timeout" else ""}
    """
    result, report = box.run_reported("--timeout=4", *SHORT_DRAIN, sh=script)
    assert result.code == (124 if ending == "timeout" else 0) and report["cleanup_proven"]
    # It is known by its name alone, since its arguments could not be read.
    assert re.search(r": mmaplock( \(ended by \w+\))?$", result.err, re.MULTILINE), result.err


@pytest.mark.anywhere
@pytest.mark.parametrize("ending", ["timeout", "signal"])
def test_a_frozen_payload_is_thawed_for_its_term(boxes, ending):
    box = boxes(Mode("root", "cgroup"))
    options = "--drain-ms=600000", f"--timeout={3 if ending == 'timeout' else 0}"
    # A child that has not yet executed its command would catch the TERM, and lose it.
    script = "trap 'echo cleaned up; exit' TERM; sh -c 'echo >up; exec sleep 300' & wait"
    process = box.start(*options, sh=script)
    box.line("up")
    (cgroup,) = box.cgroup.glob("nsrun-*/cgroup.freeze")
    cgroup.write_text("1")
    until(lambda: "frozen 1" in read_or_empty(cgroup.parent / "cgroup.events"), "the freeze")
    if ending == "signal":
        process.terminate()
    assert box.finish(process).out == "cleaned up\n"


def test_a_stopped_authority_still_keeps_the_timeout(user):
    process = user.start("--timeout=1", "--report=-", sh="echo >up; exec sleep 300")
    user.line("up")
    send(process, "authority", signal.SIGSTOP)
    assert json.loads(user.finish(process, patience=EXIT_BOUND).out)["reason"] == "timeout"
