"""Deadlines and limits: each is enforced and explained, or refused."""

import contextlib
import re
import time

import pytest
from harness import Mode, own_cgroup, read_or_empty

# dd's buffer is touched by the read.
HOLD = "dd if=/dev/zero of=/dev/null bs={} count=1 status=none"


def test_a_timeout_shows_the_tree(matrix):
    limit = 3 if matrix.mode.containment == "scope" else 0.5
    result, report = matrix.run_reported("--timeout", limit, sh="sleep 300 | cat")
    assert (result.code, report["reason"], report["cleanup_proven"]) == (124, "timeout", True)
    assert re.search(
        r"timed out after .*\n"
        r"nsrun:   \d+ sleeping.*: sh -c 'sleep 300 \| cat'\n"
        r"nsrun:     \d+ sleeping.*: sleep 300\n"
        r"nsrun:     \d+ sleeping.*: cat\n"
        r"nsrun: FAILED \(status 124\): the suite timed out\n$",
        result.err,
    )
    assert [process["depth"] for process in report["timeout_tree"]] == [1, 2, 2]


def test_a_timeout_beats_a_payload_that_exits_well_on_term(box):
    assert box.run("--timeout", 0.3, sh="trap 'exit 0' TERM; sleep 300 & wait").code == 124


def test_a_payload_that_stopped_itself_still_times_out(box):
    result = box.run("--timeout", 0.3, sh="kill -STOP $$")
    assert result.code == 124 and " stopped" in result.err


@pytest.mark.parametrize("isolation", [[], ["--private=pid"]], ids=["plain", "pid"])
def test_a_payload_that_stopped_under_ptrace_has_not_passed(box, isolation):
    script = (
        "import ctypes, os; assert ctypes.CDLL(None).ptrace(0, 0, 0, 0) == 0;"
        "print('traced', flush=True); os.kill(os.getpid(), 10)"
    )
    result = box.run("--timeout", 2, "--drain-ms", 50, *isolation, cmd=["python3", "-c", script])
    assert (result.code, result.out) == (124, "traced\n") and " traced" in result.err


def test_a_timeout_that_is_not_reached_is_silent(box):
    assert box.run("--timeout", "1h") == box.run("--timeout", 0) == (0, "", "")


@pytest.mark.parametrize(
    "option, value, script",
    [
        ("--tmp-size", "1M", "head -c 2M /dev/zero >$TMPDIR/lisa-big"),
        ("--tmp-inodes", 3, "cd $TMPDIR; touch lisa-1 lisa-2 lisa-3 || exit 9; touch lisa-4"),
    ],
)
def test_a_full_scratch_is_explained(box, option, value, script):
    assert box.run(sh=script).code == 0
    result = box.run(option, value, sh=script)
    assert result.code == 1 and f"left; raise {option}\n" in result.err
    refused = box.run(option, value, "--scratch", "dir")
    assert refused.code == 70 and f"{option} needs a tmpfs" in refused.err


def test_rlimits(box):
    options = "--rlimit", "nofile=4:9", "--rlimit", "core=0", "--rlimit", "cpu=1m"
    result = box.run(*options, cmd=["cat", "/proc/self/limits"])
    assert re.search(r"open files +4 +9 ", result.out) and re.search(r"time +60 +60 ", result.out)

    result = box.run("--rlimit", "fsize=1K", *options[2:], sh="exec head -c 2K /dev/zero >big")
    assert result.code == 153 and "hit --rlimit fsize" in result.err
    assert (box.work / "big").stat().st_size == 1024


@pytest.mark.anywhere
@pytest.mark.mostly_host
@pytest.mark.parametrize("isolation", [[], ["--private=pid"]], ids=["plain", "pid"])
def test_a_cpu_rlimit_is_explained_only_if_it_killed_the_payload(box, isolation):
    options, spin = ["--rlimit", "cpu=1", *isolation], "while :; do :; done"
    result = box.run(*options, sh=spin)
    assert result.code == 137 and "hit --rlimit cpu=1" in result.err
    result = box.run(*options, sh=f"exec 2>&-; ({spin}); kill -KILL $$")
    assert result[:2] == (137, "") and "SIGKILL" in result.err and "--rlimit" not in result.err


def test_an_rlimit_that_cannot_be_set_is_refused(box):
    result = box.run("--rlimit", "nofile=unlimited", sh="touch ran")
    assert result.code == 70 and "ulimit" in result.err and not (box.work / "ran").exists()


@pytest.mark.parametrize(
    "option", ["--memory=1G", "--pids=9", "--cpus=1", "--slice=a", "--property=TasksMax=9"]
)
@pytest.mark.parametrize("containment", ["cgroup", "subreaper"])
def test_a_limit_that_cannot_be_enforced_is_refused(boxes, containment, option):
    box = boxes(Mode("user", containment))
    result = box.run(option, sh="touch ran")
    assert result.code == 70 and result.err.count("\n") == 1 and not (box.work / "ran").exists()
    assert re.search("Delegate=|--containment|needs the .* controller of cgroup v2", result.err)


@pytest.mark.guest
def test_memory(box):
    result, report = box.run_reported(
        "--memory",
        "64M",
        sh=f"head -c 20M /dev/zero >$TMPDIR/lisa-x; {HOLD.format('100M')}; echo survived",
        env={"GITHUB_ACTIONS": "true"},
    )
    assert (result.code, result.out) == (137, "")
    assert (report["reason"], report["cleanup_proven"]) == ("oom", True)
    assert report["usage"]["oom_kills"] > 0
    assert "--memory 64.0 MiB, with 20.0 MiB of it in tmpfs" in result.err
    assert "\n::error title=Out of memory::" in result.err


@pytest.mark.guest
def test_memory_with_a_private_pid_namespace(box):
    result, report = box.run_reported("--memory", "32M", "--isolate", sh=HOLD.format("64M"))
    assert (result.code, report["reason"], report["cleanup_proven"]) == (137, "oom", True)
    assert "tmpfs" not in result.err and "--scratch" not in result.err


@pytest.mark.guest
def test_the_peak_is_measured_where_the_kernel_keeps_one(box):
    result, report = box.run_reported(sh=HOLD.format("100M"))
    peak = report["usage"]["memory_peak_bytes"]
    assert result.code == 0 and report["usage"]["oom_kills"] == 0
    if read_or_empty(own_cgroup() / "memory.peak"):
        assert 0.85 < peak / (100 << 20) < 1.15
    else:
        assert peak is None


@pytest.mark.guest
@pytest.mark.parametrize("isolation", [[], ["--private=pid"]], ids=["plain", "pid"])
def test_pids(box, isolation):
    script = "for i in 1 2 3 4 5 6 7 8; do sleep 300 & echo $i; done"
    result = box.run("--pids", 5, "--process-gate=off", *isolation, sh=script)
    assert result.code != 0 and result.out.split() == ["1", "2", "3", "4"]
    assert "hit --pids 5" in result.err


@contextlib.contextmanager
def limited_slice(box, setting):
    unit = f"nsrun-{box.suite}.slice"
    assert box.systemctl("set-property", "--runtime", unit, setting).code == 0
    try:
        yield f"--slice={unit}"
    finally:
        box.systemctl("stop", unit)


@pytest.mark.guest
def test_memory_is_blamed_only_if_it_was_the_limit_that_was_hit(box):
    with limited_slice(box, "MemoryMax=64M") as in_slice:
        result, report = box.run_reported(in_slice, "--memory=1G", sh=HOLD.format("100M"))
        assert (result.code, report["reason"]) == (137, "oom") and "ran out of memory" in result.err
        assert "at --memory" not in result.err and "raise --memory" not in result.err
        assert "at --memory" in box.run(in_slice, "--memory=32M", sh=HOLD.format("100M")).err


@pytest.mark.guest
def test_pids_is_blamed_only_if_it_was_the_limit_that_was_hit(box):
    script = "for i in 1 2 3 4 5 6 7 8 9 10 11 12; do sleep 300 & done"
    with limited_slice(box, "TasksMax=8") as in_slice:
        # nsrun's own process counts in the slice, so with equal limits the slice's comes first.
        for limit, blamed in (50, False), (8, False), (4, True):
            result = box.run(in_slice, "--pids", limit, "--process-gate=off", sh=script)
            assert "Cannot fork" in result.err and ("hit --pids" in result.err) == blamed


@pytest.mark.guest
def test_cpus(box):
    """Judged by the kernel's count for the payload, over a stretch that leaves start-up out."""
    manager = "/sys/fs/cgroup/user.slice/user-1000.slice/user@1000.service"
    if box.user.pw_uid and "cpu" not in read_or_empty(f"{manager}/cgroup.controllers").split():
        result = box.run("--cpus", 0.5)
        assert result.code == 70 and "Delegate=cpu" in result.err
        return

    process = box.start("--cpus", 0.5, sh="echo $$ >up; while :; do :; done")
    pid = box.line("up")

    def sample():
        return int(read_or_empty(f"/proc/{pid}/schedstat").split()[0]) / 1e9, time.monotonic()

    cpu, wall = sample()
    time.sleep(2)
    later_cpu, later_wall = sample()
    process.terminate()
    box.finish(process)
    share = (later_cpu - cpu) / (later_wall - wall)
    assert 0.3 < share < 0.6
