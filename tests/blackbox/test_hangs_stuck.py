"""Reading a suite that hangs holds up neither its signal nor the caller, wherever it is stuck."""

import json
import os
import select
import signal
import subprocess

import pytest
from blaming import PYTHON
from faults import SHORT_DRAIN
from harness import PATIENCE, Mode, read_or_empty, until
from stalls import EXIT_BOUND, MuteFileSystem, StoppableFileSystem

pytestmark = pytest.mark.slow

TIMEOUT = 8

# Each process that gets stuck has a file system of its own, whose server it stops.
GET_STUCK = """
    mkdir real$1 mnt$1; head -c 4096 /dev/zero >real$1/file
    bindfs -f real$1 mnt$1 & server=$!
    until [ -e mnt$1/file ]; do sleep 0.05; done
    mmaplock mnt$1/file $server stuck$1 &
    [ $2 = orphans ] || wait
"""

# The first script only names a file on the stopped file system, which is enough for nsrun to look.
PAYLOAD = """
import json, os, signal, subprocess, sys, time
count, whose = int(sys.argv[1]), sys.argv[2]
def on_term(*_): os.write(1, json.dumps(time.time()).encode()); os._exit(0)
signal.signal(signal.SIGTERM, on_term)
script = subprocess.Popen(["sh", "-s", "mnt0/test-a.sh"], stdin=subprocess.PIPE)
for i in range(count): subprocess.Popen(["sh", "get-stuck", str(i), whose])
while not all(os.path.exists(f"stuck{i}") for i in range(count)): time.sleep(0.05)
open("ready", "w").close(); time.sleep(300)
"""


@pytest.mark.parametrize(
    "count, whose, options",
    [
        pytest.param(1, "children", [], marks=pytest.mark.extended),
        pytest.param(5, "children", [], marks=pytest.mark.extended),
        (5, "orphans", []),
        pytest.param(5, "orphans", ["--blame"], marks=pytest.mark.extended),
    ],
)
def test_stuck_processes_delay_the_first_signal_by_under_two_seconds(boxes, count, whose, options):
    box = boxes(Mode("root"))
    box.write("get-stuck", GET_STUCK)
    box.write("payload.py", PAYLOAD)
    command = [PYTHON, "payload.py", count, whose]
    process = box.start(f"--timeout={TIMEOUT}", *SHORT_DRAIN, *options, cmd=command)
    # The timeout starts just after this, so the delay can only come out too long.
    started = (box.root() / ".nsrun-ack").stat().st_mtime
    result = box.finish(process)
    assert result.code == 124 and (box.work / "ready").exists(), result
    delay = json.loads(result.out) - started - TIMEOUT
    print(f"\n{count} {whose} {options}: the first signal came after {delay:.2f} s")
    assert delay < 2


def test_a_reader_that_cannot_be_killed_does_not_hold_the_callers_pipes(user):
    mute = MuteFileSystem(user)
    script = "echo >ready; exec sh -s hung/test-a.sh"
    try:
        process = user.start(sh=script, as_root=mute.mount, stdin=subprocess.PIPE)
        mute.greet()
        user.line("ready")
        until(lambda: any(runs_the_script(pid) for pid in user.processes()), "the exec")
        process.terminate()
        assert select.select([mute.device], [], [], PATIENCE)[0]
        assert mute.take_request().endswith(b"test-a.sh\0")
        assert process.wait(EXIT_BOUND) == -signal.SIGTERM
        user.finish(process, patience=EXIT_BOUND)
    finally:
        os.close(mute.device)
    user.await_clean()


def test_a_cancel_that_is_slow_to_read_still_gives_up_a_stalled_base(boxes):
    box = boxes(Mode("root", scratch="dir"))
    with StoppableFileSystem(box) as file_system:
        start = dict(stdin=subprocess.PIPE, as_root=file_system.enter)
        process = box.start("--base=slow", cmd=["sh", "-s", "slow/test-a.sh"], **start)
        until(lambda: any(runs_the_script(pid) for pid in box.processes()), "the exec")
        file_system.stop()
        process.terminate()
        assert process.wait(EXIT_BOUND) == -signal.SIGTERM
        file_system.resume()
        assert "run `nsrun gc`" in box.finish(process).err
        assert box.call("nsrun", "gc", "--base=slow", as_root=file_system.enter).code == 0


def runs_the_script(pid):
    return read_or_empty(f"/proc/{pid}/cmdline").startswith("sh\0-s\0")
