"""--until and --pin-sha256."""

import hashlib
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest
from faults import await_death, held_at
from harness import children_of, read_or_empty, until
from stalls import StalledStream


@pytest.mark.parametrize(
    "script, code, out, err",
    [
        ("echo a READY b; sleep 300", 0, "a READY b\n", ""),
        ("echo READY >&2; sleep 300", 0, "", "READY\n"),
        ("printf REA; sleep .1; printf D; sleep .1; printf Y; sleep 300", 0, "READY", ""),
        ("printf '\\0READREADY'; exit 3", 0, "\0READREADY", ""),
        ("printf REA; printf DY >&2", 1, "REA", "DYnsrun: .* without printing 'READY'.*\n"),
        ("exit 3", 3, "", "nsrun: .* without printing 'READY'.*\n"),
        ("touch $TMPDIR/x; echo READY; sleep 300", 65, "READY\n", "(?s)nsrun: scratch leak.*"),
    ],
)
def test_until(box, script, code, out, err):
    result = box.run("--until=READY", "--process-gate=enforce", "--scratch=tmpfs", sh=script)
    assert (result.code, result.out) == (code, out) and re.fullmatch(err, result.err)


def test_until_with_every_containment(matrix):
    result, report = matrix.run_reported("--until", "up", "--isolate", sh="echo up; sleep 300")
    assert (result, report["reason"]) == ((0, "up\n", ""), "sentinel")


def test_merged_streams_keep_their_order(box):
    script = "for i in $(seq 200); do echo $i; echo $i >&2; done; echo end"
    result = box.run("--until", "end", sh=script, stderr=subprocess.STDOUT)
    assert result.out.split() == [str(i // 2) for i in range(2, 402)] + ["end"]


@pytest.mark.slow
def test_until_takes_constant_memory(box):
    script = "head -c 1G /dev/zero; grep VmHWM /proc/$PPID/status >peak; echo READY"
    command = box.command("--until", "READY", sh=script)
    assert box.call("sh", "-c", '"$@" | wc -c', "sh", *command).out == f"{(1 << 30) + 6}\n"
    assert int(box.line("peak").split()[1]) < 5120


def test_lost_output_fails_the_run(box):
    with open("/dev/full", "w") as full:
        result = box.run("--until", "ok", sh="echo ok", stdout=full)
    assert result.code == 78 and "output of the payload was lost" in result.err


def test_a_nested_run_inherits_neither_sentinel_nor_pin(box):
    env = {"NSRUN_UNTIL": "inner=0", "NSRUN_PIN_SHA256": sha256("/bin/sh")}
    result = box.run(sh="nsrun --suite inner --allow-nested -- true; echo inner=$?", env=env)
    assert result == (0, "inner=0\n", "")


@pytest.mark.parametrize("options", [[], ["--private=pid"], ["--display=xvfb"]], ids=str)
def test_a_reader_that_leaves_is_felt_by_the_payload(box, options):
    process = box.start(*options, "--until", "never", cmd=["yes"])
    process.stdout.close()
    assert process.wait(30) == 128 + signal.SIGPIPE


@pytest.mark.parametrize("options", [[], ["--private=pid"], ["--display=xvfb"]], ids=str)
def test_an_output_that_the_payload_closes_is_closed(box, options):
    script = "exec >&-; read line; echo READY >&2"
    process = box.start(*options, "--until", "READY", sh=script, stdin=subprocess.PIPE)
    assert box.call("timeout", "30", "cat", stdin=process.stdout).code == 0
    assert box.finish(process, b"\n").code == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_reader_that_never_reads_does_not_hold_up_the_end(box, number):
    process = box.start("--until", "never", sh="echo $$ >up; exec yes")
    payload = box.line("up")
    (authority,) = children_of(process.pid)
    tasks = Path(f"/proc/{authority}/task")
    until(
        lambda: any("pipe_write" in read_or_empty(task / "wchan") for task in tasks.iterdir()),
        f"the output of {payload} to block",
    )
    process.send_signal(number)
    assert process.wait(30) == -number
    box.await_clean()


@pytest.mark.parametrize(
    "ending, code, reason",
    [("exit 0", 0, "sentinel"), ("exit 3", 0, "sentinel"), ("sleep 300 & exit 3", 3, "exit")],
)
def test_a_text_that_is_read_only_after_the_payloads_end(box, ending, code, reason):
    """After a failure it counts only if no other process could have printed it later."""
    with StalledStream(box, "fifo").fill() as stream:
        process = box.start(
            *[
                "--until=READY",
                "--settle-ms=0",
                "--trace=trace",
                "--report",
                box.dir / "report.json",
            ],
            sh=f"echo first; read line; echo READY; {ending}",
            stdin=subprocess.PIPE,
            stdout=stream.fd,
        )
        until(lambda: "payload-exec" in read_or_empty(box.work / "trace"), "the payload")
        tasks = Path(f"/proc/{children_of(process.pid)[0]}/task")
        until(
            lambda: any("pipe_write" in read_or_empty(task / "wchan") for task in tasks.iterdir()),
            "the copying of the first line to block",
        )
        process.stdin.write(b"\n")
        process.stdin.flush()
        until(lambda: "payload-exit" in read_or_empty(box.work / "trace"), "the payload's end")
        assert stream.read_to_end() == "first\nREADY\n"
    assert (box.finish(process).code, box.report()["reason"]) == (code, reason)


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@pytest.mark.parametrize("options", [[], ["--isolate", "--confine"]])
def test_a_pinned_binary_and_script_run(box, options):
    pin = sha256("/bin/ls").upper()
    result = box.run("--pin-sha256", pin, *options, cmd=["ls", "/proc/self/fd"])
    assert (result.code, result.out.split()) == (0, ["0", "1", "2", "3"])

    script = box.write("script", '#!/bin/sh\necho "$1"; echo >>$0 || exit 7', 0o755)
    result = box.run("--pin-sha256", sha256(script), *options, cmd=["./script", "a b"])
    assert (result.code, result.out) == (7, "a b\n")


def test_a_mismatch_is_refused(box):
    result = box.run("--pin-sha256", "0" * 64, cmd=["touch", "ran"])
    assert result.code == 70 and sha256("/bin/touch") in result.err
    assert not (box.work / "ran").exists()


@pytest.mark.parametrize("command, code", [("missing", 127), ("./plain", 126)])
def test_pinning_makes_nothing_executable(box, command, code):
    plain = box.write("plain", "#!/bin/sh\n")
    assert box.run("--pin-sha256", sha256(plain), cmd=[command]).code == code


def test_replacing_the_file_after_the_check_changes_nothing(box):
    """Xvfb starts between the check and the exec, so a stand-in for it does the replacing."""
    script = box.write("script", "#!/bin/sh\necho original", 0o755)
    box.write(
        "Xvfb",
        "#!/bin/bash\nprintf '#!/bin/sh\\necho forged' >script; echo 1 >&$3; exec sleep 300",
        0o755,
    )
    result = box.run(
        *["--pin-sha256", sha256(script), "--display=xvfb"],
        cmd=["./script"],
        env={"PATH": f"{box.work}{os.pathsep}{box.env['PATH']}"},
    )
    assert result == (0, "original\n", "") and "forged" in script.read_text()


def test_a_payload_that_exits_just_after_the_text_has_leaked_no_child(box):
    """Had it lived a moment longer, the child would have been cut off with it."""
    script = "sleep 300 & echo $$ >pid; echo READY; read line"
    options = "--until=READY", "--process-gate=enforce"
    with held_at(box, "authority reap-begin", *options, sh=script, stdin=subprocess.PIPE) as run:
        run.stdin.write(b"\n")
        run.stdin.flush()
        await_death(int(box.line("pid")))
    assert box.finish(run) == (0, "READY\n", "")
