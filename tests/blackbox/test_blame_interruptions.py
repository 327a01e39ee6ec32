"""What --blame does about EINTR, and about hosts whose kernel gives it no listener."""

import os
import signal
import subprocess

import pytest
from blaming import python
from faults import status_of
from harness import Mode, children_of, read_or_empty, until

# Python installs its handlers without SA_RESTART.
INTERRUPTIBLE = """
    import signal
    signal.signal(signal.SIGUSR1, lambda *_: None)
    touch("first"); os.remove("first")
    tell(os.getpid()); input()
    try:
        os.mkdir("second"); os.rmdir("second")
    except InterruptedError:
        tell("EINTR")
    input()
    sys.exit({code})
"""


def waits_in_the_hook(pid):
    return "seccomp" in read_or_empty(f"/proc/{pid}/wchan")


def interrupt_a_call(user, command, number):
    """The command prints its pid and reads a line. Its next hooked call meets the signal."""
    process = user.start("--blame", "--report=../report.json", cmd=command, stdin=subprocess.PIPE)
    payload = int(process.stdout.readline())
    (authority,) = children_of(process.pid)
    os.kill(authority, signal.SIGSTOP)
    threads = os.listdir(f"/proc/{authority}/task")
    until(lambda: all(status_of(id, "State") == "T" for id in threads), "the authority to stop")
    os.write(process.stdin.fileno(), b"\n")
    until(lambda: waits_in_the_hook(payload), "the call")
    os.kill(payload, number)
    until(lambda: not int(status_of(payload, "ShdPnd"), 16), "the signal")
    os.kill(authority, signal.SIGCONT)
    return user.finish(process, b"\n")


@pytest.mark.parametrize("code", [0, 1])
def test_an_interrupted_call_is_counted_and_told_if_the_suite_fails(user, code):
    result = interrupt_a_call(user, python(INTERRUPTIBLE.format(code=code)), signal.SIGUSR1)

    # The newest kernels make the call again.
    failed = result.out == "EINTR\n"
    assert (result.code, user.report()["interrupted_calls"]) == (code, int(failed))
    assert ("in python3 such a call can fail with EINTR" in result.err) == (failed and code != 0)
    assert result.err.count("\n") <= 1


def test_a_bash_script_is_not_suspected_whatever_it_is_called(user):
    user.write("check", "#!/bin/bash\necho $$; read; : >/dev/null; read; exit 1", mode=0o755)
    result = interrupt_a_call(user, ["./check"], signal.SIGCHLD)
    assert (result.code, result.err) == (1, "")


def test_a_failure_without_an_interruption_says_nothing(user):
    script = python(INTERRUPTIBLE.format(code=1))
    process = user.start("--blame", "--report=../report.json", cmd=script, stdin=subprocess.PIPE)
    result = user.finish(process, b"\n\n")
    assert (result.code, result.err, user.report()["interrupted_calls"]) == (1, "", 0)


def test_wsl_is_named_as_the_holder_of_the_listener(boxes):
    box = boxes(Mode("root"))
    box.write("release", "6.6.87.2-microsoft-standard-WSL2\n")
    script = 'mount --bind release /proc/sys/kernel/osrelease && exec "$@"'
    inner = box.command("--outside-gate=enforce", "--allow-nested")
    # An outer run stands in for WSL's own listener.
    result = box.run(
        "--blame", "--scratch=dir", cmd=["unshare", "-m", "sh", "-c", script, "sh", *inner]
    )
    assert result.code == 70 and "networkingMode=NAT" in result.err


def test_a_kernel_without_listeners_is_named(user):
    result = user.call("restrict", "seccomp=EINVAL", "--", *user.command("--outside-gate=enforce"))
    assert result.code == 70 and "gVisor" in result.err and "libseccomp" not in result.err
