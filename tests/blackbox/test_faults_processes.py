"""Processes that try to outlive the run, under every way in which a run can end."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest
from faults import (
    IN_GUEST,
    LONG_DRAIN,
    SHORT_DRAIN,
    await_ready,
    await_state,
    case,
    clear_work,
    has_signal,
    in_private_mounts,
    pids_in,
    scaled,
    send,
    share,
    start_lingering,
    status_of,
)
from harness import PATIENCE, Mode, cgroup_mount, children_of, is_alive, read_or_empty, until

CROWD = scaled(1000, 30)


def hops(box):
    return int.from_bytes((box.work / "hops").read_bytes(), sys.byteorder)


def is_hopping(box, _):
    before = hops(box)
    return until(lambda: hops(box) > before + 3, "more hops")


def parent_of(pid):
    return int(status_of(pid, "PPid"))


def is_orphan(box, pid):
    return parent_of(pid) == parent_of(pids_in(box, "ready")[0])


# A behaviour of `linger`: the proof that it is in position, how many it leaves, what ends them.
BEHAVIOURS = {
    "plain": (lambda box, pid: os.readlink(f"/proc/{pid}/fd/1").startswith("pipe:"), 1, "TERM"),
    "daemon": (lambda box, pid: os.getsid(pid) == pid, 1, "TERM"),
    "double-fork": (lambda box, pid: until(lambda: is_orphan(box, pid), "an orphan"), 1, "TERM"),
    "stopped": (lambda box, pid: await_state(pid, "T") is None, 1, "TERM"),
    "headless": (lambda box, pid: await_state(pid, "Z") is None and is_alive(pid), 1, "TERM"),
    "child-of-thread": (lambda box, pid: pid not in children_of(parent_of(pid)), 2, "TERM"),
    "disguised": (lambda box, pid: ") Z 1" in read_or_empty(f"/proc/{pid}/stat"), 1, "TERM"),
    "ignore-term": (lambda box, pid: has_signal(pid, "SigIgn", signal.SIGTERM), 1, "KILL"),
    "chain": (lambda box, pid: len(set(map(parent_of, pids_in(box, "chain")))) == 30, 30, "KILL"),
    "hopper": (is_hopping, None, None),
}


def prove_in_position(box, behaviour):
    assert BEHAVIOURS[behaviour][0](box, pids_in(box, behaviour)[0]), behaviour


@pytest.mark.mostly_host
def test_each_leftover_is_named_and_ended(matrix):
    for behaviour in share(matrix, BEHAVIOURS):
        _, count, ended_by = BEHAVIOURS[behaviour]
        drain = LONG_DRAIN if ended_by == "TERM" else SHORT_DRAIN
        options = "--process-gate", "enforce", "--report", matrix.dir / "report.json", *drain
        with case(behaviour):
            process = start_lingering(matrix, *options, behaviours=[behaviour])
            prove_in_position(matrix, behaviour)
            # Not `finish`, which would also wait for whoever holds the pipes.
            process.stdin.close()
            assert process.wait(PATIENCE) == 65
            assert matrix.residue() == []
            assert not (matrix.work / "hopper-gave-up").exists()
            assert (matrix.work / "handled").exists() == (behaviour == "stopped")

            report = matrix.report()
            named = {one["pid"]: one["ended_by"] for one in report["leaks"]["processes"]}
            assert report["cleanup_proven"]
            if count:
                assert report["leaks"]["process_count"] == count
                assert named[pids_in(matrix, behaviour)[0]] == ended_by


@pytest.mark.parametrize("scratch", ["tmpfs", "dir"])
def test_term_reaches_a_process_that_changes_parents_meanwhile(boxes, scratch):
    box = boxes(Mode("user", "subreaper", scratch))
    for _ in range(10):
        process = start_lingering(box, *LONG_DRAIN, behaviours=["cascade"])
        (last,) = (pid for pid in pids_in(box, "cascade") if os.getsid(pid) == pid)
        # KILL would come long after this gives up.
        assert box.finish(process).code == 0 and not is_alive(last)


# Whom to send which signal, and the status that follows.
ENDINGS = [
    ("supervisor", signal.SIGKILL, -signal.SIGKILL),
    ("authority", signal.SIGKILL, 78),
    ("payload", signal.SIGKILL, 137),
    ("supervisor", signal.SIGTERM, -signal.SIGTERM),
    ("group", signal.SIGKILL, -signal.SIGKILL),
    ("supervisor", signal.SIGALRM, -signal.SIGALRM),
    ("authority", signal.SIGALRM, 78),
    ("payload", signal.SIGALRM, 142),
]


def test_all_leftovers_at_once_under_every_ending(matrix):
    for target, number, code in share(matrix, ENDINGS):
        with case(target, number):
            process = start_lingering(matrix, *SHORT_DRAIN, behaviours=BEHAVIOURS)
            for behaviour in BEHAVIOURS:
                prove_in_position(matrix, behaviour)
            if target == "payload":
                os.kill(pids_in(matrix, "ready")[0], number)
            else:
                assert send(process, target, number)
            assert process.wait(PATIENCE) == code
            if target == "supervisor" and number != signal.SIGTERM or target == "group":
                matrix.await_clean()
            assert matrix.residue() == []
            assert "unproven" not in matrix.finish(process).err
            assert not (matrix.work / "hopper-gave-up").exists()


@pytest.mark.mostly_host
def test_a_timeout_ends_them_all(matrix):
    behaviours = "daemon", "ignore-term"
    timeout = "--timeout", "3s" if IN_GUEST else "500ms"
    process = matrix.start(
        *timeout, *SHORT_DRAIN, cmd=["linger", *behaviours], stdin=subprocess.PIPE
    )
    assert process.wait(PATIENCE) == 124
    assert pids_in(matrix, "ready") and matrix.residue() == []


@pytest.mark.slow
@pytest.mark.mostly_host
def test_a_crowd_is_counted_and_ended(matrix):
    process = start_lingering(
        matrix, *LONG_DRAIN, behaviours=["crowd"], env={"LINGER_CROWD": CROWD}
    )
    assert len(set(pids_in(matrix, "crowd")) & set(matrix.processes())) == CROWD
    result = matrix.finish(process)
    assert result.code == 0 and f": {CROWD} process(es) left running" in result.err
    assert len(result.err.splitlines()) < 30


@pytest.mark.mostly_host
def test_a_caller_that_reads_to_the_end_is_not_kept_waiting(matrix):
    command = matrix.command(*LONG_DRAIN, sh="linger daemon; echo output")
    result = matrix.call("sh", "-c", 'text=$("$@"); echo "$? $text"', "sh", *command)
    assert result.out == "0 output\n"
    assert f"pid {pids_in(matrix, 'daemon')[0]}: linger daemon" in result.err


OWN_CGROUP = f"own={cgroup_mount()}$(sed -n 's/^0:://p' /proc/self/cgroup);"
CHILD_CGROUPS = """
    mkdir -p $own/a/b/c $own/frozen $own/closed/empty
    linger daemon ignore-term plain </dev/null; rm ready
    cat daemon >$own/a/b/c/cgroup.procs
    cat ignore-term >$own/a/cgroup.procs
    cat plain >$own/frozen/cgroup.procs
    echo 1 >$own/frozen/cgroup.freeze
    chmod 0 $own/closed $own/a/b
    exec linger
"""


def cgroup_of(pid):
    return read_or_empty(f"/proc/{pid}/cgroup").splitlines()[-1]


def test_cgroups_that_the_payload_made_are_removed(matrix):
    # Without a cgroup of the run's own they would be the caller's, and not nsrun's to remove.
    has_cgroup = matrix.mode.containment != "subreaper"
    script = "set -e;" + OWN_CGROUP + CHILD_CGROUPS
    process = matrix.start(*SHORT_DRAIN, sh=script, stdin=subprocess.PIPE)
    until(lambda: len(pids_in(matrix, "ran")) == 2, "the cgroups")
    assert cgroup_of(pids_in(matrix, "daemon")[0]).endswith("/a/b/c")
    assert cgroup_of(pids_in(matrix, "plain")[0]).endswith("/frozen")

    result = matrix.finish(process)
    assert result.code == 0 and ": 3 process(es) left running" in result.err
    assert matrix.processes() == []
    if not has_cgroup:
        assert (matrix.cgroup / "a/b/c").is_dir()
        matrix.sweep()


@pytest.mark.parametrize("user", ["root", "user"])
def test_a_payload_that_locks_its_own_cgroup(boxes, user):
    box = boxes(Mode(user, "cgroup", "dir"))
    script = OWN_CGROUP + "mkdir $own/child && chmod 0 $own/* $own"
    assert box.run(sh=script) == (0, "", "")


@pytest.mark.parametrize("user", ["root", "user"])
def test_a_process_that_leaves_the_cgroup_is_still_ended(boxes, user):
    box = boxes(Mode(user, "cgroup", "dir"))
    process = start_lingering(box, *SHORT_DRAIN, behaviours=["ignore-term"])
    (pid,) = pids_in(box, "ignore-term")
    (box.cgroup / "cgroup.procs").write_text(str(pid))
    assert cgroup_of(pid).endswith(box.cgroup.name)
    assert f"pid {pid}: linger ignore-term (ended by KILL)" in box.finish(process).err


def test_the_init_of_a_pid_namespace_is_ended(box):
    script = "unshare --map-root-user --pid --fork linger daemon <&3 & read line <&3"
    process = box.start(*SHORT_DRAIN, sh="exec 3<&0;" + script, stdin=subprocess.PIPE)
    await_ready(box, process)
    assert pids_in(box, "ready") == [1]
    process.terminate()
    assert process.wait(PATIENCE) == -signal.SIGTERM


@pytest.mark.parametrize("containment", ["cgroup", "subreaper"])
def test_a_process_that_proc_hides_is_ended(boxes, containment):
    box = boxes(Mode("user", containment, "dir"))
    hide = in_private_mounts(box, "mount -t proc -o hidepid=2 proc /proc")
    script = "linger undumpable && test ! -e /proc/$(cat undumpable)"
    result = box.run("--process-gate", "enforce", *SHORT_DRAIN, sh=script, as_root=hide)
    assert result.code == 65 and "unproven" not in result.err


@pytest.mark.parametrize("containment", ["cgroup", "subreaper"])
def test_a_leftover_counts_once_though_proc_forgets_it(boxes, containment):
    """A remount empties the caches of /proc, as a shortage of memory does."""
    box = boxes(Mode("root", containment, "dir"))
    leftover = "trap 'mount -o remount /proc && touch forgot' TERM; touch up; read _ <fifo"
    script = f"""mkfifo fifo; bash -c "{leftover}; read _ <fifo" &
        until [ -e up ]; do sleep 0.1; done"""
    own_proc = in_private_mounts(box, "mount -t proc proc /proc")
    result = box.run("--drain-ms", 2000, sh=script, as_root=own_proc)
    assert (box.work / "forgot").exists()
    assert ": 1 process(es) left running" in result.err and "(ended by KILL)" in result.err


def run_with_a_slow_init(box, settle):
    """Keeps the init stopped until just after the time to settle. Returns None if this process was
    itself too slow to stop it before then, or to continue it within the second that nsrun allows.
    """
    clear_work(box)
    os.mkfifo(box.work / "fifo")
    options = "--private=pid", "--process-gate=enforce", "--drain-ms=0", f"--settle-ms={settle}s"
    script = "cat fifo & echo >up; read line; true"
    process = box.start(*options, "--trace=trace", sh=script, stdin=subprocess.PIPE)
    box.line("up")
    (authority,) = children_of(process.pid)
    init = children_of(authority)[0]
    with open(box.work / "fifo", "w"), suppress(ProcessLookupError):
        earliest = time.monotonic() + settle
        process.stdin.write(b"\n")
        process.stdin.flush()
        until(lambda: "reap-begin" in read_or_empty(box.work / "trace"), "the teardown")
        latest = time.monotonic() + settle
        os.kill(init, signal.SIGSTOP)
    in_time = time.monotonic() < earliest - settle / 2
    time.sleep(max(0, latest + 0.2 - time.monotonic()))
    with suppress(ProcessLookupError):
        os.kill(init, signal.SIGCONT)
    in_time &= time.monotonic() < earliest + 0.6
    result = box.finish(process)
    return result if in_time else None


@pytest.mark.slow
@pytest.mark.mostly_host
def test_an_init_that_is_slow_to_exit_is_no_leak(boxes):
    box = boxes(Mode("root", "cgroup", "tmpfs"))
    attempts = (run_with_a_slow_init(box, settle=2) for _ in range(5))
    assert next(filter(None, attempts), None) == (0, "", "")


@pytest.mark.slow
def test_what_outlives_kill_is_named_and_left(boxes):
    box = boxes(Mode("user", "subreaper", "dir"))
    powerless = "restrict", "kill=0", "pidfd_send_signal=0", "--"
    process = start_lingering(box, *SHORT_DRAIN, wrapper=powerless)
    (daemon,) = pids_in(box, "daemon")
    began = time.monotonic()
    process.stdin.close()
    assert process.wait(PATIENCE) == 78 and time.monotonic() - began > 5
    assert box.processes() == [daemon] and box.root().is_dir()
    box.sweep()
    assert f"outlived KILL by 5 s: pid {daemon} (linger daemon)" in process.stderr.read().decode()


def test_a_nested_run_dies_with_the_outer_one(matrix):
    clear_work(matrix)
    inner = "nsrun --suite inner --allow-nested --drain-ms 600000 -- linger ignore-term".split()
    process = matrix.start(*SHORT_DRAIN, cmd=inner, stdin=subprocess.PIPE)
    await_ready(matrix, process)
    process.terminate()
    assert process.wait(PATIENCE) == -signal.SIGTERM
    assert matrix.residue() == []
