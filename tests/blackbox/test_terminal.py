"""A real terminal, with an interactive shell that does job control."""

import contextlib
import fcntl
import os
import re
import select
import shlex
import signal
import struct
import termios
import time

import pytest
from faults import await_state, in_private_mounts, pids_in, status_of
from harness import PATIENCE, Mode, children_of, until

CTRL_C, CTRL_Z, CTRL_BACKSLASH = "\x03", "\x1a", "\x1c"


class Terminal:
    """Runs a command as the leader of a session on a new pty."""

    def __init__(self, box, *argv, **spawn):
        self.box = box
        self.master, slave = os.openpty()
        self.unread = ""
        self.leader = box.spawn(
            *argv,
            env={"PS1": "[status $?] ", "TERM": "vt100", "HISTFILE": ""},
            as_user=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            **dict(stdin=slave, stdout=slave, stderr=slave),
            **spawn,
        )
        os.close(slave)

    def type(self, keys):
        os.write(self.master, keys.encode())

    def expect(self, pattern):
        deadline = time.monotonic() + PATIENCE
        while not re.search(pattern, self.unread):
            ready = select.select([self.master], [], [], max(0, deadline - time.monotonic()))[0]
            assert ready, f"expected {pattern!r} in {self.unread!r}"
            self.unread += os.read(self.master, 4096).decode(errors="replace")
        match = re.search(pattern, self.unread)
        self.unread = self.unread[match.end() :]
        return match

    def status(self):
        """Waits for the shell's next prompt."""
        return int(self.expect(r"\[status (\d+)\] ")[1])

    def run(self, *options, around="{}", **payload):
        self.type(around.format(shlex.join(self.box.command(*options, **payload))) + "\n")

    def suspend(self):
        """The shell waits only for nsrun. A payload not yet stopped would read what is typed."""
        job = os.tcgetpgrp(self.master)
        self.type(CTRL_Z)
        assert self.status() == 128 + signal.SIGTSTP
        for pid in self.box.processes():
            with contextlib.suppress(ProcessLookupError):
                if os.getpgid(pid) == job:
                    await_state(pid, "T")

    def await_payload(self):
        return until(lambda: pids_in(self.box, "ready"), "the payload")[0]

    def await_signals(self, count):
        until(lambda: len(pids_in(self.box, "signals")) >= count, "a signal")

    def await_foreground(self, pid):
        until(lambda: os.tcgetpgrp(self.master) == os.getpgid(pid), "the job to be in front")
        await_state(pid, "S")

    def resize(self, rows, columns):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
        self.master = None


@pytest.fixture
def terminals(boxes):
    """Takes `boxes` so as to hang up before they are checked for residue."""
    opened = []

    def open_terminal(*arguments, **spawn):
        opened.append(Terminal(*arguments, **spawn))
        return opened[-1]

    yield open_terminal
    for terminal in opened:
        terminal.hang_up()
        terminal.leader.wait(PATIENCE)


@pytest.fixture
def shell(terminals):
    def start(box, **spawn):
        terminal = terminals(box, "bash", "--norc", "--noediting", "-i", **spawn)
        assert terminal.status() == 0
        return terminal

    return start


def assert_only_the_shell_is_left(terminal):
    assert [item.split(":")[0] for item in terminal.box.residue()] == [f"pid {terminal.leader.pid}"]


def survive_keys_and_resizing(terminal):
    """With a drain budget this short, a key that started it would soon kill the payload."""
    terminal.await_payload()
    terminal.type(CTRL_C)
    terminal.await_signals(1)
    terminal.type(CTRL_BACKSLASH)
    terminal.await_signals(2)
    terminal.resize(30, 100)
    terminal.await_signals(3)
    time.sleep(0.1)
    terminal.type("\n")


KEYS_AND_RESIZING = [signal.SIGINT, signal.SIGQUIT, signal.SIGWINCH]


def test_keys_suspension_and_interruption(matrix, shell):
    terminal = shell(matrix)
    terminal.run("--drain-ms", 10, cmd=["tally"])
    survive_keys_and_resizing(terminal)
    assert terminal.status() == 0 and pids_in(matrix, "signals") == KEYS_AND_RESIZING

    (matrix.work / "ready").unlink()
    terminal.run("--settle-ms", 0, cmd=["linger", "daemon"])
    payload = terminal.await_payload()
    terminal.suspend()
    await_state(payload, "T")
    terminal.type("fg\n")
    terminal.await_foreground(payload)
    terminal.type(CTRL_C)
    assert terminal.status() == 128 + signal.SIGINT
    assert_only_the_shell_is_left(terminal)


def test_pdb_reads_its_commands_and_survives_ctrl_c(box, shell):
    box.write("debug.py", "import time\nbreakpoint()\nprint('ran', 'on')\n")
    terminal = shell(box)
    terminal.run("--drain-ms", 10, sh="echo $$ >ready; exec /usr/bin/python3 debug.py")
    terminal.expect(r"\(Pdb\)")
    await_state(terminal.await_payload(), "S")
    terminal.type(CTRL_C)
    terminal.expect(r"(?s)KeyboardInterrupt.*\(Pdb\)")
    terminal.type("p 6 * 7\n")
    terminal.expect("42")
    terminal.type("c\n")
    terminal.expect("ran on")
    assert terminal.status() == 0


SLOW_TEARDOWN = """
import os, time, pytest

@pytest.fixture
def resource():
    yield
    time.sleep(0.3)
    open("torn-down", "w").close()

def test_it(resource):
    with open("ready", "w") as ready:
        print(os.getpid(), file=ready)
    time.sleep(300)
"""


def test_pytest_tears_its_fixtures_down_after_ctrl_c(boxes, shell):
    box = boxes(Mode("user"))
    box.write("test_slow.py", SLOW_TEARDOWN)
    terminal = shell(box)
    terminal.run("--drain-ms", 10, cmd=["/usr/bin/python3", "-m", "pytest", "-q"])
    await_state(terminal.await_payload(), "S")
    terminal.type(CTRL_C)
    assert terminal.status() == pytest.ExitCode.INTERRUPTED
    assert (box.work / "torn-down").exists()


# npm, for one, sends its child the signal that the terminal has sent to both. This sends it
# until it works, since one that comes while the first is still pending is lost.
PASSES_CTRL_C_ON = """
import os, signal, subprocess, sys, time
signal.signal(signal.SIGINT, lambda *_: None)
child = subprocess.Popen(sys.argv[1:])
while child.poll() is None:
    if os.path.exists("caught"): child.send_signal(signal.SIGINT)
    time.sleep(0.2)
sys.exit(128 - child.returncode)
"""


@pytest.mark.parametrize("around", ["{}", "/usr/bin/python3 wrapper.py {}"], ids=["alone", "twice"])
def test_ctrl_c_neither_reads_nor_shows_the_suite(user, shell, around):
    user.write("wrapper.py", PASSES_CTRL_C_ON)
    trap = "" if around == "{}" else "trap 'trap - INT; echo >caught; read line' INT;"
    user.write("test-a.sh", f"{trap} echo $$ >ready; read line")
    terminal = shell(user)
    terminal.run("--report=../report.json", cmd=["sh", "test-a.sh"], around=around)
    await_state(terminal.await_payload(), "S")
    terminal.type(CTRL_C)
    said = terminal.expect(r"(?s)\^C(.*)\[status 130\] ")[1]
    assert (said.strip(), user.report()["hang"]) == ("", None)


CATCHES_CTRL_C = "touch $TMPDIR/half-done; trap 'exit {}' INT; echo $$ >ready; read line"


def test_ctrl_c_is_a_cancel_although_the_runner_catches_it(user, shell):
    terminal = shell(user)
    terminal.run("--history=history", "--report=../report.json", sh=CATCHES_CTRL_C.format(2))
    await_state(terminal.await_payload(), "S")
    terminal.type(CTRL_C)
    said = terminal.expect(r"(?s)was interrupted by.*\[status 2\] ")[0]
    assert "half-done" in said and "scratch leak" not in said and "--keep" not in said
    assert user.report()["reason"] == "interrupted"
    user.call("nsrun", "allow", "--all", "history")
    assert not (user.work / ".nsrun.conf").exists()


def test_a_run_that_passes_after_ctrl_c_is_gated_and_keeps_its_output(user, shell):
    terminal = shell(user)
    slow_filter = "exec > >(trap '' INT; cat; sleep 0.5; touch finished)"
    script = f"{slow_filter}; {CATCHES_CTRL_C.format(0)}"
    terminal.run("--settle-ms=0", cmd=["bash", "-c", script])
    until(lambda: len(children_of(children_of(terminal.await_payload())[0])), "the filter")
    await_state(terminal.await_payload(), "S")
    terminal.type(CTRL_C)
    terminal.expect("scratch leak")
    assert terminal.status() == 65 and (user.work / "finished").exists()


def test_a_failure_at_a_terminal_is_no_cancel(user, shell):
    terminal = shell(user)
    terminal.run("--report=../report.json", sh="exit 2")
    assert terminal.status() == 2 and user.report()["reason"] == "exit"


def test_ctrl_c_ends_a_script_that_loops_over_runs(box, shell):
    """Bash goes on to the next turn unless its child died by the signal."""
    terminal = shell(box)
    terminal.run(cmd=["linger"], around="bash -c 'for turn in 1 2; do {}; done'")
    terminal.await_payload()
    terminal.type(CTRL_C)
    assert terminal.status() == 128 + signal.SIGINT and len(pids_in(box, "ran")) == 1


def test_time_spent_suspended_does_not_count(boxes, shell):
    box = boxes(Mode("user"))
    terminal = shell(box)
    terminal.run("--timeout", "1s", cmd=["tally"])
    payload = terminal.await_payload()
    terminal.suspend()
    time.sleep(1.2)
    terminal.type("fg\n")
    terminal.await_foreground(payload)
    terminal.type("\n")
    assert terminal.status() == 0 and pids_in(box, "signals") == []


def test_a_background_job_stops_to_read(box, shell):
    terminal = shell(box)
    terminal.run(cmd=["linger"], around="{} &")
    assert terminal.status() == 0
    payload = terminal.await_payload()
    await_state(payload, "T")
    await_state(children_of(terminal.leader.pid)[0], "T")
    terminal.type("fg\n")
    terminal.await_foreground(payload)
    terminal.type("\x04")
    assert terminal.status() == 0


def test_a_payload_that_suspends_itself_takes_a_second_ctrl_z(box, shell):
    """As programs do that read Ctrl-Z in raw mode."""
    terminal = shell(box)
    terminal.run(sh="echo $$ >ready; kill -TSTP $$; exit 7")
    await_state(terminal.await_payload(), "T")
    terminal.suspend()
    terminal.type("fg\n")
    assert terminal.status() == 7


@pytest.mark.parametrize("name", ["TERM", "KILL"])
def test_a_suspended_job_can_be_killed(box, shell, name):
    terminal = shell(box)
    terminal.run(cmd=["linger", "daemon"])
    terminal.await_payload()
    terminal.suspend()
    terminal.type(f"kill -{name} %1\n")
    until(lambda: len(box.residue()) == 1, "the cleanup")
    assert_only_the_shell_is_left(terminal)


@pytest.mark.mostly_host
def test_a_hangup_ends_the_run(matrix, shell):
    terminal = shell(matrix)
    terminal.run(sh="linger daemon </dev/null; sleep 300")
    terminal.await_payload()
    terminal.hang_up()
    matrix.await_clean()


def test_a_pager_keeps_the_keyboard(box, shell):
    terminal = shell(box)
    terminal.resize(24, 80)
    terminal.run(sh="seq 1000000", around="set -o pipefail; {} | less")
    terminal.expect(r"\n23\r")
    terminal.type(" ")
    terminal.expect(r"\n46\r")
    terminal.type("q")
    assert terminal.status() == 128 + signal.SIGPIPE
    assert_only_the_shell_is_left(terminal)


def test_an_interactive_shell_as_the_payload(box, shell):
    terminal = shell(box)
    terminal.run("--env", "PS1=[status $?] ", cmd=["bash", "--norc", "--noediting", "-i"])
    assert terminal.status() == 0
    terminal.type("linger\n")
    terminal.await_payload()
    terminal.suspend()
    terminal.type("disown; exit 7\n")
    assert terminal.status() == 7
    assert_only_the_shell_is_left(terminal)


def test_the_verdict_is_printed_under_tostop(box, shell):
    terminal = shell(box)
    terminal.run(sh="touch $TMPDIR/leak", around="stty tostop; {}")
    terminal.expect("scratch leak")
    assert terminal.status() == 65


def test_a_terminal_is_noticed_where_dev_tty_cannot_be_opened(boxes, shell):
    box = boxes(Mode("user"))
    hide = in_private_mounts(box, "install -m 0 /dev/null closed; mount --bind closed /dev/tty")
    terminal = shell(box, as_root=hide)
    terminal.run(sh="read line; exit $line")
    terminal.type("7\n")
    assert terminal.status() == 7


# What `ssh -t`, `docker run -t` and `script` make of nsrun.
LEADERS = {
    "leader": [],
    "leader-with-a-child": ["sh", "-c", 'true & exec "$@"', "sh"],
    "pid-1-in-the-leaders-group": ["unshare", "--pid", "--fork", "--mount-proc"],
}


@pytest.mark.anywhere
@pytest.mark.parametrize("name", LEADERS)
def test_without_a_shell_ctrl_z_freezes_nothing(boxes, terminals, name):
    box = boxes(Mode("root"))
    terminal = terminals(box, *LEADERS[name], *box.command(sh="echo $$ >ready; head -n1; exit 7"))
    terminal.await_payload()
    terminal.type(CTRL_Z)
    terminal.expect(r"\^Z")
    terminal.type("line\n")
    assert terminal.leader.wait(PATIENCE) == 7


@pytest.mark.parametrize("name", list(LEADERS)[:2])
def test_keys_reach_the_payload_of_a_session_leader_once(box, terminals, name):
    terminal = terminals(box, *LEADERS[name], *box.command("--drain-ms", 10, cmd=["tally"]))
    assert int(status_of(terminal.await_payload(), "NSsid")) == terminal.leader.pid
    survive_keys_and_resizing(terminal)
    assert terminal.leader.wait(PATIENCE) == 0 and pids_in(box, "signals") == KEYS_AND_RESIZING


@pytest.mark.parametrize("name", list(LEADERS)[:2])
def test_a_session_leader_relays_a_hangup(box, terminals, name):
    script = "trap 'echo >hung-up; exit' HUP; linger daemon </dev/null; sleep 300 & wait"
    terminal = terminals(box, *LEADERS[name], *box.command(sh=script))
    terminal.await_payload()
    terminal.hang_up()
    assert terminal.leader.wait(PATIENCE) == -signal.SIGHUP
    assert (box.work / "hung-up").exists() and box.residue() == []


SHIELDED_KILL = "trap 'trap \"\" {0}; kill -{0} 0' EXIT; sleep 300 & sleep 0.1"


@pytest.mark.parametrize("name", ["TERM", "USR1"])
@pytest.mark.parametrize(
    "wrapper, options",
    [([], []), ([], ["--isolate"]), (["sh", "-c", 'true & exec "$@"', "sh"], [])],
    ids=["plain", "isolated", "front"],
)
def test_a_suite_may_signal_its_own_process_group(box, terminals, name, wrapper, options):
    command = box.command("--process-gate=enforce", *options, sh=SHIELDED_KILL.format(name))
    assert terminals(box, *wrapper, *command).leader.wait(PATIENCE) == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_cancel_still_counts_after_the_suite_has_done_so(box, terminals, send):
    script = "trap '' TERM; kill 0; sleep 0.3; echo >up; sleep 300"
    nsrun = terminals(box, *box.command("--drain-ms=100", sh=script)).leader
    box.line("up")
    assert nsrun.poll() is None
    send(nsrun.pid, signal.SIGTERM)
    assert nsrun.wait(PATIENCE) == -signal.SIGTERM


def test_a_suite_that_signals_nsrun_alone_cancels_the_run(box, terminals):
    script = "trap '' TERM; kill $(ps -o ppid= $PPID); sleep 300"
    nsrun = terminals(box, *box.command("--drain-ms=100", sh=script)).leader
    assert nsrun.wait(PATIENCE) == -signal.SIGTERM
