"""Where nsrun cannot read a suite, it says so and names no wrong test."""

import os
import subprocess

import pytest
from blaming import by_file, python
from harness import Mode, read_or_empty, until
from stalls import StoppableFileSystem

# All that nsrun sees of an interpreter before it finds that the version is unknown.
FUTURE_PYTHON = """
#include <fcntl.h>
#include <unistd.h>
const unsigned long Py_Version = 0x036300f0;
const char *Py_GetVersion(void) { return "3.99.0"; }
int main(int argc, char **argv) { return argc > 1 ? creat(argv[1], 0644) < 0 : pause(); }
"""
WHY = "CPython 3.99 is newer than this nsrun"
LINE = f"nsrun: some source lines are missing: {WHY}\n"


@pytest.fixture
def future(user):
    user.write("python.c", FUTURE_PYTHON)
    built = user.call("cc", "-rdynamic", "-o", "python3.99", "python.c", env={"TMPDIR": user.dir})
    assert built.code == 0, built
    return user


def test_a_runtime_that_cannot_be_read_is_named_once_beside_the_leaks(future):
    result, report = future.run_reported("--blame", sh="./python3.99 $TMPDIR/a; rm $TMPDIR/a")
    assert (result.code, result.err, report["unreadable_runtime"]) == (0, "", WHY)

    script = "./python3.99 $TMPDIR/a; ./python3.99 $TMPDIR/b"
    result, report = future.run_reported("--blame", sh=script)
    assert (result.code, result.err.count(LINE), report["unreadable_runtime"]) == (65, 1, WHY)
    assert [leak["origin"]["stack"] for leak in report["leaks"]["files"]] == [None, None]

    result, report = future.run_reported("--blame", sh="touch $TMPDIR/a")
    assert "missing" not in result.err and report["unreadable_runtime"] is None


@pytest.mark.slow
def test_a_timeout_names_the_runtime_that_it_could_not_read(future):
    result, report = future.run_reported("--timeout=2", cmd=["./python3.99"])
    assert (result.code, result.err.count(LINE), report["unreadable_runtime"]) == (124, 1, WHY)


@pytest.mark.slow
def test_a_mark_that_was_missed_does_not_leave_the_test_before_it(boxes):
    """nsrun is stuck in looking for the script, and meanwhile lets the second mark pass unread."""
    box = boxes(Mode("root"))
    script = """
        command = f"echo; read go; exec sh -s {WORK}/slow/test-x.sh"
        shell = subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        shell.stdout.readline()
        mark("a"); touch("a"); tell("marked"); input()
        shell.stdin.close()
        input(); mark("b"); tell("missed"); input()
        shell.wait(); touch("b"); mark("c"); touch("c")
    """
    with StoppableFileSystem(box) as file_system:
        options = "--blame", "--report=../report.json"
        start = dict(cmd=python(script), stdin=subprocess.PIPE, as_root=file_system.enter)
        process = box.start(*options, **start)
        assert process.stdout.readline() == b"marked\n"
        file_system.stop()
        os.write(process.stdin.fileno(), b"\n")
        until(lambda: any(map(waits_for_fuse, box.processes())), "nsrun to look for the script")
        os.write(process.stdin.fileno(), b"\n")
        assert process.stdout.readline() == b"missed\n"
        file_system.resume()
        result = box.finish(process, b"\n")
    assert result.code == 65 and "some tests and source lines may be missing" in result.err
    assert by_file(box.report()) == {"a": "a", "b": None, "c": "c"}


def waits_for_fuse(pid):
    threads = os.listdir(f"/proc/{pid}/task")
    return any("request_wait" in read_or_empty(f"/proc/{id}/wchan") for id in threads)
