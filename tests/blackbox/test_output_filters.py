"""A leftover that is only finishing the suite's output gets to finish, and no other does."""

import lzma
import os
import subprocess
import time

import pytest
from faults import await_death
from harness import Mode
from stalls import EXIT_BOUND

LINES = "".join(f"{number}\n" for number in range(1, 20001))
GATED = "--process-gate=enforce", "--settle-ms=0", "--drain-ms=100"
FILTERS = {
    "tee": "exec > >(tee log); seq 20000",
    "chain": "exec > >(cat | sed s/x/y/ | cat); seq 20000",
    "sort": "exec > >(sort -n); seq 20000 -1 1",
    "loop": 'exec > >(while read -r line; do echo "$line"; done); seq 20000',
    "fifo": "mkfifo fifo; cat fifo & seq 20000 >fifo",
}
MAY_BE_MISSING = "output may be missing"


def start(box, script, *options, **spawn):
    return box.start(*GATED, *options, cmd=["bash", "-c", f"{script}; echo >done"], **spawn)


def through(command):
    """Sends stdout through it. With no time to settle, it must have its stdin before the end."""
    return f"exec > >(: >up; {command}); until [ -e up ]; do sleep 0.01; done"


def finish_late(box, process):
    """The reader starts long after the settling time and the drain budget."""
    box.line("done")
    time.sleep(1.5)
    return box.finish(process)


@pytest.mark.mostly_host
def test_tee_finishes_for_a_slow_reader(matrix):
    assert finish_late(matrix, start(matrix, FILTERS["tee"])) == (0, LINES, "")


@pytest.mark.parametrize("name", ["chain", "sort", "loop", "fifo"])
def test_other_filters_do(user, name):
    assert finish_late(user, start(user, FILTERS[name])) == (0, LINES, "")


@pytest.mark.parametrize("option", ["--isolate", "--blame"])
def test_with_options(user, option):
    assert finish_late(user, start(user, FILTERS["tee"], option, "--allow=./*")) == (0, LINES, "")


def test_the_text_of_until_may_come_through_a_filter(user):
    """The pipe of --until has room for the rest, so tee exits just as the payload does."""
    script = FILTERS["tee"] + "; echo >done; echo END"
    process = start(user, script, "--until=END", "--settle-ms=1000")
    assert finish_late(user, process) == (0, LINES + "END\n", "")


def test_a_filter_of_stderr(user):
    script = "exec 2> >(tee log >&2); seq 20000 >&2"
    assert finish_late(user, start(user, script)) == (0, "", LINES)


def test_a_filter_that_is_slow_itself(user):
    script = through("while read -r line; do sleep 0.3; echo $line; done") + "; seq 8"
    assert user.finish(start(user, script, "--drain-ms=5000")) == (0, LINES[:16], "")


def test_a_filter_that_pauses_for_longer_than_a_second(user):
    script = through("read -r line; sleep 1.5; echo $line; cat") + "; seq 8"
    assert user.finish(start(user, script, "--drain-ms=60000")) == (0, LINES[:16], "")


def node(box, stdio, command):
    """Node's pipes are sockets. It feeds a child, and exits without waiting for it."""
    script = f"""const child = child_process.spawn('sh', ['-c', '{command}'], {{stdio: {stdio}}});
        child.stdin.end('line', () => process.exit())"""
    return box.start(*GATED, "--drain-ms=600000", cmd=["node", "-e", script])


def test_a_filter_that_node_feeds(user):
    process = node(user, '["pipe", "inherit", "inherit"]', "sleep 0.5; cat")
    assert user.finish(process) == (0, "line", "")


def test_a_server_that_node_leaves_is_ended_at_once(user):
    result = user.finish(node(user, '"pipe"', "exec sleep 300"), patience=EXIT_BOUND)
    assert result.code == 65 and MAY_BE_MISSING not in result.err


def test_a_filter_that_works_on_other_threads(user):
    data = user.write("in", os.urandom(1 << 20)).read_bytes()
    script = "exec > >(xz -T2 >log.xz); cat in"
    assert user.finish(start(user, script, "--drain-ms=60000")) == (0, "", "")
    assert lzma.decompress((user.work / "log.xz").read_bytes()) == data


@pytest.mark.slow
def test_a_filter_is_not_charged_for_the_time_that_it_waits_for_a_cpu(user):
    """It needs 0.4 s, and gets a quarter of one CPU. That takes longer than its 1.1 s."""

    def pin():
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})

    user.write("filter.py", "import time\nwhile time.process_time() < 0.4: pass\nprint(input())")
    spin = "import time\nwhile time.process_time() < 5: pass"
    rivals = [user.spawn("python3", "-ISc", spin, as_user=pin) for _ in range(3)]
    script = through("exec python3 -IS filter.py") + "; echo line"
    result = user.finish(start(user, script, as_user=pin))
    for rival in rivals:
        rival.kill()
        rival.wait()
    assert result == (0, "line\n", "")


def test_a_filter_of_another_user_whom_root_may_not_trace(boxes):
    box = boxes(Mode("root"))
    script = "sleep 300 >&- & exec > >(cat); seq 20000; echo >done"
    box.work.chmod(0o777)
    run = box.command(*GATED, "--user=nobody", cmd=["bash", "-c", script])
    result = finish_late(box, box.spawn("setpriv", "--bounding-set=-sys_ptrace", *run))
    assert result[:2] == (65, LINES)
    assert "1 process(es)" in result.err and MAY_BE_MISSING not in result.err


def test_a_filter_that_hides_its_descriptors(boxes):
    """So does a setuid program, as in `sudo tee`. Here it is one that its user may not read."""
    box = boxes(Mode("user", scratch="dir"))
    with open("/bin/cat", "rb") as cat:
        box.write("cat", cat.read(), mode=0o111)
    assert finish_late(box, start(box, "exec > >(exec ./cat); seq 20000")) == (0, LINES, "")


@pytest.mark.parametrize("gate", ["report", "off"])
def test_ending_a_filter_is_said(user, gate):
    result = user.finish(
        start(user, through("sleep 300; cat") + "; seq 8", f"--process-gate={gate}")
    )
    assert result[:2] == (0, "") and MAY_BE_MISSING in result.err


def test_an_allowed_daemon_with_a_piped_stdin_is_ended_in_silence(user):
    script = "true | sleep 300 & sleep 0.2"
    assert user.finish(start(user, script, "--allow-process=*sleep*")) == (0, "", "")


def test_a_filter_that_closes_its_input_before_it_has_finished(user):
    script = "exec > >(cat; exec <&-; sleep 0.3; echo end); seq 20000"
    assert finish_late(user, start(user, script)) == (0, LINES + "end\n", "")


@pytest.mark.parametrize("daemon", ["sleep 300", "(trap '' TERM; exec sleep 300)"])
def test_a_daemon_that_holds_the_filters_pipe_is_the_only_leak(user, daemon):
    """sed writes its last lines only once that pipe is closed."""
    script = f"exec > >(sed s/x/y/); {daemon} & echo $! >daemon; seq 20000"
    process = start(user, script, "--report", user.dir / "report.json")
    await_death(int(user.line("daemon")))
    assert finish_late(user, process)[:2] == (65, LINES)
    assert [leak["command"][0] for leak in user.report()["leaks"]["processes"]] == ["sleep"]


def test_a_filter_outlasts_a_daemon_that_reads_a_pipe_and_holds_the_filters(user):
    daemon = "exec 3> >(: >fed; exec sleep 300); until [ -e fed ]; do sleep 0.01; done"
    result = user.finish(start(user, f"{through('sort -n')}; {daemon}; seq 8"))
    assert result[:2] == (65, LINES[:16]) and "1 process(es)" in result.err


@pytest.mark.parametrize("holder", ["sleep 300", "sleep 300 <&0"])
def test_one_that_only_holds_the_output_is_ended_while_the_reader_stalls(user, holder):
    script = f"{holder} & echo $! >holder; head -c 65536 /dev/zero; sleep 0.2"
    process = start(user, script, "--drain-ms=600000", stdin=subprocess.PIPE)
    await_death(int(user.line("holder")))
    result = user.finish(process)
    assert result.code == 65 and MAY_BE_MISSING not in result.err


def test_a_daemon_with_a_piped_stdin_does_not_wait_for_a_stalled_reader(user):
    process = start(user, "true | sleep 300 & head -c 65536 /dev/zero; sleep 0.2")
    assert process.wait(EXIT_BOUND) == 65


@pytest.mark.parametrize(
    "writer", ["yes", "true | yes", "true | yes | cat", "true | while echo; do sleep 0.01; done"]
)
def test_one_that_writes_for_ever_is_a_leak(user, writer):
    with open("/dev/null", "w") as null:
        process = start(user, f"{writer} & sleep 0.2", stdout=null)
        assert user.finish(process, patience=EXIT_BOUND).code == 65


def test_it_cannot_make_a_slow_reader_read_for_ever(user):
    process = start(user, "true | yes & sleep 0.2")
    for _ in range(500):
        time.sleep(0.02)
        if not process.stdout.read1(1 << 16):
            break
    assert process.wait(EXIT_BOUND) == 65


def test_a_timeout_ends_the_wait_and_says_that_output_was_cut(user):
    process = start(user, FILTERS["tee"], "--timeout=2")
    assert process.wait(EXIT_BOUND) == 78
    result = user.finish(process)
    assert "output was cut" in result.err and "leak" not in result.err
