"""--blame costs no promise: under faults, beside debuggers, and where it cannot be had."""

import os
import select
import signal
import subprocess

import pytest
from blaming import by_file, python
from faults import STEPS, await_death, case, held_at, scaled, send, status_of
from harness import PATIENCE, Mode, children_of, read_or_empty, until
from stalls import MuteFileSystem

# It outlives TERM's first moment, and its calls must then still be answered.
BUSY = """
    import signal
    def on_term(*_):
        touch(WORK / "after-term"); os._exit(0)

    os.fork()
    signal.signal(signal.SIGTERM, on_term)
    os.write(1, b"ready\\n")
    for _ in range(10_000_000):
        touch(str(os.getpid()))
"""
PATIENT_DRAIN = "--settle-ms=0", "--drain-ms=600000"


def start_busy(box):
    process = box.start("--blame", "--report=../report.json", *PATIENT_DRAIN, cmd=python(BUSY))
    assert [process.stdout.readline() for _ in "12"] == [b"ready\n"] * 2
    return process


@pytest.mark.slow
@pytest.mark.parametrize("target", ["supervisor", "authority"])
def test_a_kill_in_mid_call_leaves_nothing_and_nobody_hangs(matrix, target):
    for turn in range(scaled(3, 1)):
        with case(turn):
            process = start_busy(matrix)
            send(process, target, signal.SIGKILL)
            result = matrix.finish(process)
            matrix.await_clean()
            assert "Traceback" not in result.err
            (matrix.work / "after-term").unlink()
            assert matrix.report()["blame"]["complete"] == (target == "supervisor")


@pytest.mark.slow
def test_the_call_that_a_killed_authority_was_reading_is_answered(user):
    process = start_busy(user)
    (authority,) = children_of(process.pid)
    # Stopped, it is nearly always between taking a call and answering it.
    os.kill(authority, signal.SIGSTOP)
    until(lambda: status_of(authority, "State") == "T", "the authority to stop")
    os.kill(authority, signal.SIGKILL)
    assert user.finish(process).code == 78
    assert (user.work / "after-term").exists()


@pytest.mark.slow
@pytest.mark.parametrize("target", ["supervisor", "authority"])
def test_a_kill_at_every_step(user, target):
    for step in STEPS[1:]:
        with case(step):
            with held_at(user, step, "--blame", sh="mkdir $TMPDIR/x") as process:
                await_death(send(process, target, signal.SIGKILL))
            user.finish(process)
            user.await_clean()


def test_an_idle_suite_costs_no_wake_ups(user):
    process = user.start("--blame", sh="mkdir $TMPDIR/x; echo; exec cat", stdin=subprocess.PIPE)
    process.stdout.readline()
    (authority,) = children_of(process.pid)

    def switches():
        threads = os.listdir(f"/proc/{authority}/task")
        return [status_of(thread, "voluntary_ctxt_switches") for thread in threads]

    def is_quiet():
        before = switches()
        subprocess.run(["sleep", "0.2"])
        return switches() == before

    until(is_quiet, "the authority to rest")
    assert user.finish(process, b"").code == 65


@pytest.mark.slow
def test_a_fuse_server_in_the_suite_makes_no_deadlock(boxes):
    """Its calls are hooked, and it serves the lookups of those who read the others' calls."""
    box = boxes(Mode("root"))
    script = """
        mkdir back front; bindfs back front
        seq 40 | xargs -P4 -I{} env NSRUN_TEST={} mkdir front/{}
        umount front; rmdir front; mv back/* $TMPDIR; rmdir back
    """
    result, report = box.run_reported("--blame", cmd=["sh", "-ec", script])
    assert result.code == 65, result.err
    assert report["blame"]["complete"] and len(by_file(report)) == 40


@pytest.fixture
def mute(user):
    file_system = MuteFileSystem(user)
    yield file_system
    os.close(file_system.device)
    # Only that frees a thread whose request was taken, and lets its process end.
    user.await_clean()


@pytest.mark.parametrize("taken", [False, True], ids=["queued", "taken"])
def test_a_hung_file_system_stalls_neither_other_calls_nor_the_kill(user, mute, taken):
    script = """
        threading.Thread(target=touch, args=[WORK / "hung/x"]).start()
        tell("started"); input()
        test("a"); touch("a"); tell("alive"); time.sleep(300)
    """
    options = "--blame", "--report=../report.json"
    process = user.start(*options, cmd=python(script), as_root=mute.mount, stdin=subprocess.PIPE)
    mute.greet()
    assert process.stdout.readline() == b"started\n"
    assert select.select([mute.device], [], [], PATIENCE)[0]
    if taken:
        assert mute.take_request().endswith(b"x\0")
    os.write(process.stdin.fileno(), b"\n")
    assert process.stdout.readline() == b"alive\n"
    process.terminate()
    assert user.finish(process).code == -signal.SIGTERM
    assert by_file(user.report()) == {"a": "a"} and not list(user.base.iterdir())


@pytest.mark.slow
def test_when_every_reader_hangs_calls_go_on_unread(boxes):
    box = boxes(Mode("root"))
    script = """
        fuse = os.open("/dev/fuse", os.O_RDWR)
        os.mkdir(WORK / "hung")
        options = f"fd={fuse},rootmode=40000,user_id=0,group_id=0".encode()
        assert ctypes.CDLL(None).mount(b"none", bytes(WORK / "hung"), b"fuse", 0, options) == 0
        for i in range(32):
            if os.fork() == 0:
                os.close(fuse); touch(WORK / f"hung/{i}"); os._exit(0)
        while len(os.listdir(f"/proc/{os.getppid()}/task")) < 34:
            time.sleep(0.01)
        touch("passed"); tell("alive"); time.sleep(300)
    """
    process = box.start("--blame", "--scratch=tmpfs", "--report=../report.json", cmd=python(script))
    assert process.stdout.readline() == b"alive\n"
    process.terminate()
    assert box.finish(process).code == -signal.SIGTERM
    assert "unread" in box.report()["blame"]["why"]
    assert by_file(box.report()) == {"passed": None}


@pytest.mark.parametrize(
    "tool",
    [
        "strace -f -o /dev/null",
        "strace -f --seccomp-bpf -etrace=openat -o /dev/null",
        "gdb -q -batch -return-child-result -ex 'tbreak open64' -ex run -ex continue --args",
    ],
    ids=["strace", "strace-seccomp", "gdb"],
)
def test_tracers_still_work(user, tool):
    script = f"cd $TMPDIR; {tool} creator-static test a file a"
    result, report = user.run_reported("--blame", "--leak-gate=report", sh=script)
    assert result.code == 0, result
    assert by_file(report) == {"a": "a"}
    assert (result.out.count("Temporary breakpoint 1") == 2) == ("gdb" in tool)


def test_leak_sanitizer_still_works(user):
    source = "#include <stdlib.h>\nint main(void) { for (int i = 0; i < 9; i++) malloc(7); }"
    user.write("leaky.c", source)
    assert user.call("cc", "-w", "-fsanitize=leak", "leaky.c", env={"TMPDIR": "/tmp"}).code == 0
    result = user.run("--blame", cmd=["./a.out"], env={"LSAN_OPTIONS": None})
    assert result.code == 23 and "detected memory leaks" in result.err


@pytest.mark.anywhere
def test_only_the_unprivileged_lose_setuid(box):
    result = box.run("--blame", "--scratch=dir", cmd=["grep", "NoNewPrivs", "/proc/self/status"])
    assert result.out.split()[1] == ("0" if box.mode.user == "root" else "1")


def test_the_payload_holds_no_listener(user):
    script = "ls -l /proc/$$/fd"
    assert "seccomp" not in user.run("--blame", sh=script).out


def nested(*options):
    inner = "nsrun --allow-nested --report ../inner.json " + " ".join(options)
    return f"{inner} -- sh -c 'echo ran; mkdir $TMPDIR/x'"


@pytest.mark.anywhere
def test_a_nested_run_goes_on_and_says_so(user):
    result = user.run("--blame", sh=nested("--blame"))
    (user.dir / "inner.json").rename(user.dir / "report.json")
    report = user.report()
    assert (result.code, result.out) == (65, "ran\n")
    assert not report["blame"]["complete"] and "outer nsrun" in report["blame"]["why"]
    assert "outer nsrun" in result.err
    assert by_file(report) == {"x": None} and report["leaks"]["outside"] is None


def test_a_nested_run_cannot_enforce_the_outside_gate(user):
    result = user.run("--blame", sh=nested("--outside-gate=enforce"))
    assert (result.code, result.out) == (70, "")
    assert "--outside-gate" in result.err and "outer nsrun" in result.err


@pytest.mark.parametrize(
    "rule, cause", [("seccomp=22", "seccomp"), ("process_vm_readv=1", "ptrace_scope")]
)
def test_a_host_that_cannot(user, rule, cause):
    def run(option):
        command = user.command(option, "--report=../report.json", sh="mkdir $TMPDIR/x; echo ran")
        return user.call("restrict", rule, "--", *command)

    assert run("--blame")[:2] == (65, "ran\n")
    assert not user.report()["blame"]["complete"] and cause in user.report()["blame"]["why"]
    result = run("--outside-gate=enforce")
    assert result[:2] == (70, "") and cause in result.err


@pytest.mark.guest
@pytest.mark.parametrize("options", [[], ["--blame"]], ids=["default", "blame"])
def test_under_yama(boxes, options):
    box = boxes(Mode("user", scratch="dir"))
    script = """
        test("orphan")
        if os.fork() == 0:
            if os.fork() == 0:
                while os.getppid() != int(os.environ["REAPER"]):
                    time.sleep(0.01)
                touch("a"); touch(WORK / "done"); time.sleep(300)
            os._exit(0)
        while not (WORK / "done").exists():
            time.sleep(0.01)
    """
    setting = "/proc/sys/kernel/yama/ptrace_scope"
    before = read_or_empty(setting)
    subprocess.run(f"echo 1 >{setting}", shell=True, check=True)
    try:
        command = ["sh", "-c", 'REAPER=$PPID exec "$@"', "sh", *python(script)]
        _, report = box.run_reported(*options, cmd=command)
    finally:
        subprocess.run(f"echo {before.strip()} >{setting}", shell=True, check=True)
    assert [leak["origin"]["test"] for leak in report["leaks"]["processes"]] == ["orphan"]
    assert by_file(report) == {"a": "orphan" if options else None}


def test_a_process_that_cannot_be_read_is_said(boxes):
    box = boxes(Mode("user", scratch="dir"))
    script = """
        test("a"); touch("a")
        ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)  # PR_SET_DUMPABLE
        touch("b")
    """
    _, report = box.run_reported("--blame", cmd=python(script))
    assert by_file(report) == {"a": "a", "b": None}
    assert not report["blame"]["complete"] and "(python3)" in report["blame"]["why"]


def peak_of_authority(box, *steps):
    script = f"cd $TMPDIR; creator {' '.join(steps)}; grep VmHWM /proc/$PPID/status"
    process = box.start("--blame", "--report=../report.json", sh=script)
    # A million files take minutes on a core that other tests share.
    return int(box.finish(process, patience=1200).out.split()[1]) << 10, box.report()


@pytest.mark.slow
def test_memory_stays_flat_while_files_come_and_go(user):
    few, _ = peak_of_authority(user, "churn 10000")
    many, report = peak_of_authority(user, "churn 50000 test a file a")
    assert many - few < 1 << 20
    assert report["blame"]["complete"] and by_file(report) == {"a": "a"}


@pytest.mark.slow
@pytest.mark.extended
def test_memory_stays_flat_through_a_million_files(user):
    few, _ = peak_of_authority(user, "churn 10000")
    many, report = peak_of_authority(user, "churn 1000000")
    assert many - few < 1 << 20 and report["blame"]["complete"]


@pytest.mark.slow
@pytest.mark.extended
def test_memory_stays_flat_while_processes_come_and_go(user):
    """Each round is a test script, which forks, calls exec twice and writes a file."""
    user.write("test-a.sh", "(exec env touch $TMPDIR/a); exec rm $TMPDIR/a")
    peak = "grep VmHWM /proc/$PPID/status"
    rounds = "for i in $(seq {}); do sh test-a.sh; done"
    script = "; ".join([rounds.format(1000), peak, rounds.format(4000), peak])
    result = user.finish(user.start("--blame", sh=script), patience=300)
    few, many = (int(line.split()[1]) << 10 for line in result.out.splitlines())
    assert result.code == 0 and many - few < 1 << 20


TREES = """
    import shutil
    def churn(name):
        for i in range(int(sys.argv[1])):
            os.makedirs(f"{name}{i}/in"); touch(f"{name}{i}/in/part"); touch(f"{name}{i}.lock")
            os.rename(f"{name}{i}/in/part", f"{name}{i}/whole"); os.remove(f"{name}{i}.lock")
            os.rename(f"{name}{i}", f"{name}{i}.old"); shutil.rmtree(f"{name}{i}.old")
    if os.fork() == 0:
        churn("a"); os._exit(0)
    churn("b"); os.wait()
    tell(Path(f"/proc/{os.getppid()}/status").read_text().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.slow
@pytest.mark.extended
def test_memory_stays_flat_while_trees_are_made_moved_and_removed(user):
    few, many = (
        int(user.finish(user.start("--blame", cmd=[*python(TREES), count]), patience=300).out)
        for count in (100, 10_000)
    )
    assert many - few < 512


@pytest.mark.slow
@pytest.mark.extended
def test_the_search_among_the_most_files_outside_fits_in_96_mib(user):
    process = user.start("--blame", "--report=../report.json", cmd=["creator", "many", 250_000])
    usage = os.wait4(process.pid, 0)[2]
    assert user.report()["leaks"]["outside_count"] == 250_000
    assert user.report()["blame"]["complete"] and usage.ru_maxrss << 10 < 96 << 20


@pytest.mark.slow
@pytest.mark.extended
def test_past_the_limit_it_stops_recording_and_says_so(user):
    peak, report = peak_of_authority(user, "test a file a many 250000 test b file b")
    assert not report["blame"]["complete"] and "250000" in report["blame"]["why"]
    assert (by_file(report)["a"], by_file(report)["b"]) == ("a", None)
    assert peak < 64 << 20
