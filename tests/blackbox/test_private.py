"""--private, --isolate and --bind."""

import ctypes
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import Mode, children_of, is_alive, until

PYTHON = ["/usr/bin/python3", "-c"]


@pytest.fixture
def in_tmp(box):
    """A directory of the user's under the host's /tmp, wherever the box is."""
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        yield box.own(box.work / name)


@pytest.mark.parametrize("scratch", ["tmpfs", "dir"])
def test_each_area_is_private_and_gated(box, scratch):
    name = box.suite
    result, report = box.run_reported(
        *["--isolate", "--scratch", scratch],
        cmd=PYTHON
        + [
            "import ctypes, os; c = ctypes.CDLL(None)\n"
            f"for d in '/tmp', '/var/tmp', '/dev/shm': open(d + '/{name}', 'w')\n"
            f"assert c.mq_open(b'/{name}', os.O_CREAT, 0o600, None) >= 0\n"
            "assert min(c.shmget(0x5eed, 4096, 0o1600), c.semget(0x5eed, 1, 0o1600),"
            " c.msgget(0x5eed, 0o1600)) >= 0"
        ],
    )
    assert result.code == 65
    assert [(leak["name"], leak["area"], leak["type"]) for leak in report["leaks"]["files"]] == [
        ("sysv-msg-00005eed", "sysv", "message-queue"),
        ("sysv-sem-00005eed", "sysv", "semaphore-set"),
        ("sysv-shm-00005eed", "sysv", "shared-memory"),
        (name, "tmp", "file"),
        (name, "var-tmp", "file"),
        (name, "shm", "file"),
        (name, "mqueue", "message-queue"),
    ]
    assert not any(os.path.exists(f"{d}/{name}") for d in ("/tmp", "/var/tmp", "/dev/shm"))
    assert "0x00005eed" not in box.call("ipcs").out


@pytest.mark.parametrize("area", ["tmp", "shm", "ipc", "pid", "net", "tmp,shm,ipc,pid,net"])
@pytest.mark.parametrize("scratch", ["tmpfs", "dir"])
def test_only_what_was_asked_for_is_private(box, area, scratch):
    script = "cd /proc/self/ns; readlink ipc pid net; stat -c %d /tmp /dev/shm"
    outside = box.call("sh", "-c", script).out.split()
    result = box.run("--private", area, "--scratch", scratch, sh=script)
    assert (result.code, result.err) == (0, "")
    changed = zip(["ipc", "pid", "net", "tmp", "shm"], outside, result.out.split())
    assert {name for name, old, new in changed if old != new} == set(area.split(","))


@pytest.mark.anywhere
def test_a_checkout_under_tmp_works(box, in_tmp):
    checkout = box.mkdir(in_tmp / "checkout")
    box.write(in_tmp / "hidden", "")
    box.write(
        checkout / "suite", "#!/bin/sh\nls ..; echo a >$PWD/absolute; echo r >relative", 0o755
    )
    assert box.run("--isolate", cmd=["./suite"], cwd=checkout) == (0, "checkout\n", "")
    assert sorted(os.listdir(checkout)) == ["absolute", "relative", "suite"]

    result, report = box.run_reported("--isolate", sh="touch ../stray", cwd=checkout)
    assert result.code == 65 and " pass --allow stray\n" in result.err
    assert report["leaks"]["files"][0]["name"] == f"{in_tmp.name}/stray"


def test_tmp_itself_cannot_be_both(box):
    for result in box.run("--isolate", cwd="/tmp"), box.run("--isolate", "--bind", "/tmp"):
        assert result.code == 70 and "both shared and private" in result.err


def test_what_stays_visible(box, in_tmp):
    bound = box.mkdir(in_tmp / "bound")
    os.symlink("bound", in_tmp / "link")
    os.mkfifo(in_tmp / "jobs")
    box.write(in_tmp / "hidden", "")
    box.write(in_tmp / "tool", f"#!/bin/sh\ncd {in_tmp}; stat -c %n:%F *; touch link/out", 0o755)
    with socket.socket(socket.AF_UNIX) as agent:
        agent.bind(str(in_tmp / "agent"))
        result = box.run(
            *["--private", "tmp", "--bind", in_tmp / "link"],
            cmd=["tool"],
            env={
                "PATH": f"{box.env['PATH']}:{in_tmp}",
                "SSH_AUTH_SOCK": in_tmp / "agent",
                "MAKEFLAGS": f"-j4 --jobserver-auth=fifo:{in_tmp}/jobs -k",
            },
        )
    assert (result.code, result.err) == (0, "")
    assert result.out.splitlines() == [
        "agent:socket",
        "bound:directory",
        "jobs:fifo",
        "link:directory",
        "tool:regular file",
    ]
    assert (bound / "out").exists()


def test_a_missing_bind_is_refused(box):
    result = box.run("--private", "tmp", "--bind", "/tmp/no/such/path")
    assert result.code == 70 and "--bind /tmp/no/such/path" in result.err


def test_what_kill_left_is_told_apart(box):
    result, report = box.run_reported(
        *["--isolate", "--drain-ms", 50, "--settle-ms", 0],
        sh="touch /tmp/forgotten; (trap '' TERM; exec sleep 300 >/dev/shm/busy) &"
        "until [ -e /dev/shm/busy ]; do sleep .01; done",
    )
    left = {leak["name"]: leak["left_by_kill"] for leak in report["leaks"]["files"]}
    assert left == {"busy": True, "forgotten": None}
    assert result.err.count("left by nsrun's KILL") == 1


@pytest.mark.parametrize(
    "script, code", [("exit 3", 3), ("kill -TERM $$", 143), ("kill -KILL 0", 137), ("nope", 127)]
)
def test_status_through_a_pid_namespace(box, script, code):
    assert box.run("--private", "pid", sh=script).code == code


def test_the_payload_is_not_pid_1_and_orphans_are_reaped(matrix):
    result = matrix.run(
        *["--private", "pid", "--settle-ms", 0],
        sh="echo $$; cat /proc/$$/comm; orphan=$(sh -c 'true & echo $!');"
        "while [ -e /proc/$orphan ]; do sleep .01; done; setsid sleep 300 &",
    )
    assert (result.code, result.out) == (0, "2\nsh\n")
    assert "1 process(es) left" in result.err and "ended by TERM" in result.err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_signals_reach_into_a_pid_namespace(box, number):
    script = f"trap 'echo got; exit 5' {int(number)}; echo >up; sleep 300 & wait"
    process = box.start("--private", "pid", "--process-gate", "off", sh=script)
    box.line("up")
    process.send_signal(number)
    assert box.finish(process) == (5 if number == signal.SIGUSR1 else -number, "got\n", "")


@pytest.mark.anywhere
def test_the_init_holds_no_socket_but_its_own(box):
    """In a scope it is born with the authority's connection to systemd."""
    process = box.start("--private", "pid", sh="echo >up; read line", stdin=subprocess.PIPE)
    box.line("up")
    (authority,) = children_of(process.pid)
    (init,) = children_of(authority)
    fds = Path(f"/proc/{init}/fd")
    until(lambda: len(list(fds.iterdir())) == 2, "the init to close what it does not need")
    assert sum(fd.is_socket() for fd in fds.iterdir()) == 1
    assert box.finish(process, b"\n").code == 0


@pytest.mark.host
def test_nothing_survives_the_death_of_all_of_nsrun(matrix):
    process = matrix.start("--private", "pid", sh="setsid sleep 300 & echo >up; sleep 300")
    matrix.line("up")
    (authority,) = children_of(process.pid)
    assert len(matrix.processes()) >= 5
    for number in signal.SIGSTOP, signal.SIGKILL:
        os.kill(process.pid, number)
        os.kill(authority, number)
    until(lambda: not matrix.processes(), "the namespace to die")
    matrix.sweep()


def test_eight_runs_bind_one_port(box):
    script = (
        "import socket, sys\n"
        "server = socket.create_server(('127.0.0.1', 5432))\n"
        "socket.create_connection(('127.0.0.1', 5432))\n"
        "print(*(name for _, name in socket.if_nameindex() if name[-1] != '0'), flush=True)\n"
        "sys.stdin.read()"
    )
    runs = [
        box.start("--private=net", cmd=[*PYTHON, script], stdin=subprocess.PIPE) for _ in range(8)
    ]
    assert [run.stdout.readline() for run in runs] == [b"lo\n"] * 8
    assert [box.finish(run).code for run in runs] == [0] * 8


@pytest.mark.parametrize("option", ["--isolate", "--private=net", "--never-write=."])
def test_a_host_without_namespaces_refuses(box, option):
    result = box.call("restrict", "container", "--", *box.command(option, sh="touch ran"))
    assert result.code == 70 and "in a container, pass" in result.err
    assert not (box.work / "ran").exists()


@pytest.mark.extended
def test_a_forgotten_postgresql_cluster(boxes):
    box = boxes(Mode("user"))
    before = sorted(os.listdir("/dev/shm"))
    result, report = box.run_reported(
        *["--isolate", "--private", "net"],
        sh='PATH=$(echo /usr/lib/postgresql/*/bin | tr " " :):$PATH; initdb -N data >log &&'
        "pg_ctl -D data -o '-k /tmp' -l log -w start >log && ls /dev/shm",
    )
    processes = report["leaks"]["processes"]
    assert result.code == 0 and "PostgreSQL." in result.out and "bin/postgres -D data" in result.err
    assert {process["ended_by"] for process in processes} == {"TERM"}
    assert not any(is_alive(process["pid"]) for process in processes)
    assert report["leaks"]["file_count"] == 0 and sorted(os.listdir("/dev/shm")) == before


LOOKUP = """
from socket import *
print([name for _, name in if_nameindex()])
for family, name in (AF_INET, "localhost"), (AF_UNSPEC, "localhost"), (AF_INET6, "::1"):
    try:
        found = getaddrinfo(name, 80, family, SOCK_STREAM, 0, AI_ADDRCONFIG)
        print(sorted(at[4][0] for at in found))
    except gaierror:
        print("none")
"""


@pytest.mark.parametrize("addresses", ["192.0.2.1", "192.0.2.1 2001:db8::1"])
def test_localhost_resolves_in_a_private_network_as_on_the_host(box, addresses):
    def make_host():
        assert ctypes.CDLL(None).unshare(0x40000000) == 0
        script = f"ip link set lo up; for a in {addresses}; do ip address add $a dev lo; done"
        subprocess.run(["sh", "-ec", script], check=True)

    command = "/usr/bin/python3", "-c", LOOKUP
    bare = box.call(*command, as_root=make_host)
    assert bare.out.startswith("['lo']\n['127.0.0.1']") and ("none" in bare.out) != (
        ":" in addresses
    )
    assert box.run("--private=net", cmd=command, as_root=make_host) == bare


def test_a_tmpdir_that_is_the_same_on_every_run_is_still_gated(box):
    options = "--private=tmp", "--env=TMPDIR=/tmp"
    assert box.run(*options, sh="echo $TMPDIR $TMP $TEMP") == (0, "/tmp /tmp /tmp\n", "")
    result = box.run(*options, sh="mktemp -t leak.XXXXXX")
    assert result.code == 65 and not os.path.exists(result.out.strip())
