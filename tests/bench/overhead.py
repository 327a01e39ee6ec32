"""
nsrun beside its peers: overhead.py host|guest NSRUN

Rivals take turns, so that drift of the machine falls on each alike. It prints medians and ratios,
and asserts only that every command did what it should.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Callable, List

Timer = Callable[[], float]

BWRAP = "bwrap --dev-bind / / --tmpfs /mnt --unshare-pid --proc /proc --die-with-parent".split()
FILL = "import os, sys\nfor i in range(int(sys.argv[2])): os.mknod(f'{sys.argv[1]}/f{i}')\n"
UNMOUNT = f"""
import ctypes, sys, time
libc, target = ctypes.CDLL(None), sys.argv[1].encode()
assert libc.mount(b"none", target, b"tmpfs", 0, None) == 0
{FILL}
start = time.monotonic()
assert libc.umount(target) == 0
print(time.monotonic() - start)
"""


def time_commands(argv: List[str], at_once: int = 1) -> float:
    program = shutil.which(argv[0])
    assert program, f"{argv[0]} is missing"
    start = time.monotonic()
    pids = [os.posix_spawn(program, argv, os.environ) for _ in range(at_once)]
    statuses = [os.waitpid(pid, 0)[1] for pid in pids]
    elapsed = time.monotonic() - start
    assert not any(statuses), argv
    return elapsed


def time_teardown(nsrun: List[str], script: str, status: int) -> float:
    """From the payload's last act, a line on stdout, to nsrun's exit."""
    argv = [*nsrun, "--settle-ms=0", "--", "sh", "-c", f"{script}\necho"]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout and process.stdout.readline()
        start = time.monotonic()
        assert process.wait() == status
        return time.monotonic() - start


def time_files(nsrun: List[str], count: int) -> float:
    return time_teardown(nsrun, f'{sys.executable} -c "{FILL}" $TMPDIR {count}', 65)


def time_leftovers(nsrun: List[str], count: int) -> float:
    return time_teardown(nsrun, f"for i in $(seq {count}); do sleep 60 & done; sleep 1", 0)


def time_unmount(count: int) -> float:
    with tempfile.TemporaryDirectory() as target:
        argv = ["unshare", "--mount", sys.executable, "-c", UNMOUNT, target, str(count)]
        return float(subprocess.check_output(argv))


def compare(title: str, rounds: int, ours: Timer, theirs: Timer) -> None:
    samples = [(ours(), theirs()) for _ in range(rounds + 1)][1:]
    first, second = (statistics.median(column) * 1000 for column in zip(*samples))
    print(f"{title:<54} {first:8.2f} ms {second:8.2f} ms {first / second:6.2f}x", flush=True)


def context_switches(pids: List[str]) -> int:
    lines = "".join(Path(f"/proc/{pid}/status").read_text() for pid in pids).splitlines()
    return sum(int(line.split()[1]) for line in lines if "ctxt_switches" in line)


def print_idle_cost(nsrun: List[str]) -> None:
    argv = [*nsrun, "--", "sh", "-c", "echo $PPID; exec cat"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        pids = [str(process.pid), process.stdout.readline().decode().strip()]
        time.sleep(0.5)
        before = context_switches(pids)
        time.sleep(5)
        print(f"wake-ups while the payload sleeps for 5 s: {context_switches(pids) - before}")

    # Through time(1), because a child of this interpreter starts with its peak.
    argv = ["/usr/bin/time", "-f%M", *nsrun, "--", "true"]
    peak = int(subprocess.check_output(argv, stderr=subprocess.STDOUT))
    print(f"peak RSS of the largest process: {peak / 1024:.1f} MiB")


def on_host(program: str) -> None:
    nsrun = [program, "--suite=x", "--containment=cgroup", "--scratch=tmpfs"]
    true = [*nsrun, "--", "true"]
    bwrap = partial(time_commands, [*BWRAP, "true"])
    files, leftovers = partial(time_files, nsrun), partial(time_leftovers, nsrun)

    compare("cgroup and tmpfs : bwrap", 500, partial(time_commands, true), bwrap)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as base:
        in_memory = partial(time_commands, [*nsrun, "--base", base, "--", "true"])
        compare("the same with the base on a tmpfs : bwrap", 500, in_memory, bwrap)
    many = partial(files, 100_000)
    compare("teardown of 100,000 files : umount", 9, many, partial(time_unmount, 100_000))
    compare("100,000 files : 10,000", 9, many, partial(files, 10_000))
    compare("1,000 leftover processes : 100", 5, partial(leftovers, 1000), partial(leftovers, 100))
    parallel = partial(time_commands, true)
    compare("200 parallel runs : 20", 9, partial(parallel, 200), partial(parallel, 20))
    print_idle_cost(nsrun)


def in_guest(program: str) -> None:
    as_user = os.geteuid() != 0
    ours = [program, "--suite=x", "--containment=scope", "--scratch=tmpfs", "--", "true"]
    theirs = ["systemd-run", *(["--user"] if as_user else []), "--quiet", "--scope", "true"]

    def paused(argv: List[str], at_once: int = 1) -> float:
        # systemd-run returns before its scope is gone, and the next in turn would pay for that.
        time.sleep(0.4 + 0.1 * at_once)
        return time_commands(argv, at_once)

    title = f"scope and tmpfs : systemd-run --scope, as {'a user' if as_user else 'root'}"
    compare(title, 100, partial(paused, ours), partial(paused, theirs))
    compare("the same, 20 at once", 5, partial(paused, ours, 20), partial(paused, theirs, 20))
    if not as_user:
        subprocess.run(["asuser", sys.executable, "-B", *sys.argv], check=True)


if __name__ == "__main__":
    {"host": on_host, "guest": in_guest}[sys.argv[1]](os.path.abspath(sys.argv[2]))
