"""What a run does not own is never touched."""

import os
import signal
import subprocess

import pytest
from faults import (
    IN_GUEST,
    LONG_DRAIN,
    SHORT_DRAIN,
    await_ready,
    case,
    pids_in,
    scaled,
    send,
    share,
    start_lingering,
)
from harness import PATIENCE, Mode, is_alive, until

CROWDED = [Mode("user", containment, "tmpfs") for containment in ("scope", "cgroup")]
CROWDED += [Mode("user", "subreaper", "dir")]

ENDINGS = [
    ("supervisor", signal.SIGTERM),
    ("supervisor", signal.SIGKILL),
    ("authority", signal.SIGTERM),
    ("authority", signal.SIGKILL),
]


def test_a_server_in_the_callers_group_gets_no_signal(matrix):
    """It also shares the session, the user, the cgroup and the base."""
    home = matrix.dir / "server"
    matrix.mkdir(home)
    keep = dict(start_new_session=False, stdin=subprocess.PIPE, cwd=home)
    server = matrix.spawn("tally", as_user=os.setpgrp, **keep)
    until(lambda: pids_in(matrix, home / "ready"), "the server")
    sibling = matrix.write(matrix.base / "nsrun.AAAAAA", "not a run")

    for target, number in share(matrix, ENDINGS):
        with case(target, number):
            process = start_lingering(
                matrix,
                *SHORT_DRAIN,
                behaviours=["ignore-term"],
                start_new_session=False,
                as_user=lambda: os.setpgid(0, server.pid),
            )
            assert os.getpgid(process.pid) == server.pid
            send(process, target, number)
            process.wait(PATIENCE)
            until(lambda: len(matrix.residue()) == 2, "all but the bystanders to go")
    assert matrix.processes() == [server.pid] and sibling.read_text() == "not a run"
    assert matrix.finish(server).code == 0 and pids_in(matrix, home / "signals") == []
    sibling.unlink()


@pytest.mark.mostly_host
def test_a_payload_that_kills_its_group_spares_the_caller(matrix):
    command = matrix.command(sh="kill -KILL 0")
    assert matrix.call("sh", "-c", '"$@"; echo $?', "sh", *command).out == "137\n"


@pytest.mark.slow
@pytest.mark.mostly_host
def test_parallel_runs_keep_to_themselves(matrix):
    """A third are killed, a third leak, and a third must notice neither."""
    count = scaled(200 if matrix.mode in CROWDED else 12, 3)
    script = "echo $0 >$TMPDIR/n$0; echo up; read line; cat $TMPDIR/*; $line $TMPDIR/n$0"
    runs = []
    # An emulated manager cannot start many scopes at once within nsrun's patience.
    at_once = 3 if IN_GUEST else count
    for first in range(0, count, at_once):
        runs += [
            matrix.start(*LONG_DRAIN, cmd=["sh", "-c", script, number], stdin=subprocess.PIPE)
            for number in range(count)[first : first + at_once]
        ]
        assert {run.stdout.readline() for run in runs[first:]} == {b"up\n"}
    assert len(os.listdir(matrix.base)) == count

    for run in runs[0::3]:
        run.kill()
    for number in range(1, count, 3):
        result = matrix.finish(runs[number], b"true\n")
        assert result[:2] == (65, f"{number}\n")
        assert f": 1 unregistered direct child(ren): n{number}\n" in result.err
    for number in range(2, count, 3):
        assert matrix.finish(runs[number], b"rm\n") == (0, f"{number}\n", "")
    matrix.await_clean()


def test_two_users_share_a_base(matrix, boxes):
    other = boxes(matrix.mode._replace(user="user" if matrix.mode.user == "root" else "root"))
    os.chown(matrix.base, 0, 0)
    matrix.base.chmod(0o1777)
    script = "echo data >$TMPDIR/file; linger daemon; cat $TMPDIR/file; rm $TMPDIR/file"
    theirs = other.start(*LONG_DRAIN, "--base", matrix.base, sh=script, stdin=subprocess.PIPE)
    await_ready(other, theirs)
    root = matrix.root()

    ours = start_lingering(matrix, *LONG_DRAIN)
    assert len(os.listdir(matrix.base)) == 2
    ours.kill()
    until(lambda: matrix.residue() == [str(root)], "only the other user's run to be left")
    assert is_alive(pids_in(other, "daemon")[0])
    assert other.finish(theirs)[:2] == (0, "data\n")


def test_another_user_cannot_look_into_a_run(boxes):
    box, other = boxes(Mode("root", scratch="dir")), boxes(Mode("user"))
    process = start_lingering(box, behaviours=[], as_user=lambda: os.umask(0))
    assert other.call("ls", box.base).out == box.root().name + "\n"
    assert "Permission denied" in other.call("ls", box.root()).err
    assert box.finish(process) == (0, "", "")
